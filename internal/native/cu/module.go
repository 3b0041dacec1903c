package cu

import (
	"runtime"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// Values of CUjit_option.
const (
	JITErrorLogBuffer          = 5
	JITErrorLogBufferSizeBytes = 6
)

// ModuleLoadDataEx calls cuModuleLoadDataEx, and returns the JIT's error log too.
func (a *API) ModuleLoadDataEx(image *byte) (module Handle, log string, err error) {
	if *image != 0x7f { // Anything but an ELF cubin may start the JIT compiler.
		defer signals.Preserve()()
	}
	text := make([]byte, 16<<10)
	// The array of option values holds text's address as an integer, which would not keep text in place.
	var pinner runtime.Pinner
	pinner.Pin(&text[0])
	defer pinner.Unpin()
	options := [...]uint32{JITErrorLogBuffer, JITErrorLogBufferSizeBytes}
	values := [len(options)]uintptr{uintptr(unsafe.Pointer(&text[0])), uintptr(len(text))}
	f := a.bind("cuModuleLoadDataEx")
	err = f.check(f.Call5(uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(image)),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values))))
	return module, ccall.BufferString(text), err
}

// ModuleUnload calls cuModuleUnload.
func (a *API) ModuleUnload(module Handle) error {
	return apply(a.bind("cuModuleUnload"), module)
}

// ModuleGetFunction calls cuModuleGetFunction.
func (a *API) ModuleGetFunction(module Handle, name *byte) (kernel Handle, err error) {
	f := a.bind("cuModuleGetFunction")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&kernel)), uintptr(module), uintptr(unsafe.Pointer(name))))
	return kernel, err
}

// ModuleGetGlobal calls cuModuleGetGlobal_v2.
func (a *API) ModuleGetGlobal(module Handle, name *byte) (address Handle, size int, err error) {
	f := a.bind("cuModuleGetGlobal_v2")
	err = f.check(f.Call4(uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)), uintptr(module), uintptr(unsafe.Pointer(name))))
	return address, size, err
}

// FuncGetAttribute calls cuFuncGetAttribute.
func (a *API) FuncGetAttribute(attribute int32, kernel Handle) (value int32, err error) {
	f := a.bind("cuFuncGetAttribute")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&value)), uintptr(attribute), uintptr(kernel)))
	return value, err
}

// FuncSetAttribute calls cuFuncSetAttribute.
func (a *API) FuncSetAttribute(kernel Handle, attribute, value int32) error {
	f := a.bind("cuFuncSetAttribute")
	return f.check(f.Call3(uintptr(kernel), uintptr(attribute), uintptr(value)))
}

// FuncGetParamInfo calls cuFuncGetParamInfo.
func (a *API) FuncGetParamInfo(kernel Handle, index int) (size int, err error) {
	var offset uintptr
	f := a.bind("cuFuncGetParamInfo")
	err = f.check(f.Call4(uintptr(kernel), uintptr(index), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size))))
	return size, err
}

// OccupancyMaxActiveBlocksPerMultiprocessor calls cuOccupancyMaxActiveBlocksPerMultiprocessor.
func (a *API) OccupancyMaxActiveBlocksPerMultiprocessor(kernel Handle, blockSize int32, sharedMemory int) (blocks int32, err error) {
	f := a.bind("cuOccupancyMaxActiveBlocksPerMultiprocessor")
	err = f.check(f.Call4(uintptr(unsafe.Pointer(&blocks)), uintptr(kernel), uintptr(blockSize), uintptr(sharedMemory)))
	return blocks, err
}

// OccupancyMaxPotentialBlockSize calls cuOccupancyMaxPotentialBlockSize, with no callback and no limit.
func (a *API) OccupancyMaxPotentialBlockSize(kernel Handle, sharedMemory int) (minGridSize, blockSize int32, err error) {
	f := a.bind("cuOccupancyMaxPotentialBlockSize")
	err = f.check(f.Call6(uintptr(unsafe.Pointer(&minGridSize)), uintptr(unsafe.Pointer(&blockSize)), uintptr(kernel), 0, uintptr(sharedMemory), 0))
	return minGridSize, blockSize, err
}
