package driver

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/cudaenv/cudaenv/internal/cu"
)

// Function is a kernel in a [Module].
type Function struct {
	module          *resource
	handle          cu.Handle
	name            string
	parameters      []int // The size of each.
	parametersKnown bool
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

// Dim is the size of a grid or of a block. A Y or Z of 0 counts as 1.
type Dim struct{ X, Y, Z int }

func (d Dim) narrow() (sizes [3]uint32, ok bool) {
	return [3]uint32{uint32(d.X), uint32(max(d.Y, 1)), uint32(max(d.Z, 1))},
		d.X > 0 && uint64(d.X|d.Y|d.Z) <= math.MaxUint32
}

// LaunchConfig says how a kernel runs.
type LaunchConfig struct {
	Grid         Dim     // In blocks.
	Block        Dim     // In threads.
	SharedMemory int     // Bytes of dynamic shared memory for each block.
	Stream       *Stream // Nil for the default stream.
}

// ForElements returns a launch of at least n threads along X, in blocks of 256.
// The kernel must pass over the threads beyond n.
func ForElements(n int) LaunchConfig {
	const block = 256
	return LaunchConfig{Grid: Dim{X: (n-1)/block + 1}, Block: Dim{X: block}}
}

// Launch queues the kernel, and returns without waiting: a fault in it is returned by the next Synchronize or
// [Copy]. It does not allocate.
//
// An argument is a [*Buffer] or a mapped [*HostBuffer] for a pointer, or a value that holds no Go pointers and
// has the C parameter's layout: int32 for int, float32 for float, a struct for a struct, DevicePointer(0) for
// NULL. With a driver for CUDA 12.4 or later, a wrong number or size of arguments is an error.
func (f *Function) Launch(config LaunchConfig, args ...any) error {
	if err := orZero(f).module.hold(); err != nil {
		return err
	}
	frame := newFrame(f.module)
	err := f.launch(frame, &config, args)
	frame.release()
	if err != nil {
		return fmt.Errorf("launching %s: %w", f.name, err)
	}
	return nil
}

func (f *Function) launch(frame *frame, config *LaunchConfig, args []any) error {
	grid, gridOK := config.Grid.narrow()
	block, blockOK := config.Block.narrow()
	if !gridOK || !blockOK || uint64(config.SharedMemory) > math.MaxUint32 {
		return refuse(ErrArgument, "a grid of %v, a block of %v and %d bytes of shared memory", config.Grid, config.Block, config.SharedMemory)
	}
	frame.call = cu.Launch{
		Function: f.handle, Grid: grid, Block: block, SharedMemory: uint32(config.SharedMemory), Parameters: &frame.addresses[0],
	}
	if stream := config.Stream; stream != nil {
		if err := frame.hold(stream.resource); err != nil {
			return err
		}
		frame.call.Stream = stream.handle
	}
	if f.parametersKnown && len(args) != len(f.parameters) {
		return refuse(ErrArgument, "the kernel takes %d arguments, not %d", len(f.parameters), len(args))
	}
	for i := range args {
		size, err := frame.add(args[i])
		if err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
		if f.parametersKnown && size != f.parameters[i] {
			return refuse(ErrArgument, "parameter %d has %d bytes, but its argument, of type %v, has %d", i+1, f.parameters[i], reflect.TypeOf(args[i]), size)
		}
	}
	context := f.module.context
	return context.device.driver.api.LaunchKernel(context.own.handle, &frame.call)
}
