package compute

import (
	"reflect"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// argument is a copy of one argument of a launch. A Kernel reuses these copies, so a launch allocates nothing.
type argument struct {
	checked reflect.Type // The type of the last value. setType has checked that it can be an argument.
	typeID  uintptr      // The type word of an interface that holds that type. It is quicker to compare than a reflect.Type.
	buffer  *buffer      // Nil for a scalar.
	bytes   []byte       // The bytes of a scalar. Nil for a buffer.
	scalar  any          // The scalar as a Go value, to pass to package driver. It shares its memory with bytes.
}

// set copies given. It reads the interface's type word and data word directly: if it stored the interface or called
// a method on it, the value would escape, and each caller of Launch would allocate its scalars on the heap.
func (a *argument) set(given *any, device *Device) error {
	w := plain.Unbox(given)
	if w.Type != a.typeID || w.Type == 0 {
		if err := a.setType(reflect.TypeOf(*given)); err != nil {
			return err
		}
		a.typeID = w.Type
	}
	if a.bytes != nil {
		copy(a.bytes, unsafe.Slice((*byte)(w.Data), len(a.bytes)))
		return nil
	}
	a.buffer = (*Buffer[byte])(w.Data).untyped() // The layout of Buffer[T] does not depend on T.
	return a.buffer.usableOn(device)
}

func (a *argument) setType(t reflect.Type) error {
	if isBuffer(t) {
		*a = argument{checked: t}
		return nil
	}
	if err := plain.Check(t); err != nil {
		return badArgument("wanted a *Buffer or a scalar: %w", err)
	}
	*a = argument{checked: t}
	a.scalar, a.bytes = plain.NewMutable(t)
	return nil
}

// isBuffer reports whether t is *Buffer[T] for some T.
func isBuffer(t reflect.Type) bool {
	if t == nil || t.Kind() != reflect.Pointer {
		return false
	}
	target := t.Elem()
	return target.Kind() == reflect.Struct && target.NumField() == 2 && target.Field(1).Type == reflect.TypeFor[*buffer]()
}
