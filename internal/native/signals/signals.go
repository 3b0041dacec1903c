// Package signals keeps C libraries from taking over the program's signals.
//
// Compilers install handlers as if they owned the process. NVRTC replaces those of SIGINT, SIGTERM and SIGXFSZ,
// and puts Go's back without SA_ONSTACK, so that a later signal crashes the program. An OpenCL driver built on
// LLVM replaces the handlers of fifteen signals, and never restores them.
// Every call that loads, starts or runs such code is wrapped in Preserve.
package signals

// Preserve records the signal handlers, and returns a function that restores them:
//
//	defer signals.Preserve()()
//
// Calls may overlap. If package os/signal changes a handler in between, that change is kept.
// On systems other than Linux, Preserve does nothing.
func Preserve() (restore func()) { return preserve(false) }

// PreserveAllButFPE is Preserve for OpenCL drivers: PoCL needs SIGFPE to survive a kernel's division by zero.
func PreserveAllButFPE() (restore func()) { return preserve(true) }
