// Package rtc binds NVRTC: C's names without their "nvrtc", with result codes turned into errors.
package rtc

import (
	"cmp"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// Program is an nvrtcProgram.
type Program uintptr

// API is one loaded NVRTC library.
type API struct {
	table   *ccall.Table
	failure func(symbol string, result int32) error
}

// New binds library. The function failure makes the error for a result other than success.
func New(library ccall.Library, failure func(symbol string, result int32) error) *API {
	return &API{table: ccall.NewTable(library), failure: failure}
}

type function struct {
	*ccall.Func
	api *API
}

func (a *API) bind(symbol string) function { return function{a.table.Func(symbol), a} }

func (f function) check(word uintptr, err error) error {
	if err != nil || int32(word) == 0 {
		return err
	}
	return f.api.failure(f.Name(), int32(word))
}

// GetErrorString calls nvrtcGetErrorString, which gives the code's name.
func (a *API) GetErrorString(result int32) string {
	text, _ := a.bind("nvrtcGetErrorString").Call1(uintptr(result))
	return ccall.GoString((*byte)(ccall.Pointer(text)))
}

// Version calls nvrtcVersion.
func (a *API) Version() (major, minor int32, err error) {
	f := a.bind("nvrtcVersion")
	err = f.check(f.Call2(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))))
	return major, minor, err
}

// GetSupportedArchs calls nvrtcGetSupportedArchs, which came with CUDA 11.2. It gives 90 for 9.0.
func (a *API) GetSupportedArchs() ([]int32, error) {
	var count int32
	f := a.bind("nvrtcGetNumSupportedArchs")
	if err := f.check(f.Call1(uintptr(unsafe.Pointer(&count)))); err != nil || count <= 0 {
		return nil, err
	}
	archs := make([]int32, count)
	f = a.bind("nvrtcGetSupportedArchs")
	return archs, f.check(f.Call1(uintptr(unsafe.Pointer(&archs[0]))))
}

// CreateProgram calls nvrtcCreateProgram. There is one name for each header.
func (a *API) CreateProgram(source, name string, headers, headerNames []string) (program Program, err error) {
	texts, textErr := ccall.CStrings([]string{source, name})
	contents, contentErr := ccall.CStrings(headers)
	names, nameErr := ccall.CStrings(headerNames)
	if err := cmp.Or(textErr, contentErr, nameErr); err != nil {
		return 0, err
	}
	f := a.bind("nvrtcCreateProgram")
	err = f.check(f.Call6(uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(texts[0])), uintptr(unsafe.Pointer(texts[1])),
		uintptr(len(contents)), uintptr(unsafe.Pointer(unsafe.SliceData(contents))), uintptr(unsafe.Pointer(unsafe.SliceData(names)))))
	return program, err
}

// DestroyProgram calls nvrtcDestroyProgram.
func (a *API) DestroyProgram(program Program) error {
	f := a.bind("nvrtcDestroyProgram")
	return f.check(f.Call1(uintptr(unsafe.Pointer(&program))))
}

// AddNameExpression calls nvrtcAddNameExpression.
func (a *API) AddNameExpression(program Program, expression string) error {
	text, err := ccall.CString(expression)
	if err != nil {
		return err
	}
	f := a.bind("nvrtcAddNameExpression")
	return f.check(f.Call2(uintptr(program), uintptr(unsafe.Pointer(text))))
}

// CompileProgram calls nvrtcCompileProgram.
func (a *API) CompileProgram(program Program, options []string) error {
	texts, err := ccall.CStrings(options)
	if err != nil {
		return err
	}
	defer signals.Preserve()()
	defer preserveStackLimit()()
	f := a.bind("nvrtcCompileProgram")
	return f.check(f.Call3(uintptr(program), uintptr(len(texts)), uintptr(unsafe.Pointer(unsafe.SliceData(texts)))))
}

// GetPCHCreateStatus calls nvrtcGetPCHCreateStatus, which came with CUDA 12.8.
func (a *API) GetPCHCreateStatus(program Program) error {
	f := a.bind("nvrtcGetPCHCreateStatus")
	return f.check(f.Call1(uintptr(program)))
}

// GetLoweredName calls nvrtcGetLoweredName.
func (a *API) GetLoweredName(program Program, expression string) (string, error) {
	text, err := ccall.CString(expression)
	if err != nil {
		return "", err
	}
	var lowered *byte
	f := a.bind("nvrtcGetLoweredName")
	err = f.check(f.Call3(uintptr(program), uintptr(unsafe.Pointer(text)), uintptr(unsafe.Pointer(&lowered))))
	return ccall.GoString(lowered), err
}

// GetProgramLog calls nvrtcGetProgramLog.
func (a *API) GetProgramLog(program Program) (string, error) {
	log, err := fetch(a.bind("nvrtcGetProgramLogSize"), a.bind("nvrtcGetProgramLog"), program)
	return ccall.BufferString(log), err
}

// GetPTX calls nvrtcGetPTX.
func (a *API) GetPTX(program Program) (string, error) {
	ptx, err := fetch(a.bind("nvrtcGetPTXSize"), a.bind("nvrtcGetPTX"), program)
	return ccall.BufferString(ptx), err
}

// GetCUBIN calls nvrtcGetCUBIN, which came with CUDA 11.1. It gives nil for a virtual architecture.
func (a *API) GetCUBIN(program Program) ([]byte, error) {
	return fetch(a.bind("nvrtcGetCUBINSize"), a.bind("nvrtcGetCUBIN"), program)
}

// GetLTOIR calls nvrtcGetLTOIR, which came with CUDA 12.0.
func (a *API) GetLTOIR(program Program) ([]byte, error) {
	return fetch(a.bind("nvrtcGetLTOIRSize"), a.bind("nvrtcGetLTOIR"), program)
}

func fetch(measure, get function, program Program) ([]byte, error) {
	var size uintptr
	if err := measure.check(measure.Call2(uintptr(program), uintptr(unsafe.Pointer(&size)))); err != nil || size == 0 {
		return nil, err
	}
	content := make([]byte, size)
	return content, get.check(get.Call2(uintptr(program), uintptr(unsafe.Pointer(&content[0]))))
}
