//go:build !nodlopen && !purego

package opencl

import "unsafe"

// launchFunctions are the addresses that the assembly calls.
type launchFunctions struct{ setArgument, enqueue uintptr }

// launchAtOnce is the address of the assembly, which follows C's calling convention.
var launchAtOnce uintptr

//go:linkname cgocall runtime.cgocall
func cgocall(function uintptr, argument unsafe.Pointer) int32

// Launch queues a kernel. It does what launchInSteps does in one crossing into C: a crossing for each call
// made a launch on NVIDIA's driver a fifth slower than in C.
func (l *Library) Launch(launch *Launch) error {
	if launch.functions.enqueue == 0 { // Neither lookup can fail, because bind has already made them.
		launch.functions.setArgument = word(l.c.setKernelArg.Address())
		launch.functions.enqueue = word(l.c.enqueueNDRangeKernel.Address())
	}
	return launch.result(Status(cgocall(launchAtOnce, unsafe.Pointer(launch))))
}
