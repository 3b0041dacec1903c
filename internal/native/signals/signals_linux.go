//go:build amd64 || arm64

package signals

import (
	"sync"
	"syscall"
	"unsafe"
)

// saved holds the program's own handlers, as the first of several overlapping calls of Preserve found them. If a later
// call took its own record, it could record handlers that a library has just installed, and restore those.
var saved struct {
	sync.Mutex
	calls, fpeCalls int
	actions         [32]action // By signal number. Real-time signals are left alone.
}

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uint64 }

// isGos reports whether the Go runtime installed a. See setsig in runtime/os_linux.go, which is
// also what signal.Ignore and signal.Reset call.
func (a action) isGos() bool {
	const (
		flags     = 0x4 | 0x08000000 | 0x10000000 // SA_SIGINFO, SA_ONSTACK, SA_RESTART
		blockable = (1<<31 - 1) &^ (1<<(syscall.SIGKILL-1) | 1<<(syscall.SIGSTOP-1))
	)
	return a.flags&flags == flags && a.mask&blockable == blockable
}

func preserve(exceptFPE bool) (restore func()) {
	saved.Lock()
	defer saved.Unlock()
	for signal := 1; signal < len(saved.actions); signal++ {
		if now := sigaction(signal, nil); saved.calls == 0 || now.isGos() {
			saved.actions[signal] = now
		}
	}
	saved.calls++
	if exceptFPE {
		saved.fpeCalls++
	}
	return func() {
		saved.Lock()
		defer saved.Unlock()
		for signal := 1; signal < len(saved.actions); signal++ {
			now, wanted := sigaction(signal, nil), &saved.actions[signal]
			if now.isGos() || signal == int(syscall.SIGFPE) && saved.fpeCalls > 0 {
				*wanted = now
			} else if now != *wanted {
				sigaction(signal, wanted)
			}
		}
		saved.calls--
		if exceptFPE {
			saved.fpeCalls--
		}
	}
}

// sigaction cannot fail for a valid signal, except that SIGKILL and SIGSTOP cannot be set.
func sigaction(signal int, set *action) (old action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(&old)), unsafe.Sizeof(old.mask), 0, 0)
	return old
}
