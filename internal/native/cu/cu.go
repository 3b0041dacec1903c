// Package cu binds the CUDA driver API: C's names without their "cu", with result codes turned into errors.
//
// It owns nothing and checks nothing. The symbols are the versions that the cuda.h of CUDA 11.8 names,
// which every later driver keeps.
package cu

import (
	"sync/atomic"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

type (
	// Result is a CUresult.
	Result int32
	// Device is a CUdevice.
	Device int32
	// Handle is any of the driver's opaque pointers, or a CUdeviceptr.
	Handle uintptr
)

// API is one loaded driver library.
type API struct {
	table   *ccall.Table
	failure func(symbol string, result Result) error

	initTried atomic.Bool

	// Every launch or pooled allocation calls some of these functions, so they are kept here to save the lookup in table.
	push, pop, launch, launchEx, allocAsync, freeAsync, graphLaunch function
}

// New binds library. The function failure makes the error for a result other than success.
func New(library ccall.Library, failure func(symbol string, result Result) error) *API {
	a := &API{table: ccall.NewTable(library), failure: failure}
	a.push = a.bind("cuCtxPushCurrent_v2")
	a.pop = a.bind("cuCtxPopCurrent_v2")
	a.launch = a.bind("cuLaunchKernel")
	a.launchEx = a.bind("cuLaunchKernelEx") // It came with CUDA 11.8.
	a.allocAsync = a.bind("cuMemAllocFromPoolAsync")
	a.freeAsync = a.bind("cuMemFreeAsync")
	a.graphLaunch = a.bind("cuGraphLaunch")
	return a
}

type function struct {
	*ccall.Func
	api *API
}

func (a *API) bind(symbol string) function { return function{a.table.Func(symbol), a} }

func (f function) check(word uintptr, err error) error {
	if result := Result(word); err == nil && result != 0 {
		return f.api.failure(f.Name(), result)
	}
	return err
}

// get calls a function that writes its answer through its only argument.
func get[T any](f function) (answer T, err error) {
	err = f.check(f.Call1(uintptr(unsafe.Pointer(&answer))))
	return answer, err
}

// getOf calls a function that writes its answer through its first argument, and takes one more.
func getOf[T any](f function, argument uintptr) (answer T, err error) {
	err = f.check(f.Call2(uintptr(unsafe.Pointer(&answer)), argument))
	return answer, err
}

// apply calls a function that takes one argument and has no answer.
func apply[T Handle | Device](f function, argument T) error {
	return f.check(f.Call1(uintptr(argument)))
}

// Call calls any function that returns a CUresult. The caller pins the Go memory that arguments point to.
func (a *API) Call(symbol string, arguments []uintptr) error {
	f := a.bind(symbol)
	return f.check(f.CallN(arguments))
}

// Identity is the same for two APIs if they bind the same loaded library. An error means that the
// library is not a CUDA driver.
func (a *API) Identity() (uintptr, error) { return a.bind("cuInit").Address() }

// Init calls cuInit.
func (a *API) Init() error {
	// Only the first cuInit loads code that may install signal handlers. Later ones just repeat its result.
	if !a.initTried.Load() {
		defer a.initTried.Store(true)
		defer signals.Preserve()()
	}
	return apply(a.bind("cuInit"), Handle(0))
}

// DriverGetVersion calls cuDriverGetVersion.
func (a *API) DriverGetVersion() (int32, error) { return get[int32](a.bind("cuDriverGetVersion")) }

// GetErrorName calls cuGetErrorName, and gives "" if that fails.
func (a *API) GetErrorName(result Result) string { return describe(a.bind("cuGetErrorName"), result) }

// GetErrorString calls cuGetErrorString, and gives "" if that fails.
func (a *API) GetErrorString(result Result) string {
	return describe(a.bind("cuGetErrorString"), result)
}

// describe calls cuGetErrorName or cuGetErrorString. It must not use check: API.failure calls describe, so a failure
// here would recurse forever.
func describe(f function, result Result) string {
	var text *byte
	if word, err := f.Call2(uintptr(result), uintptr(unsafe.Pointer(&text))); err != nil || Result(word) != 0 {
		return ""
	}
	return ccall.GoString(text)
}
