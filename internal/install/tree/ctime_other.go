//go:build !linux

package tree

import (
	"io/fs"
	"time"
)

// ctime returns the zero time, because only Linux's ctimes are read.
func ctime(fs.FileInfo) time.Time { return time.Time{} }
