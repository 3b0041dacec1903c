package compute

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Kernel is a function that is built for one device. [Device.Kernel] makes one.
type Kernel struct {
	device *Device
	name   string
	owned  module // Nil if the device's cache owns the module.

	// The device's lock guards these.
	function  function // Nil after Close.
	planner   planner
	arguments []argument // Reused by each launch.
}

// build is one compilation, shared by every caller that asks for its unit.
type build struct {
	done   chan struct{}
	module module
	err    error
}

// Kernel builds a program, and returns its kernel of the given name. The device keeps each build until it is
// closed, so a program of the same content and options is built once, however many goroutines ask for its
// kernels. Builds are also kept in the kernel cache on disk, for later processes.
// A failed build is not kept, and its error is a [BuildError] with the compiler's log.
//
// A CUDA kernel that is not extern "C" is named as C++ names it, such as "scale<float>", and costs a build of its own.
func (d *Device) Kernel(program Program, name string) (*Kernel, error) {
	if err := d.lock(); err != nil {
		return nil, err
	}
	d.mu.Unlock()
	if name == "" || strings.ContainsAny(name, "\x00\r\n") {
		return nil, fmt.Errorf("%w: %q is not a function name", ErrNoKernel, name)
	}
	backend := d.info.Backend
	unit, err := program.unit(backend)
	if err != nil {
		return nil, err
	}
	d.building.RLock()
	defer d.building.RUnlock()
	kernel, err := d.kernel(unit, name, program.NoCache)
	refused, isRefusal := errors.AsType[*BuildError](err)
	switch {
	case isRefusal:
		named := *refused // Others share the original, and may have read the same text from other files.
		named.File = program.source(backend).File
		return nil, &named
	case errors.Is(err, ErrNoKernel) && backend == CUDA:
		unit.mangled = name
		kernel, err = d.kernel(unit, name, program.NoCache)
		// The source built a moment ago, so it is the name that the compiler refuses.
		if refused, isRefusal = errors.AsType[*BuildError](err); isRefusal {
			err = fmt.Errorf("%w\n%s", ErrNoKernel, refused.Log)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the kernel %s: %w", name, err)
	}
	return kernel, nil
}

func (d *Device) kernel(unit unit, name string, noCache bool) (*Kernel, error) {
	module, err := d.module(unit, noCache)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	kernel := &Kernel{device: d, name: name}
	if noCache {
		kernel.owned = module
	}
	if kernel.function, err = module.function(name); err != nil {
		return nil, errors.Join(err, kernel.release())
	}
	kernel.planner.limits = kernel.function.limits()
	return kernel, nil
}

// module builds a unit, or waits for the build that is there. The caller holds d.building, so the device
// cannot be closed meanwhile.
func (d *Device) module(unit unit, noCache bool) (module, error) {
	if err := d.lock(); err != nil {
		return nil, err
	}
	if shared, found := d.builds[unit]; found && !noCache {
		d.mu.Unlock()
		<-shared.done
		return shared.module, shared.err
	}
	own := &build{done: make(chan struct{})}
	defer close(own.done)
	if !noCache {
		d.builds[unit] = own
	}
	d.mu.Unlock()

	own.module, own.err = d.engine.build(unit, noCache)

	d.mu.Lock()
	defer d.mu.Unlock()
	if own.err == nil {
		d.modules[own.module] = struct{}{}
	} else if !noCache {
		delete(d.builds, unit)
	}
	return own.module, own.err
}

// lock takes the device's lock if the kernel is open.
func (k *Kernel) lock() error {
	if k == nil || k.device == nil {
		return closed("kernel")
	}
	if err := k.device.lock(); err != nil {
		return err
	}
	if k.function == nil {
		k.unlock()
		return closed("kernel")
	}
	return nil
}

func (k *Kernel) unlock() { k.device.mu.Unlock() }

// Handle returns the CUfunction or the cl_kernel, or 0 after Close. Do not set a cl_kernel's arguments through
// it: [Kernel.Launch] sets only those that differ from the last launch's.
func (k *Kernel) Handle() Handle {
	if k.lock() != nil {
		return 0
	}
	defer k.unlock()
	return k.function.handle()
}

// Close releases the kernel, and affects no other. If it was built with NoCache, Close waits for the queue and
// frees its code; other kernels need no Close.
func (k *Kernel) Close() error {
	if err := k.lock(); err != nil {
		return err
	}
	defer k.unlock()
	return k.release()
}

func (k *Kernel) release() error {
	k.function = nil
	if k.owned == nil {
		return nil
	}
	delete(k.device.modules, k.owned)
	return cmp.Or(k.device.engine.wait(), k.owned.unload())
}
