// Package signals keeps C libraries from taking over the program's signals.
//
// Compilers install handlers as if they owned the process. NVRTC replaces those of SIGINT, SIGTERM and SIGXFSZ,
// and puts Go's back without SA_ONSTACK, so that a later signal crashes the program. An OpenCL driver built on
// LLVM takes fifteen signals for good. Every call that loads, starts or runs such code is wrapped in Preserve.
package signals

// Preserve records the signal handlers, and returns a function that restores them:
//
//	defer signals.Preserve()()
//
// Calls may overlap. What package os/signal changes in between is kept. It does nothing except on Linux.
func Preserve() (restore func()) { return preserve(false) }

// PreserveAllButFPE is Preserve for OpenCL drivers: PoCL needs SIGFPE to survive a kernel's division by zero.
func PreserveAllButFPE() (restore func()) { return preserve(true) }
