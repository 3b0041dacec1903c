//go:build unix

package jitcache

import (
	"io/fs"
	"os"
	"syscall"
)

// nonBlocking is the flag with which opening a FIFO returns at once, and does not wait for the other end.
const nonBlocking = syscall.O_NONBLOCK

// isPrivate reports whether only this user, or root, can have written a file. An entry is code that we run.
func isPrivate(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && (int(stat.Uid) == os.Geteuid() || stat.Uid == 0) && info.Mode()&0o022 == 0
}
