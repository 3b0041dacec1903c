// Package plain checks which Go types can be copied to a device byte for byte.
package plain

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"
)

// Size returns the size of T in bytes, or the error of Check.
func Size[T any]() (int, error) {
	t := reflect.TypeFor[T]()
	if kind := t.Kind(); kind >= reflect.Bool && kind <= reflect.Complex128 { // A number, which is the usual case.
		return int(unsafe.Sizeof(*new(T))), nil
	}
	return int(t.Size()), Check(t)
}

// Check refuses a type that holds a Go pointer or has no size. It allocates only the first time it sees a
// struct or an array, and for an error.
func Check(t reflect.Type) error {
	switch {
	case t == nil:
		return errors.New("nil cannot be passed to a device")
	case holdsPointers(t):
		return fmt.Errorf("the type %v holds Go pointers, which a device cannot follow: use numbers, and arrays and structs of them", t)
	case t.Size() == 0:
		return fmt.Errorf("the type %v has no size", t)
	}
	return nil
}

// Bytes returns the memory of values, whose type has passed Check.
func Bytes[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

var structs sync.Map // It maps each reflect.Type to its result of holdsPointers.

func holdsPointers(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Array:
		return holdsPointers(t.Elem())
	case reflect.Struct:
		known, ok := structs.Load(t)
		if !ok {
			known = fieldHoldsPointers(t)
			structs.Store(t, known)
		}
		return known == true
	default:
		return kind < reflect.Bool || kind > reflect.Complex128
	}
}

func fieldHoldsPointers(t reflect.Type) bool {
	for i := range t.NumField() {
		if holdsPointers(t.Field(i).Type) {
			return true
		}
	}
	return false
}
