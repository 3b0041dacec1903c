package driver

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Function is a kernel in a [Module].
type Function struct {
	// A quick launch (see quick.go) reads only the first five fields. They come first, so that they span few cache lines.
	module  *resource
	context *Context
	shared  *sharedContext
	id      uint64                // Unique in the process, and never 0.
	frame   atomic.Pointer[frame] // Only the launch that has set shared.launching may write to the frame.

	handle          cu.Handle
	name            string
	parameters      []int // The size of each parameter, in bytes.
	parametersKnown bool
}

var (
	lastFunctionID atomic.Uint64
	functionsByID  sync.Map // From Function.id to a weak.Pointer[Function]. It is weak because a Function has no Close.
)

// register gives f its id.
func (f *Function) register() {
	f.id = lastFunctionID.Add(1)
	functionsByID.Store(f.id, weak.Make(f))
	runtime.AddCleanup(f, functionsByID.Delete, any(f.id))
}

// functionWithID returns a registered Function, or nil if id is 0 or the program has dropped that Function.
func functionWithID(id uint64) *Function {
	entry, _ := functionsByID.Load(id)
	pointer, _ := entry.(weak.Pointer[Function])
	return pointer.Value()
}

// parameterSizes asks for one parameter after another until the driver says that there is none.
func parameterSizes(api *cu.API, kernel cu.Handle) (sizes []int, known bool) {
	for {
		size, err := api.FuncGetParamInfo(kernel, len(sizes))
		if err != nil {
			return sizes, errors.Is(err, ErrInvalidValue)
		}
		sizes = append(sizes, size)
	}
}

// Handle returns the CUfunction.
func (f *Function) Handle() Handle {
	if orZero(f).module.exposed() == 0 {
		return 0
	}
	return Handle(f.handle)
}

// Attribute returns one of the kernel's attributes.
func (f *Function) Attribute(attribute FunctionAttribute) (int, error) {
	value, err := ask(orZero(f).module, func(api *cu.API, _ cu.Handle) (int32, error) {
		return api.FuncGetAttribute(int32(attribute), f.handle)
	})
	return int(value), err
}

// SetAttribute sets one of the kernel's attributes.
func (f *Function) SetAttribute(attribute FunctionAttribute, value int) error {
	return orZero(f).module.do(func(api *cu.API, _ cu.Handle) error {
		return api.FuncSetAttribute(f.handle, int32(attribute), saturate(value))
	})
}
