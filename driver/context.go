package driver

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Context holds memory, modules, streams and events on one device. Most programs want the device's primary
// context, which the CUDA runtime and the libraries built on it use too.
type Context struct {
	own         *resource
	device      *Device
	origin      origin
	route       cu.Route
	shared      *sharedContext
	closeReason atomic.Pointer[string] // Why the context was closed, for later error messages. Stored before own.shut is called.
	// pins counts the running calls of Do, Push and Capture that use this Context. Close fails with ErrBusy while it is
	// above 0. The mutex of the global registry, contexts, guards it.
	pins int
}

// sharedContext is the state of one CUcontext. Several Contexts can stand for that, such as two from PrimaryContext.
type sharedContext struct {
	// launching is the id of the Function whose Launch is now using Function.frame, or 0. Other launches in this context
	// meanwhile go through launchInSpareFrame. It is not a pointer, because an atomic write of a pointer is a chain of
	// calls into the runtime, which cost each launch 10 to 25 ns.
	launching atomic.Uint64
	turns     turns
	freeing   sync.Mutex // Held by freeAfterBacklog.
}

// origin says how a Context got its handle, and so what Close does with it.
type origin int

const (
	retained origin = iota
	created
	adopted
)

// ContextFlags are CUctx_flags: at most one way to wait, and any of the others.
type ContextFlags uint32

// With no flag, the driver chooses how a thread waits for the GPU.
const (
	ContextSchedSpin         ContextFlags = 0x01 // Wait by spinning: the least delay.
	ContextSchedYield        ContextFlags = 0x02 // Wait by yielding the processor.
	ContextSchedBlockingSync ContextFlags = 0x04 // Wait by sleeping.
	ContextMapHost           ContextFlags = 0x08 // Allow mapped host memory, as 64-bit drivers always do.
	ContextLmemResizeToMax   ContextFlags = 0x10 // Keep local memory that a launch has grown.
)

// PrimaryContext retains the device's primary context. Close releases it. Each call gives a Context of its
// own, and objects from all of them work together.
func (d *Device) PrimaryContext() (*Context, error) {
	return openContext(d.Driver(), func(api *cu.API) (*Context, error) {
		handle, err := api.DevicePrimaryCtxRetain(d.id)
		return newContext(d, handle, retained), err
	})
}

// PrimaryContextState returns the primary context's flags, and whether anything in the process has it active.
func (d *Device) PrimaryContextState() (flags ContextFlags, active bool, err error) {
	err = d.Driver().do(func(api *cu.API) error {
		var raw uint32
		raw, active, err = api.DevicePrimaryCtxGetState(d.id)
		flags = ContextFlags(raw)
		return err
	})
	return flags, active, err
}

// SetPrimaryContextFlags sets the primary context's flags, for the whole process.
func (d *Device) SetPrimaryContextFlags(flags ContextFlags) error {
	return d.Driver().do(func(api *cu.API) error { return api.DevicePrimaryCtxSetFlags(d.id, uint32(flags)) })
}

// ResetPrimaryContext destroys all that the primary context holds, what other libraries put there too.
// Every Context for it is closed, with its objects: call [Device.PrimaryContext] again to go on.
// A kernel's fault can persist after a reset, until the process ends.
func (d *Device) ResetPrimaryContext() error {
	contexts.Lock()
	defer contexts.Unlock()
	return d.Driver().do(func(api *cu.API) error {
		holders := contexts.matching(func(c *Context) bool {
			return c.origin == retained && c.device.id == d.id && c.device.driver.identity == d.driver.identity
		})
		if err := checkIdle(holders); err != nil {
			return err
		}
		// After a kernel's fault every free fails. That does not matter, because the reset frees everything.
		_ = closeAll(holders, "the context was reset")
		return api.DevicePrimaryCtxReset(d.id)
	})
}

// NewContext creates a context that shares nothing with any other. Close destroys it.
func (d *Device) NewContext(flags ContextFlags) (*Context, error) {
	return openContext(d.Driver(), func(api *cu.API) (*Context, error) {
		handle, err := api.CtxCreateDetached(uint32(flags), d.id)
		return newContext(d, handle, created), err
	})
}

