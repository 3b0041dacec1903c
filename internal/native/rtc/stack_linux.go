package rtc

import (
	"sync"

	"golang.org/x/sys/unix"
)

var stackLimit struct {
	sync.Mutex
	compilations int
	before       unix.Rlimit
}

// preserveStackLimit restores RLIMIT_STACK after the last of overlapping compilations. Each one raises the limit
// and restores what it saw, so the second would leave it raised, for child processes too.
func preserveStackLimit() (restore func()) {
	stackLimit.Lock()
	defer stackLimit.Unlock()
	stackLimit.compilations++
	if stackLimit.compilations == 1 {
		_ = unix.Getrlimit(unix.RLIMIT_STACK, &stackLimit.before) // If this fails, before stays zero, and the limit is left as NVRTC set it.
	}
	return func() {
		stackLimit.Lock()
		defer stackLimit.Unlock()
		stackLimit.compilations--
		if stackLimit.compilations > 0 {
			return
		}
		var now unix.Rlimit
		isRaised := unix.Getrlimit(unix.RLIMIT_STACK, &now) == nil && now.Cur == stackLimit.before.Max
		if isRaised {
			_ = unix.Setrlimit(unix.RLIMIT_STACK, &stackLimit.before) // Lowering a soft limit cannot fail.
		}
	}
}
