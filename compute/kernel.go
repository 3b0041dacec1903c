package compute

import (
	"errors"
	"fmt"
	"strings"
)

// Kernel is a function that is built for one device. [Device.Kernel] makes one.
type Kernel struct {
	device *Device
	name   string
	build  *build

	// The device's lock guards these.
	function  function // Nil after Close.
	planner   planner
	arguments []argument // Reused by each launch.
}

// Kernel builds a program, and returns its kernel of the given name. The device keeps its builds, so a program of the
// same content, options and included files is built once, however many goroutines ask for its kernels. Each call looks
// at the included files again. Builds are also kept in the kernel cache on disk, for later processes.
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
		// Copy the error: other goroutines share it, and may have read the same text from files of other names.
		named := *refused
		named.File = program.source(backend).File
		return nil, &named
	case errors.Is(err, ErrNoKernel) && backend == CUDA:
		unit.mangled = name
		kernel, err = d.kernel(unit, name, program.NoCache)
		// The first build of this source succeeded, and the second differs only in unit.mangled. So a failure means a wrong name.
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
	built, err := d.acquire(unit, noCache)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	function, err := built.module.function(name)
	if err != nil {
		return nil, errors.Join(err, d.release(built))
	}
	return &Kernel{device: d, name: name, build: built, function: function, planner: planner{limits: function.limits()}}, nil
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

// Close releases the kernel, and affects no other. If it is the last kernel of a build that the device does not keep, because
// of NoCache or because an included file has changed since, Close waits for the queue and frees the code. Other kernels need no Close.
func (k *Kernel) Close() error {
	if err := k.lock(); err != nil {
		return err
	}
	defer k.unlock()
	k.function = nil
	return k.device.release(k.build)
}
