package opencl

import (
	"errors"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// Build compiles source for one device. If that fails, it returns the compiler's log with the error.
func (l *Library) Build(context Context, device Device, source, options string) (program Program, log string, err error) {
	defer signals.PreserveAllButFPE()()
	cSource, err := ccall.CString(source)
	if err != nil {
		return 0, "", err
	}
	cOptions, err := ccall.CString(options)
	if err != nil {
		return 0, "", err
	}
	var status Status
	program = l.c.CreateProgramWithSource(context, 1, &cSource, nil, &status)
	if err := status.of("clCreateProgramWithSource"); err != nil {
		return 0, "", err
	}
	if err = l.c.BuildProgram(program, 1, &device, cOptions, 0, nil).of("clBuildProgram"); err == nil {
		return program, "", nil
	}
	q := &query{call: "clGetProgramBuildInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetProgramBuildInfo(program, device, name, size, value, sizeOut)
	}}
	log = q.text(programBuildLog)
	return 0, log, errors.Join(err, q.err, l.ReleaseProgram(program))
}

// ReleaseProgram frees a program once its kernels are released.
func (l *Library) ReleaseProgram(program Program) error {
	return l.c.ReleaseProgram(program).of("clReleaseProgram")
}

// CreateKernel makes a kernel from a program's function.
func (l *Library) CreateKernel(program Program, name string) (Kernel, error) {
	cName, err := ccall.CString(name)
	if err != nil {
		return 0, err
	}
	var status Status
	kernel := l.c.CreateKernel(program, cName, &status)
	return kernel, status.of("clCreateKernel")
}

// ReleaseKernel frees a kernel once its launches are done.
func (l *Library) ReleaseKernel(kernel Kernel) error {
	return l.c.ReleaseKernel(kernel).of("clReleaseKernel")
}

// KeepParameters is the build option without which Parameters cannot tell a kernel's parameters.
const KeepParameters = "-cl-kernel-arg-info"

// KernelInfo describes a kernel on one device.
type KernelInfo struct {
	MaxGroupSize      uint
	RequiredGroupSize [3]uint // Zeros, unless the source says reqd_work_group_size.
}

// Parameter describes one parameter of a kernel.
type Parameter struct {
	Name, Type string
	Space      AddressSpace
	// Opaque marks an image, a pipe, a sampler or a queue. The driver takes its value for a handle of that kind.
	Opaque bool
}

// KernelInfo describes a kernel.
func (l *Library) KernelInfo(kernel Kernel, device Device) (KernelInfo, error) {
	group := &query{call: "clGetKernelWorkGroupInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetKernelWorkGroupInfo(kernel, device, name, size, value, sizeOut)
	}}
	info := KernelInfo{
		MaxGroupSize:      value[uint](group, kernelMaxGroupSize),
		RequiredGroupSize: value[[3]uint](group, kernelRequiredGroupSize),
	}
	return info, group.err
}

// Parameters describes the parameters of a kernel that was built from source, with KeepParameters.
func (l *Library) Parameters(kernel Kernel) (parameters []Parameter, err error) {
	general := &query{call: "clGetKernelInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetKernelInfo(kernel, name, size, value, sizeOut)
	}}
	for index := range value[uint32](general, kernelParameterCount) {
		parameter, err := l.parameter(kernel, index)
		if err != nil {
			return nil, err
		}
		parameters = append(parameters, parameter)
	}
	return parameters, general.err
}

func (l *Library) parameter(kernel Kernel, index uint32) (Parameter, error) {
	q := &query{call: "clGetKernelArgInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetKernelArgInfo(kernel, index, name, size, value, sizeOut)
	}}
	parameter := Parameter{
		Name:  q.text(parameterName),
		Type:  q.text(parameterTypeName),
		Space: value[AddressSpace](q, parameterAddressSpace),
	}
	parameter.Opaque = value[uint32](q, parameterAccess) != accessNone || parameter.Type == "sampler_t" || parameter.Type == "queue_t"
	return parameter, q.err
}
