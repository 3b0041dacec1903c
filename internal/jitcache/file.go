package jitcache

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

var errIrregular = errors.New("not a regular file of a reasonable size")

// withFile opens a regular file of at most limit bytes, and lets use read it or not. It takes a directory for absent.
func withFile(name string, limit int64, use func(info fs.FileInfo, read func() ([]byte, error)) error) error {
	file, err := os.OpenFile(name, os.O_RDONLY|nonBlocking, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fs.ErrNotExist
	case !info.Mode().IsRegular() || info.Size() > limit:
		return errIrregular
	}
	return use(info, func() ([]byte, error) {
		content := make([]byte, info.Size()+1) // One more byte shows a file that is longer than it says.
		if n, _ := io.ReadFull(file, content); int64(n) != info.Size() {
			return nil, errIrregular
		}
		return content[:info.Size()], nil
	})
}
