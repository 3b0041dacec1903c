package opencl

import (
	"syscall"
	"unsafe"
)

// saveSignals notes how signals are handled, and returns the function that puts that back.
//
// A driver that is built on LLVM takes over fifteen signals when it starts, and then swallows each SIGUSR1
// that the program has asked os/signal for. SIGFPE is left to the driver: Go has no need of it, and PoCL uses it
// to survive a kernel's division by zero.
func saveSignals() (restore func()) {
	var saved [32]sigaction
	for signal := range saved {
		saved[signal] = swapAction(signal, nil)
	}
	return func() {
		for signal := range saved {
			if signal != int(syscall.SIGFPE) && swapAction(signal, nil) != saved[signal] {
				swapAction(signal, &saved[signal])
			}
		}
	}
}

// sigaction has room for the kernel's struct of that name.
type sigaction [4]uint64

// swapAction returns zeros for a number that is no signal.
func swapAction(signal int, action *sigaction) (old sigaction) {
	const maskSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}
