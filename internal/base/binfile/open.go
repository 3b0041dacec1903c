package binfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// ErrNotRegular is the cause when a directory, FIFO or device stands where a file should.
var ErrNotRegular = errors.New("not a regular file")

// Open opens a regular file for reading, and gives its size. It never opens anything
// else: opening a FIFO waits for a writer, and opening a device can act on it.
func Open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, &fs.PathError{Op: "open", Path: path, Err: ErrNotRegular}
	}
	// O_NONBLOCK covers a file that has become a FIFO since the call of Stat.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info.Size(), err
}
