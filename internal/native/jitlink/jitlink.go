// Package jitlink binds nvJitLink, NVIDIA's linker for device code. Its constants are from nvJitLink.h.
package jitlink

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// InputKind is an nvJitLinkInputType.
type InputKind int32

// The kinds of input.
const (
	Cubin InputKind = 1
	PTX   InputKind = 2
	LTOIR InputKind = 3
)

// Input is code to link.
type Input struct {
	Kind InputKind
	Data []byte // Not empty. PTX ends in NUL.
	PTX  string // For a cubin, the PTX that it was compiled from, or "". Only PTX has the sizes of parameters.
	Name string // What the log calls it.
}

// Result is an nvJitLinkResult other than success.
type Result int32

// resultNames holds the values from 1 on.
var resultNames = strings.Fields(`UNRECOGNIZED_OPTION MISSING_ARCH INVALID_INPUT PTX_COMPILE NVVM_COMPILE INTERNAL THREADPOOL
	UNRECOGNIZED_INPUT FINALIZE NULL_INPUT INCOMPATIBLE_OPTIONS INCORRECT_INPUT_TYPE ARCH_MISMATCH OUTDATED_LIBRARY MISSING_FATBIN
	UNRECOGNIZED_ARCH UNSUPPORTED_ARCH LTO_NOT_ENABLED`)

// String returns the name that nvJitLink.h gives it. The library has no function for that.
func (r Result) String() string {
	if r < 1 || int(r) > len(resultNames) {
		return fmt.Sprintf("nvJitLink error %d", int32(r))
	}
	return "NVJITLINK_ERROR_" + resultNames[r-1]
}

// API is one loaded nvJitLink library.
type API struct {
	table *ccall.Table
	major int
}

// New binds the library of a CUDA major version.
func New(library ccall.Library, major int) *API {
	return &API{table: ccall.NewTable(library), major: major}
}

type function struct {
	*ccall.Func
	name string
}

// bind takes the symbol that the header of release MAJOR.0 calls, such as __nvJitLinkCreate_12_0. Each later library of that
// major has it too. The plain names are missing from the first releases.
func (a *API) bind(name string) function {
	return function{a.table.Func(fmt.Sprintf("__%s_%d_0", name, a.major)), name}
}

func (f function) check(word uintptr, err error) error {
	if err != nil || int32(word) == 0 {
		return err
	}
	return fmt.Errorf("%s: %v", f.name, Result(word))
}

// ErrFaultyInput is the error for inputs that do not fit together, where nvJitLink itself would not fail. The log says why.
var ErrFaultyInput = errors.New("the programs cannot be linked")

// Link links the inputs into a cubin, or into PTX if the options say so. It returns the log even with an error.
func (a *API) Link(inputs []Input, options []string, givesPTX bool) (code []byte, log string, err error) {
	if fault := checkSymbols(inputs); fault != "" {
		return nil, fault, ErrFaultyInput
	}
	done := make(chan struct{})
	linkerThread() <- func() {
		defer close(done)
		code, log, err = a.link(inputs, options, givesPTX)
	}
	<-done
	if err != nil {
		// For an undefined symbol, the log of nvJitLink 12.4 says only "finish", so we add the symbol's name.
		return nil, strings.TrimSpace(log + "\n" + checkResolved(inputs)), err
	}
	if errorInLog().MatchString(log) {
		// nvJitLink 13.0 logs an error and yet reports success if LTO IR and a cubin define the same function.
		return nil, log, ErrFaultyInput
	}
	if givesPTX { // nvJitLink looks for undefined symbols only when it makes a cubin.
		if fault := checkResolved([]Input{{Kind: PTX, Data: code}}); fault != "" {
			return nil, fault, ErrFaultyInput
		}
	}
	return code, log, nil
}

// linkerThread runs every link of the process, on one thread. When nvJitLink (12.4 to 13.0) rejects a cubin, as it does one for
// another GPU, it does not release a global recursive lock. A later link on any other thread would wait for ever.
var linkerThread = sync.OnceValue(func() chan<- func() {
	links := make(chan func())
	go func() {
		runtime.LockOSThread()
		for link := range links {
			link()
		}
	}()
	return links
})

var errorInLog = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^error +: `)
})

func (a *API) link(inputs []Input, options []string, givesPTX bool) (code []byte, log string, err error) {
	texts, err := ccall.CStrings(options)
	if err != nil {
		return nil, "", err
	}
	defer signals.Preserve()()
	var handle uintptr
	create := a.bind("nvJitLinkCreate")
	err = create.check(create.Call3(uintptr(unsafe.Pointer(&handle)), uintptr(len(texts)), uintptr(unsafe.Pointer(unsafe.SliceData(texts)))))
	if handle == 0 { // For a bad option there is a handle, whose log names the option.
		return nil, "", err
	}
	if err == nil {
		code, err = a.complete(handle, inputs, givesPTX)
	}
	errorLog, _ := a.fetch(handle, "nvJitLinkGetErrorLog") // A log that cannot be read is left out.
	infoLog, _ := a.fetch(handle, "nvJitLinkGetInfoLog")
	log = strings.TrimSpace(ccall.BufferString(errorLog) + ccall.BufferString(infoLog))
	destroy := a.bind("nvJitLinkDestroy")
	return code, log, cmp.Or(err, destroy.check(destroy.Call1(uintptr(unsafe.Pointer(&handle)))))
}

func (a *API) complete(handle uintptr, inputs []Input, givesPTX bool) ([]byte, error) {
	add := a.bind("nvJitLinkAddData")
	for _, input := range inputs {
		name, err := ccall.CString(input.Name)
		if err != nil {
			return nil, err
		}
		err = add.check(add.Call5(handle, uintptr(input.Kind), uintptr(unsafe.Pointer(&input.Data[0])), uintptr(len(input.Data)), uintptr(unsafe.Pointer(name))))
		if err != nil {
			return nil, err
		}
	}
	complete := a.bind("nvJitLinkComplete")
	if err := complete.check(complete.Call1(handle)); err != nil {
		return nil, err
	}
	if givesPTX {
		return a.fetch(handle, "nvJitLinkGetLinkedPtx")
	}
	return a.fetch(handle, "nvJitLinkGetLinkedCubin")
}

// fetch returns an output of the linker. For the name "nvJitLinkGetErrorLog", it calls nvJitLinkGetErrorLogSize, and then
// nvJitLinkGetErrorLog with a buffer of that size.
func (a *API) fetch(handle uintptr, name string) ([]byte, error) {
	var size uintptr
	measure, get := a.bind(name+"Size"), a.bind(name)
	err := measure.check(measure.Call2(handle, uintptr(unsafe.Pointer(&size))))
	if err != nil || size == 0 {
		return nil, err
	}
	content := make([]byte, size+1) // One more byte, in case the size of a text does not count its NUL.
	return content[:size], get.check(get.Call2(handle, uintptr(unsafe.Pointer(&content[0]))))
}
