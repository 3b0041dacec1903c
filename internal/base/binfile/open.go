package binfile

import (
	"errors"
	"io/fs"
	"os"
)

// ErrNotRegular is the cause when a directory, FIFO or device stands where a file should.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a regular file for reading, and gives its size. It never opens anything
// else: opening a FIFO waits for a writer, and opening a device can act on it.
func Open(path string) (File, int64, error) {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		return nil, 0, err
	}
	file, err := openRegular(path)
	return file, info.Size(), err
}

// File is an open regular file.
type File interface {
	ReadAt(data []byte, offset int64) (int, error)
	Close() error
}
