package ldso

import (
	"os"
	"syscall"
)

// changesUser reports whether a program would run as another user or group. The loader then ignores its variables.
func changesUser(path string) bool {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return false
	}
	isOtherUser := stat.Mode&syscall.S_ISUID != 0 && int(stat.Uid) != os.Getuid()
	isOtherGroup := stat.Mode&syscall.S_ISGID != 0 && int(stat.Gid) != os.Getgid()
	return isOtherUser || isOtherGroup
}
