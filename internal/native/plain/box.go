package plain

import "unsafe"

// Box is how Go lays out an any. A launch reads its arguments through it, so that they do not escape to the heap.
type Box struct {
	Type uintptr
	Data unsafe.Pointer // The pointer that it holds, or the address of any other kind of value.
}

// Unbox returns the words of an any.
func Unbox(value *any) *Box { return (*Box)(unsafe.Pointer(value)) }
