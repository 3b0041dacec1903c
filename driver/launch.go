package driver

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Dim is the size of a grid or of a block. A Y or Z of 0 counts as 1.
type Dim struct{ X, Y, Z int }

// LaunchConfig says how a kernel runs.
type LaunchConfig struct {
	Grid         Dim     // In blocks.
	Block        Dim     // In threads.
	SharedMemory int     // Bytes of dynamic shared memory for each block.
	Stream       *Stream // Nil for the default stream.
	// Cluster groups blocks that run together and reach each other's shared memory. The grid must be a multiple of it.
	// It needs compute capability 9.0. The zero value sets none.
	Cluster Dim
	// Cooperative runs all blocks at once, so that the kernel may synchronize the grid. See [Function.MaxActiveBlocks].
	Cooperative bool
}

// ForElements returns a launch of at least n threads along X, in blocks of 256.
// The kernel must skip the threads beyond n.
func ForElements(n int) LaunchConfig {
	const block = 256
	return LaunchConfig{Grid: Dim{X: (n-1)/block + 1}, Block: Dim{X: block}}
}

// fits reports whether every number is in the range of the driver's unsigned int, and the grid and block are not empty.
func (c *LaunchConfig) fits() bool {
	g, b := &c.Grid, &c.Block
	return g.X > 0 && b.X > 0 && uint64(g.X|g.Y|g.Z|b.X|b.Y|b.Z|c.SharedMemory) <= math.MaxUint32
}

func (c *LaunchConfig) hasAttributes() bool {
	return c.Cluster.X|c.Cluster.Y|c.Cluster.Z != 0 || c.Cooperative
}

func (c *LaunchConfig) addAttributesTo(call *cu.Launch) error {
	if c.Cooperative {
		call.AddAttribute(cu.LaunchAttributeCooperative, 1)
	}
	if c.Cluster == (Dim{}) {
		return nil
	}
	if uint64(c.Cluster.X|c.Cluster.Y|c.Cluster.Z) > math.MaxUint16 {
		return refuse(ErrArgument, "a cluster of %v: every number must be from 0 to 65535", c.Cluster)
	}
	sizes := c.Cluster.sizes()
	call.AddAttribute(cu.LaunchAttributeClusterDimension, sizes[:]...)
	return nil
}

func (c *LaunchConfig) writeTo(raw *cu.LaunchConfig) {
	raw.GridDimX, raw.GridDimY, raw.GridDimZ = uint32(c.Grid.X), uint32(max(c.Grid.Y, 1)), uint32(max(c.Grid.Z, 1))
	raw.BlockDimX, raw.BlockDimY, raw.BlockDimZ = uint32(c.Block.X), uint32(max(c.Block.Y, 1)), uint32(max(c.Block.Z, 1))
	raw.SharedMemBytes = uint32(c.SharedMemory)
}

// Launch queues the kernel, and returns without waiting: a fault in it is returned by the next Synchronize or
// [Copy]. It does not allocate.
//
// An argument is a [*Buffer] or a mapped [*HostBuffer] for a pointer, or a value that holds no Go pointers and
// has the C parameter's layout: int32 for int, float32 for float, a struct for a struct, DevicePointer(0) for
// NULL. With a driver for CUDA 12.4 or later, a wrong number or size of arguments is an error.
func (f *Function) Launch(config LaunchConfig, args ...any) (err error) {
	if f == nil || f.module == nil {
		return (*resource)(nil).closedError()
	}
	launching := &f.shared.launching
	if !launching.CompareAndSwap(0, f.id) {
		return f.launchInSpareFrame(&config, args)
	}
	if !f.prepareQuickLaunch(&config, args) {
		err = f.launch(f.ownFrame(), &config, args)
	} else if call := &f.frame.Load().call; !call.Try() {
		err = f.launchError(call.Finish(), config)
	}
	launching.Store(0)
	runtime.KeepAlive(f) // Until here, functionWithID must find f.
	return err
}

// ownFrame returns f's frame, which it makes at the first launch.
func (f *Function) ownFrame() *frame {
	if frame := f.frame.Load(); frame != nil {
		return frame
	}
	arguments, size := maxArguments, maxArgumentBytes
	if f.parametersKnown {
		arguments, size = len(f.parameters), 0
		for _, parameter := range f.parameters {
			size += parameter
		}
	}
	frame := newFrame(arguments, size)
	f.frame.Store(frame)
	return frame
}

var spareFrames sync.Pool

// launchInSpareFrame launches while another goroutine is launching in the same context. It does not wait for that
// goroutine, which may be blocked on a stream that is full.
func (f *Function) launchInSpareFrame(config *LaunchConfig, args []any) error {
	spare, ok := spareFrames.Get().(*frame)
	if !ok {
		spare = newFrame(maxArguments, maxArgumentBytes)
	}
	defer spareFrames.Put(spare)
	return f.launch(spare, config, args)
}

// launch is the path for every launch that is not a quick one (see quick.go). It checks the configuration and the
// arguments, and keeps the module, the stream and the buffers from being closed until the driver's call returns.
func (f *Function) launch(frame *frame, config *LaunchConfig, args []any) error {
	defer frame.release()
	err := f.fill(frame, config, args)
	if err == nil && !frame.call.Try() {
		err = frame.call.Finish()
	}
	return f.launchError(err, *config)
}

// fill checks a launch and writes it into frame.
func (f *Function) fill(frame *frame, config *LaunchConfig, args []any) (err error) {
	frame.reset()
	if err := frame.hold(f.module, f.module); err != nil {
		return err
	}
	if !config.fits() {
		return refuse(ErrArgument, "a grid of %v, a block of %v and %d bytes of shared memory: X must be at least 1, and every number must be from 0 to 2^32-1",
			config.Grid, config.Block, config.SharedMemory)
	}
	frame.queue, err = f.module.queueOn(config.Stream)
	if err != nil {
		return err
	}
	if err := frame.queue.use(f.module); err != nil {
		return err
	}
	config.writeTo(&frame.call.Config)
	frame.call.Config.HStream = frame.queue.handle

	if f.parametersKnown && len(args) != len(f.parameters) {
		return refuse(ErrArgument, "the kernel takes %d arguments, not %d", len(f.parameters), len(args))
	}
	for i := range args {
		size, err := frame.add(args[i], f.module)
		if f.parametersKnown && size != 0 && size != f.parameters[i] {
			return refuse(ErrArgument, "parameter %d has %d bytes, but its argument, of type %v, has %d", i+1, f.parameters[i], reflect.TypeOf(args[i]), size)
		}
		if err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	frame.call.SetKernel(&f.context.route, f.handle)
	frame.isChecked = !config.hasAttributes()
	return config.addAttributesTo(&frame.call)
}
