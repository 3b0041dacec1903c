//go:build !nodlopen && !purego

package cu

import "unsafe"

const hasQuickLaunch = true

// quickLaunch is the address of the assembly.
var quickLaunch uintptr

// cgocall is what purego calls, and the runtime keeps it open to that. Going through purego's 32 arguments
// would by itself cost more than a twentieth of a launch.
//
//go:linkname cgocall runtime.cgocall
func cgocall(function uintptr, argument unsafe.Pointer) int32

// Quick makes the context current, launches and restores the context in one call into C, during which the
// goroutine cannot change its thread. It reports whether all of that succeeded.
func (l *Launch) Quick() bool { return cgocall(quickLaunch, unsafe.Pointer(l)) == 0 }
