package testenv

import (
	"syscall"
	"unsafe"
)

// SignalActions returns the kernel's struct sigaction for each signal below 32: its handler, flags, restorer and mask.
func SignalActions() (actions [32][4]uint64) {
	for signal := 1; signal < len(actions); signal++ {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&actions[signal])), 8, 0, 0)
	}
	return actions
}
