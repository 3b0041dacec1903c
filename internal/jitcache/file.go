package jitcache

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

var errIrregular = errors.New("not a regular file of a reasonable size")

// readFile reads a regular file of at most limit bytes. For a directory it returns fs.ErrNotExist,
// because a compiler skips a directory that has the name of a header.
func readFile(name string, limit int64) ([]byte, fs.FileInfo, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|nonBlocking, 0)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, fs.ErrNotExist
	case !info.Mode().IsRegular() || info.Size() > limit:
		return nil, nil, errIrregular
	}
	// Ask for one more byte, to notice a file that is longer than its stated size, as those in /proc are.
	content := make([]byte, info.Size()+1)
	if n, _ := io.ReadFull(file, content); int64(n) != info.Size() {
		return nil, nil, errIrregular
	}
	return content[:info.Size()], info, nil
}
