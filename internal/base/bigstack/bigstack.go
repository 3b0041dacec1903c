// Package bigstack grows the main goroutine's stack once, before other packages are initialized.
// A short-lived command imports it for that side effect alone.
//
// Go doubles a stack each time it fills, and to move the frames it reads each one's tables from the executable.
// In a large program those pages are cold, and faulting them in took about 5% of cuda-env's run time.
// The package must import nothing, so that it is initialized first, while there is hardly a frame to move.
package bigstack

// frameSize makes the runtime allocate a stack of 32 KiB, which is enough for a search and the exports.
const frameSize = 24 << 10

func init() { reserve(false) }

// reserve has a large frame, so calling it grows the stack. The frame is never written, which would cost page faults too.
//
//go:noinline
func reserve(write bool) {
	if write {
		var frame [frameSize]byte
		keep(frame[:])
	}
}

//go:noinline
func keep([]byte) {}
