//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"
)

// Inherit gives a file that we have just created the owner of a directory, and the directory's permissions for the
// group and for others. Otherwise one command under sudo, or with umask 077, would lock the other users out. It only
// adds permissions, ignores errors, and does not follow links.
func Inherit(path string, dir fs.FileInfo) {
	inheritOwner(path, dir)
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() == fs.ModeSymlink {
		return
	}
	shared := dir.Mode() & 0o075 // rwx for the group and r-x for others. Never make a file writable for everyone.
	// In a sticky directory, such as /tmp, users may not change each other's files. So add no write permission.
	if dir.Mode()&fs.ModeSticky != 0 {
		shared &^= 0o020
	}
	// Add the execute permission only to a directory or a program.
	if info.Mode()&0o100 == 0 {
		shared &^= 0o011
	}
	if mode := info.Mode() | shared; mode != info.Mode() {
		_ = os.Chmod(path, mode)
	}
}

// inheritOwner gives a new file to the owner of a directory, if this process runs as root. Other users cannot call
// chown.
func inheritOwner(path string, dir fs.FileInfo) {
	if stat, ok := dir.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 && os.Geteuid() == 0 {
		_ = os.Lchown(path, int(stat.Uid), int(stat.Gid))
	}
}