// AdoptContext wraps a CUcontext that another library made. Close frees what was made through the Context,
// and leaves the CUcontext to its owner, who must not destroy or reset it before that.
func (d *Driver) AdoptContext(handle Handle) (*Context, error) {
	return openContext(d, func(api *cu.API) (*Context, error) {
		if handle == 0 {
			return nil, refuse(ErrArgument, "cannot adopt a null context")
		}
		device := &Device{driver: d}
		err := api.In(cu.Handle(handle), func() (err error) {
			device.id, err = api.CtxGetDevice()
			return err
		})
		if err != nil {
			return nil, err
		}
		origin, err := retainIfPrimary(api, device.id, cu.Handle(handle))
		return newContext(device, cu.Handle(handle), origin), err
	})
}

// retainIfPrimary retains handle if it is the device's primary context, and returns the origin for its Context.
// The context then stays alive when the other library releases it, and ResetPrimaryContext closes the Context.
func retainIfPrimary(api *cu.API, device cu.Device, handle cu.Handle) (origin, error) {
	if _, active, err := api.DevicePrimaryCtxGetState(device); err != nil || !active {
		return adopted, err
	}
	primary, err := api.DevicePrimaryCtxRetain(device)
	if err != nil || primary == handle {
		return retained, err
	}
	return adopted, api.DevicePrimaryCtxRelease(device)
}

func newContext(device *Device, handle cu.Handle, origin origin) *Context {
	c := &Context{device: device, origin: origin}
	c.own = &resource{context: c, handle: handle, disposal: disposal{kind: "context"}}
	// A launch is faster if it need not pop the context afterwards. That is harmless only for the primary context of
	// device 0: on a thread with no context, the CUDA runtime would make that one current too.
	mayStayCurrent := origin == retained && device.id == 0
	c.route = device.driver.api.Route(handle, mayStayCurrent)
	return c
}

// in runs work with c current. The caller must keep c from closing, by holding c.own or another resource of c.
func (c *Context) in(work func(*cu.API) error) error {
	api := c.device.driver.api
	return api.In(c.own.handle, func() error { return work(api) })
}

// sameAs reports whether two Contexts stand for one CUcontext.
func (c *Context) sameAs(other *Context) bool { return c.shared == other.shared }

func (c *Context) sharesLibraryWith(other *Context) bool {
	return c.device.driver.identity == other.device.driver.identity
}

// Device returns the context's device.
func (c *Context) Device() *Device { return orZero(c).device }

// Handle returns the CUcontext.
func (c *Context) Handle() Handle { return orZero(c).own.exposed() }

// Flags returns the context's flags.
func (c *Context) Flags() (ContextFlags, error) {
	flags, err := ask(orZero(c).own, func(api *cu.API, _ cu.Handle) (uint32, error) { return api.CtxGetFlags() })
	return ContextFlags(flags), err
}

// FreeMemory returns the bytes that can still be allocated on the device.
func (c *Context) FreeMemory() (uint64, error) {
	return ask(orZero(c).own, func(api *cu.API, _ cu.Handle) (uint64, error) {
		free, _, err := api.MemGetInfo()
		return free, err
	})
}

// Synchronize waits for the work on all the context's streams, and returns a kernel's fault if there was one.
func (c *Context) Synchronize() error {
	return orZero(c).own.doWhenIdle(func(*cu.API, cu.Handle) error { return nil })
}

// Close frees what was made through c, then releases a primary context or destroys one from
// [Device.NewContext]. Unless the error matches [ErrBusy], c is closed afterwards.
func (c *Context) Close() error {
	contexts.Lock()
	defer contexts.Unlock()
	if own := orZero(c).own; own == nil || !own.isOpen() {
		return own.closedError()
	}
	closing := contexts.matching(func(other *Context) bool { return other == c })
	if err := checkIdle(closing); err != nil {
		return err
	}
	return closeAll(closing, "the context was closed")
}

// shutDown frees all that it can, and returns the first error.
func (c *Context) shutDown(reason string) error {
	c.closeReason.Store(&reason)
	c.own.shut()
	err := c.dispose(c.own.shutOwned())
	api := c.device.driver.api
	switch c.origin {
	case retained:
		return cmp.Or(err, api.DevicePrimaryCtxRelease(c.device.id))
	case created:
		return cmp.Or(err, api.CtxDestroy(c.own.handle))
	default:
		return err
	}
}
