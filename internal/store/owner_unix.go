//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"
)

// Inherit makes a file that we have just created as accessible as the directory that dir describes. Otherwise one
// command under sudo, or with umask 077, would lock the other users out. It does what it can, and follows no link.
func Inherit(path string, dir fs.FileInfo) {
	inheritOwner(path, dir)
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() == fs.ModeSymlink {
		return
	}
	shared := dir.Mode() & 0o075
	if dir.Mode()&fs.ModeSticky != 0 { // As in /tmp, where users do not trust each other.
		shared &^= 0o020
	}
	if info.Mode()&0o100 == 0 {
		shared &^= 0o011
	}
	if mode := info.Mode() | shared; mode != info.Mode() {
		_ = os.Chmod(path, mode)
	}
}

// inheritOwner gives a new file to the owner of a directory. Only root may do that, and only root needs to.
func inheritOwner(path string, dir fs.FileInfo) {
	if stat, ok := dir.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && os.Geteuid() == 0 {
		_ = os.Lchown(path, int(stat.Uid), int(stat.Gid))
	}
}
