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

// preserveStackLimit returns a function that restores RLIMIT_STACK once no compilation is running any more.
//
// NVRTC raises that limit at the start of a compilation, and sets it back to the value that it found at the end. If two
// compilations overlap, the second finds the raised value, and so leaves the limit raised, for child processes too.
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
