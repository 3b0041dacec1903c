//go:build unix

package doctor

import (
	"io/fs"
	"syscall"
)

// mayReadAndWrite asks the kernel, so that access control lists and a container's device rules count.
func mayReadAndWrite(path string) error {
	const read, write = 4, 2
	return syscall.Access(path, read|write)
}

func groupOf(info fs.FileInfo) uint32 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Gid
	}
	return 0
}
