//go:build !nodlopen && !purego

package cu

import "unsafe"

const hasAssembly = true

// callInContext is the address of the assembly.
var callInContext uintptr

// cgocall is the runtime's entry into C. purego links to it in the same way, and runtime/cgocall.go promises to keep it
// for that reason. purego.SyscallN copies 32 arguments, which alone costs more than a twentieth of a launch.
// As in the calls that cgo generates, argument may be on the goroutine's stack.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function uintptr, argument unsafe.Pointer) int32

// run is one call into C, during which the goroutine cannot change its thread. It reports success.
func (c *call) run() bool { return cgocall(callInContext, unsafe.Pointer(c)) == 0 }
