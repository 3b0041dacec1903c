package cu

import (
	"cmp"
	"structs"
	"unsafe"
)

// LaunchConfig is a CUlaunchConfig.
type LaunchConfig struct {
	_                               structs.HostLayout
	GridDimX, GridDimY, GridDimZ    uint32
	BlockDimX, BlockDimY, BlockDimZ uint32
	SharedMemBytes                  uint32
	HStream                         Handle
	Attrs                           uintptr
	NumAttrs                        uint32
}

// Launch is a kernel launch that can be made again and again, by one goroutine at a time:
//
//	if !l.Quick() {
//		err = l.Complete()
//	}
//
// The two halves let the first be inlined: after the driver's long path the processor's caches and
// predictors are cold, and each further Go call shows in the time of a launch.
type Launch struct {
	Config     LaunchConfig
	Parameters *uintptr

	function, context Handle
	mayStayCurrent    bool
	api               *API

	// For the assembly.
	functions                launchFunctions
	current                  Handle
	pushed, launched, popped Result
}

// launchFunctions are addresses in the driver. If the assembly cannot be used, launchEx is 0.
type launchFunctions struct{ getCurrent, launchEx, push, pop uintptr }

// Aim sets the kernel and its context. With mayStayCurrent, a thread that had no context may be left with this one.
func (l *Launch) Aim(api *API, context, function Handle, mayStayCurrent bool) {
	l.context, l.function, l.mayStayCurrent = context, function, mayStayCurrent
	if l.api != api {
		l.api, l.functions = api, api.launchFunctions()
	}
}

func (a *API) launchFunctions() launchFunctions {
	getCurrent, getErr := a.bind("cuCtxGetCurrent").Address()
	launchEx, launchErr := a.bind("cuLaunchKernelEx").Address() // It came with CUDA 11.8.
	push, pushErr := a.push.Address()
	pop, popErr := a.pop.Address()
	if !hasQuickLaunch || cmp.Or(getErr, launchErr, pushErr, popErr) != nil {
		return launchFunctions{}
	}
	return launchFunctions{getCurrent, launchEx, push, pop}
}

// Complete follows a Quick that returned false. It returns the error of that, or launches if that could not try.
func (l *Launch) Complete() error {
	a, c := l.api, &l.Config
	if l.functions.launchEx != 0 {
		return cmp.Or(a.push.check(uintptr(l.pushed), nil), a.bind("cuLaunchKernelEx").check(uintptr(l.launched), nil), a.pop.check(uintptr(l.popped), nil))
	}
	return a.In(l.context, func() error {
		return a.launch.check(a.launch.Call11(uintptr(l.function),
			uintptr(c.GridDimX), uintptr(c.GridDimY), uintptr(c.GridDimZ),
			uintptr(c.BlockDimX), uintptr(c.BlockDimY), uintptr(c.BlockDimZ),
			uintptr(c.SharedMemBytes), uintptr(c.HStream), uintptr(unsafe.Pointer(l.Parameters)), 0))
	})
}
