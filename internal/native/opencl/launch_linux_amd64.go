//go:build !nodlopen && !purego

package opencl

import "unsafe"

// launchFunctions are the addresses that the assembly calls.
type launchFunctions struct{ setArgument, enqueue uintptr }

// launchAtOnce is the address of the assembly, which follows C's calling convention.
var launchAtOnce uintptr

//go:linkname cgocall runtime.cgocall
func cgocall(function uintptr, argument unsafe.Pointer) int32

// Launch queues a kernel. Like launchInSteps, it calls clSetKernelArg for each argument and then clEnqueueNDRangeKernel,
// but from assembly, so that it switches from Go to C only once. With one switch for each call, a launch on NVIDIA's
// driver was a fifth slower than in a C program.
func (l *Library) Launch(launch *Launch) error {
	if launch.functions.enqueue == 0 { // Neither lookup can fail, because bind has already made them.
		launch.functions.setArgument = word(l.c.setKernelArg.Address())
		launch.functions.enqueue = word(l.c.enqueueNDRangeKernel.Address())
	}
	return launch.result(Status(cgocall(launchAtOnce, unsafe.Pointer(launch))))
}
