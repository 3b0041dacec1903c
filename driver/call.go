package driver

import (
	"fmt"
	"reflect"
	"runtime"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// Call calls a driver function that this package does not bind, with c current. It returns an [*Error] for a
// result other than success. Nothing checks the arguments against the function: a wrong one can crash, as in C.
//
// The symbol is the library's own name. Where cuda.h defines a name as a later version, give that version:
// "cuMemGetInfo_v2", since "cuMemGetInfo" is an old function with other parameters. There are up to 15 arguments:
//
//   - an integer, a [Handle], a [DevicePointer], or nil for a null pointer;
//   - a string, for a const char *;
//   - a pointer to, or a slice of, values without Go pointers, which the driver must not keep after the call;
//   - a [*Buffer] for its device address, or a [*HostBuffer] for its host address;
//   - a [*Stream], [*Event], [*Module], [*Function], [*Array], [*Pool], [*Graph] or [*Context] for its handle.
//
// The objects among the arguments cannot be closed until Call returns. If [Stream.Capture] records the call, the graph
// depends on its memory and module arguments: once one of them is closed, [Graph.Launch] fails. The caller must free
// whatever the function creates. Floats and structs cannot be passed by value.
//
// Unlike [Context.Synchronize], Call does not wait for a running capture to end. So during a capture, do not use it for a
// function that waits for the whole context, such as cuCtxSynchronize.
func (c *Context) Call(symbol string, args ...any) error {
	return orZero(c).own.do(func(api *cu.API, _ cu.Handle) error {
		if len(args) > ccall.MaxArguments {
			return refuse(ErrArgument, "Call takes at most %d arguments, not %d", ccall.MaxArguments, len(args))
		}
		call := rawCall{context: c}
		defer call.release()
		words := make([]uintptr, len(args))
		for i, arg := range args {
			var err error
			if words[i], err = call.word(arg); err != nil {
				return fmt.Errorf("argument %d of %s: %w", i+1, symbol, err)
			}
		}
		if err := call.declareNeeds(); err != nil {
			return err
		}
		return api.Call(symbol, words)
	})
}

// rawCall keeps the arguments of one [Context.Call] valid until release: it pins Go's memory, and holds objects open.
type rawCall struct {
	context   *Context
	pinner    runtime.Pinner
	held      []*resource
	needs     []*resource // The memory and modules among held. A graph that captures the call needs them.
	hasStream bool
	capture   *capture // The capture that a stream among the arguments is part of.
}

// declareNeeds passes call.needs to capture.use. It skips that for a function without a stream argument, which queues
// no work. Such a function, for example cuTensorMapEncodeTiled, may be given a buffer that AllocAsync made inside Capture.
func (call *rawCall) declareNeeds() error {
	if !call.hasStream {
		return nil
	}
	q := queue{capture: call.capture}
	return q.use(call.needs...)
}

func (call *rawCall) release() {
	call.pinner.Unpin()
	leaveAll(call.held)
}

func (call *rawCall) hold(r *resource) error {
	if err := r.hold(); err != nil {
		return err
	}
	call.held = append(call.held, r)
	if !r.context.sharesLibraryWith(call.context) {
		return refuse(ErrArgument, "the %s belongs to another driver library", r.kind)
	}
	return nil
}

// word converts an argument to the machine word that C receives.
func (call *rawCall) word(arg any) (uintptr, error) {
	switch arg := arg.(type) {
	case nil:
		return 0, nil
	case string:
		text, err := ccall.CString(arg)
		if err != nil {
			return 0, refuse(ErrArgument, "%w", err)
		}
		return call.word(text)
	case *Stream:
		call.hasStream = true
		if arg == nil {
			return 0, nil
		}
		err := call.hold(arg.resource)
		if err == nil && call.capture == nil {
			call.capture = arg.resource.context.captureOn(arg.handle)
		}
		return uintptr(arg.handle), err
	case *Function:
		return uintptr(orZero(arg).handle), call.need(orZero(arg).module)
	case *Module:
		return uintptr(arg.Handle()), call.need(orZero(arg).resource)
	case *Event:
		return uintptr(arg.Handle()), call.hold(orZero(arg).resource)
	case *Pool:
		return uintptr(arg.Handle()), call.hold(orZero(arg).resource)
	case *Graph:
		return uintptr(arg.Handle()), call.hold(orZero(arg).resource)
	case *Context:
		return uintptr(arg.Handle()), call.hold(orZero(arg).own)
	case AnyMemory:
		r := arg.memory()
		if r.place == inPinned {
			return uintptr(r.host), call.need(r.resource)
		}
		return uintptr(r.address), call.need(r.resource)
	}
	switch value := reflect.ValueOf(arg); {
	case value.CanInt():
		return uintptr(value.Int()), nil
	case value.CanUint():
		return uintptr(value.Uint()), nil
	case value.Kind() == reflect.Pointer || value.Kind() == reflect.Slice:
		if err := plain.Check(value.Type().Elem()); err != nil {
			return 0, refuse(ErrArgument, "%w", err)
		}
		call.pinner.Pin(value.UnsafePointer())
		return value.Pointer(), nil
	}
	return 0, refuse(ErrArgument, "a %T cannot be passed: use an integer, a pointer, a slice or an object of this package", arg)
}

func (call *rawCall) need(r *resource) error {
	call.needs = append(call.needs, r)
	return call.hold(r)
}
