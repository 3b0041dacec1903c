package tree

import (
	"io/fs"
	"syscall"
	"time"
)

// ctime returns the time of the last change to a file's inode. Unlike the modification time, no program can set it.
func ctime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
