package jitcache

import (
	"io/fs"
	"syscall"
)

// stamp changes with every write to a file, even if its size and modification time are put back.
type stamp struct {
	device, inode           uint64
	size, modified, changed int64
}

// stampOf relies on the inode's change time, which no program can set. FAT and some network file systems have
// none and repeat the modification time, so the two must differ.
func stampOf(info fs.FileInfo) (s stamp, isReliable bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return s, false
	}
	s = stamp{stat.Dev, stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
	return s, s.changed > s.modified
}
