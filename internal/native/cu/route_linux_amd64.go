//go:build !nodlopen && !purego

package cu

import "unsafe"

const hasAssembly = true

// callInContext is the address of the assembly.
var callInContext uintptr

// cgocall is what purego calls, and the runtime keeps it available for that. Going through purego's 32 arguments
// would by itself cost more than a twentieth of a launch. As in cgo's own calls, argument may be on the stack.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function uintptr, argument unsafe.Pointer) int32

// run is one call into C, during which the goroutine cannot change its thread. It reports success.
func (c *call) run() bool { return cgocall(callInContext, unsafe.Pointer(c)) == 0 }
