package cu

import (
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

// Values of CUlaunchAttributeID.
const (
	LaunchAttributeCooperative      = 2
	LaunchAttributeClusterDimension = 4
)

// LaunchAttribute is a CUlaunchAttribute whose value is one or more integers.
type LaunchAttribute struct {
	_     structs.HostLayout
	ID    uint32
	_     uint32
	Value [16]uint32
}

// Launch is a kernel launch that can be made again and again, by one goroutine at a time. It must be on the heap:
// SetKernel stores the address of Config as an integer, which would go stale if a goroutine's stack moved. Use it like
// this:
//
//	if !l.Try() {
//		err = l.Finish()
//	}
//
// The launch is split in two so that the usual case, Try, is small enough to be inlined. The driver's code evicts ours
// from the processor's caches, so each further Go call adds measurably to the time of a launch.
type Launch struct {
	call       call
	Config     LaunchConfig
	Parameters *uintptr
	attributes [2]LaunchAttribute
}

// SetKernel sets the kernel and its context, and removes all attributes.
func (l *Launch) SetKernel(route *Route, kernel Handle) {
	if l.call.route.api != route.api {
		l.call.target = 0
		if route.getCurrent != 0 {
			l.call.target, _ = route.api.launchEx.Address() // A driver before 11.8 lacks cuLaunchKernelEx. Try then returns false, and Finish launches.
		}
	}
	l.call.route = *route
	l.call.arguments = [4]uintptr{uintptr(unsafe.Pointer(&l.Config)), uintptr(kernel), uintptr(unsafe.Pointer(l.Parameters))}
	l.Config.Attrs, l.Config.NumAttrs = 0, 0
}

// AddAttribute adds one of at most two attributes.
func (l *Launch) AddAttribute(id uint32, values ...int) {
	attribute := &l.attributes[l.Config.NumAttrs]
	*attribute = LaunchAttribute{ID: id}
	for i, value := range values {
		attribute.Value[i] = uint32(value)
	}
	l.Config.Attrs, l.Config.NumAttrs = uintptr(unsafe.Pointer(&l.attributes)), l.Config.NumAttrs+1
}

// Try launches through the assembly code in route_linux_amd64.s, and reports whether that was possible and succeeded.
func (l *Launch) Try() bool { return l.call.run() }

// Finish must be called when Try has returned false. If the driver failed the launch, it returns the driver's error.
// If the assembly could not be used, it launches through purego.
func (l *Launch) Finish() error {
	route, args, c := &l.call.route, &l.call.arguments, &l.Config
	a := route.api
	switch {
	case l.call.target != 0:
		return l.call.failure(a.launchEx)
	case c.NumAttrs > 0:
		return route.invoke(a.launchEx, args[0], args[1], args[2], 0)
	}
	return a.In(route.context, func() error {
		return a.launch.check(a.launch.Call11(args[1],
			uintptr(c.GridDimX), uintptr(c.GridDimY), uintptr(c.GridDimZ),
			uintptr(c.BlockDimX), uintptr(c.BlockDimY), uintptr(c.BlockDimZ),
			uintptr(c.SharedMemBytes), uintptr(c.HStream), args[2], 0))
	})
}
