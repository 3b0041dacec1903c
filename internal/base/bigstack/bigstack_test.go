package bigstack

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

//go:noinline
func descend(kibibytes int) {
	var frame [1 << 10]byte
	if kibibytes > 1 {
		descend(kibibytes - 1)
	}
	keep(frame[:])
}

// A compiler that optimized the frame away would make the package useless without breaking anything else.
func TestAReservedStackDoesNotMove(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // The collector shrinks stacks.
	moved := make(chan bool)
	go func() {
		reserve(false)
		var local byte
		before := uintptr(unsafe.Pointer(&local))
		descend(16)
		moved <- before != uintptr(unsafe.Pointer(&local))
	}()
	assert.False(t, <-moved)
}
