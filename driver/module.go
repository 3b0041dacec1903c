package driver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Module is loaded device code: kernels and global variables.
type Module struct {
	resource *resource
	unlinked *unlinkedCode // Set if the image is a cubin that was compiled with -rdc and not linked.
}

// LoadModule loads PTX, a cubin or a fatbin. The driver's JIT compiles PTX, and if it fails, its log is in the
// [Error]. Loading, and the first lookup of each kernel, may wait for running kernels and stall the whole device.
func (c *Context) LoadModule(image []byte) (*Module, error) {
	m := &Module{}
	r, err := c.create(memoryDisposal("module", len(image), (*cu.API).ModuleUnload), func(api *cu.API) (cu.Handle, error) {
		if err := checkImage(image); err != nil {
			return 0, err
		}
		m.unlinked = findUnlinkedCode(image)
		terminated := slices.Concat(image, []byte{0}) // PTX is a C string.
		module, log, err := api.ModuleLoadDataEx(&terminated[0])
		if failure, ok := errors.AsType[*Error](err); ok {
			failure.Log = strings.TrimSpace(log)
			if m.unlinked != nil && failure.Code != ErrNoBinaryForGPU && failure.Code != ErrOutOfMemory {
				failure.Cause = m.unlinked.cause()
			}
		}
		return module, err
	})
	if err != nil {
		return nil, err
	}
	m.resource = r
	return m, nil
}

// Handle returns the CUmodule.
func (m *Module) Handle() Handle { return orZero(m).resource.exposed() }

// lookUp runs find with name as a C string, and puts the name into its error.
func (m *Module) lookUp(kind, name string, find func(api *cu.API, module cu.Handle, name *byte) error) error {
	text, err := ccall.CString(name)
	if err != nil {
		return refuse(ErrArgument, "%w", err)
	}
	err = orZero(m).resource.do(func(api *cu.API, module cu.Handle) error { return find(api, module, text) })
	if failure, ok := errors.AsType[*Error](err); ok && m.unlinked != nil && m.unlinked.defined[name] {
		failure.Cause = m.unlinked.cause()
		return fmt.Errorf("driver: cannot load the %s %q: %w", kind, name, err)
	}
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf(`driver: the module has no %s %q (declare it extern "C", or give its lowered name): %w`, kind, name, err)
	}
	return err
}

// Function returns a kernel. It works until the module is closed.
func (m *Module) Function(name string) (*Function, error) {
	f := &Function{module: orZero(m).resource, name: name}
	err := m.lookUp("kernel", name, func(api *cu.API, module cu.Handle, name *byte) (err error) {
		f.handle, err = api.ModuleGetFunction(module, name)
		if err != nil {
			return err
		}
		f.context = m.resource.context
		f.shared = f.context.shared
		f.parameters, f.parametersKnown = parameterSizes(api, f.handle)
		return nil
	})
	if err != nil {
		return nil, err
	}
	f.register()
	return f, nil
}

// Global returns a view of a __device__ or __constant__ variable.
func Global[T any](m *Module, name string) (global *Buffer[T], err error) {
	err = m.lookUp("variable", name, func(api *cu.API, module cu.Handle, name *byte) error {
		address, size, err := api.ModuleGetGlobal(module, name)
		if err == nil {
			global, err = view[T](m.resource, address, size)
		}
		return err
	})
	return global, err
}

// Close waits for the context's queued work, and unloads the module.
func (m *Module) Close() error { return orZero(m).resource.close() }
