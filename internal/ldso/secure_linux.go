package ldso

import (
	"os"
	"syscall"
)

// changesUser reports whether a program would run as another user or group. The loader then ignores its variables.
func changesUser(path string) bool {
	var stat syscall.Stat_t
	return syscall.Stat(path, &stat) == nil &&
		(stat.Mode&syscall.S_ISUID != 0 && int(stat.Uid) != os.Getuid() || stat.Mode&syscall.S_ISGID != 0 && int(stat.Gid) != os.Getgid())
}
