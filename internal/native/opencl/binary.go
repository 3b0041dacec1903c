package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// Binary returns the compiled form of a program that was built for one device, and the names of its kernels.
func (l *Library) Binary(program Program) (binary []byte, kernels []string, err error) {
	defer signals.PreserveAllButFPE()() // PoCL runs LLVM's code generator in this call, and LLVM installs signal handlers.
	q := &query{call: "clGetProgramInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetProgramInfo(program, name, size, value, sizeOut)
	}}
	kernels = strings.FieldsFunc(q.text(programKernelNames), func(r rune) bool { return r == ';' })
	size := value[uint](q, programBinarySizes)
	if size == 0 || size > maxAnswer {
		return nil, nil, cmp.Or(q.err, fmt.Errorf("clGetProgramInfo: the program's binary has %d bytes", size))
	}
	binary = make([]byte, size)
	var pinner runtime.Pinner
	pinner.Pin(&binary[0])
	defer pinner.Unpin()
	destinations := [1]*byte{&binary[0]}
	q.succeeds(programBinaries, uint(unsafe.Sizeof(destinations)), unsafe.Pointer(&destinations), nil)
	return binary, kernels, q.err
}

// Load makes a program from a result of Binary, with the options that it was built with.
func (l *Library) Load(context Context, device Device, binary []byte, options string) (Program, error) {
	defer signals.PreserveAllButFPE()()
	cOptions, err := ccall.CString(options)
	if err != nil {
		return 0, err
	}
	var status Status
	size, start := uint(len(binary)), (*unsignedChar)(unsafe.SliceData(binary))
	program := l.c.CreateProgramWithBinary(context, 1, &device, &size, &start, nil, &status)
	if err := status.of("clCreateProgramWithBinary"); err != nil {
		return 0, err
	}
	if err := l.c.BuildProgram(program, 1, &device, cOptions, 0, nil).of("clBuildProgram"); err != nil {
		return 0, errors.Join(err, l.ReleaseProgram(program))
	}
	return program, nil
}
