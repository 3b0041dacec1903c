// Package ccall calls C functions in shared libraries, without cgo and without allocating.
//
// Arguments and results are integers and pointers, one word each. Write a Go pointer as
// uintptr(unsafe.Pointer(p)) in the call's own argument list: the compiler then keeps p alive and in
// place until the call returns. That moves p's target to the heap, so a hot path reuses its memory.
// A C int fills only the low half of the result: narrow it with int32.
package ccall

import (
	"fmt"
	"sync/atomic"
)

// MaxArguments is the most that purego passes on every system.
const MaxArguments = 15

// Library is an open shared library, such as a *dlinfo.Library.
type Library interface {
	Symbol(name string) (uintptr, error)
	File() string
}

// Func is a C function that is looked up at its first call, so that a missing one fails only its own
// calls. Any goroutine may call it. It keeps the address: do not call it once its library is closed.
type Func struct {
	library Library
	name    string
	address atomic.Uintptr
}

// Bind names a function of library, and does not look it up yet.
func Bind(library Library, name string) *Func {
	return &Func{library: library, name: name}
}

// Name returns the function's symbol.
func (f *Func) Name() string { return f.name }

// Address looks the function up, once. Its error is a *SymbolError.
func (f *Func) Address() (uintptr, error) {
	if address := f.address.Load(); address != 0 {
		return address, nil
	}
	address, err := f.library.Symbol(f.name)
	if err != nil || address == 0 {
		return 0, &SymbolError{Symbol: f.name, Library: f.library.File(), Err: err}
	}
	f.address.Store(address)
	return address, nil
}

// SymbolError reports a function that a library lacks.
type SymbolError struct {
	Symbol  string
	Library string
	Err     error // The loader's reason.
}

func (e *SymbolError) Error() string {
	return fmt.Sprintf("cannot find the function %s in %s", e.Symbol, e.Library)
}

func (e *SymbolError) Unwrap() error { return e.Err }
