package compute

import (
	"reflect"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// argument is a copy of one argument of a launch. Each launch reuses the last one's, and so allocates nothing.
type argument struct {
	checked reflect.Type
	typeID  uintptr // Its word in an interface, which is quicker to compare.
	buffer  *buffer // Nil for a scalar.
	bytes   []byte  // The scalar. Nil for a buffer.
	scalar  any     // The same memory, as a value of the checked type.
}

// set reads given through its words. Keeping it, or calling a method on it, would make the callers of Launch
// allocate each scalar.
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
	a.buffer = (*Buffer[byte])(w.Data).untyped() // Every Buffer has the same layout.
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
	return t != nil && t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct &&
		t.Elem().NumField() == 2 && t.Elem().Field(1).Type == reflect.TypeFor[*buffer]()
}
