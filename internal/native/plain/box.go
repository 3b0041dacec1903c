package plain

import (
	"reflect"
	"unsafe"
)

// This file holds all that depends on how Go lays out an interface value. It lets a launch take its arguments
// as ...any without making its callers allocate each scalar.

// Box is the two words of an any.
type Box struct {
	Type uintptr
	Data unsafe.Pointer // If the any holds a pointer, that pointer. Otherwise, the address of the value.
}

// Unbox returns the words of an any.
func Unbox(value *any) *Box { return (*Box)(unsafe.Pointer(value)) }

// NoEscape returns the same value, hidden from escape analysis, so that calling a method on it does not move it
// to the heap. The result must not be kept.
func NoEscape(value *any) any {
	words := *(*[2]uintptr)(unsafe.Pointer(value))
	return *(*any)(unsafe.Pointer(&words))
}

// NewMutable returns an any that holds the zero value of type t, and the memory of that value. Writing to bytes changes
// what the any holds, without allocating. The type t must have passed Check.
func NewMutable(t reflect.Type) (value any, bytes []byte) {
	value, storage := reflect.Zero(t).Interface(), reflect.New(t).UnsafePointer()
	Unbox(&value).Data = storage
	return value, unsafe.Slice((*byte)(storage), t.Size())
}
