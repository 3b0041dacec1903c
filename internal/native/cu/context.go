package cu

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// In runs work with context current, and leaves the thread's stack of contexts as it was.
func (a *API) In(context Handle, work func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := a.CtxPushCurrent(context); err != nil {
		return err
	}
	err := work()
	if popErr := a.CtxPopCurrent(); err == nil {
		return popErr
	}
	return err
}

// CtxPushCurrent calls cuCtxPushCurrent_v2.
func (a *API) CtxPushCurrent(context Handle) error { return apply(a.push, context) }

var poppedHandles sync.Pool

// CtxPopCurrent calls cuCtxPopCurrent_v2.
func (a *API) CtxPopCurrent() error {
	popped, ok := poppedHandles.Get().(*Handle)
	if !ok {
		popped = new(Handle)
	}
	defer poppedHandles.Put(popped)
	return a.pop.check(a.pop.Call1(uintptr(unsafe.Pointer(popped))))
}

// CtxCreate calls cuCtxCreate_v2.
func (a *API) CtxCreate(flags uint32, device Device) (context Handle, err error) {
	defer signals.Preserve()()
	f := a.bind("cuCtxCreate_v2")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&context)), uintptr(flags), uintptr(device)))
	return context, err
}

// CtxDestroy calls cuCtxDestroy_v2.
func (a *API) CtxDestroy(context Handle) error {
	return apply(a.bind("cuCtxDestroy_v2"), context)
}

// CtxGetCurrent calls cuCtxGetCurrent.
func (a *API) CtxGetCurrent() (Handle, error) {
	return get[Handle](a.bind("cuCtxGetCurrent"))
}

// CtxSetCurrent calls cuCtxSetCurrent.
func (a *API) CtxSetCurrent(context Handle) error {
	return apply(a.bind("cuCtxSetCurrent"), context)
}

// CtxGetDevice calls cuCtxGetDevice.
func (a *API) CtxGetDevice() (Device, error) {
	return get[Device](a.bind("cuCtxGetDevice"))
}

// CtxGetFlags calls cuCtxGetFlags.
func (a *API) CtxGetFlags() (uint32, error) {
	return get[uint32](a.bind("cuCtxGetFlags"))
}

// CtxSynchronize calls cuCtxSynchronize.
func (a *API) CtxSynchronize() error {
	f := a.bind("cuCtxSynchronize")
	return f.check(f.Call0())
}

// CtxGetStreamPriorityRange calls cuCtxGetStreamPriorityRange.
func (a *API) CtxGetStreamPriorityRange() (least, greatest int32, err error) {
	f := a.bind("cuCtxGetStreamPriorityRange")
	err = f.check(f.Call2(uintptr(unsafe.Pointer(&least)), uintptr(unsafe.Pointer(&greatest))))
	return least, greatest, err
}

// CtxCreateDetached creates a context, and takes it off the stack on which cuCtxCreate_v2 leaves it.
func (a *API) CtxCreateDetached(flags uint32, device Device) (Handle, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	context, err := a.CtxCreate(flags, device)
	if err != nil {
		return 0, err
	}
	return context, a.CtxPopCurrent()
}
