package opencl

import (
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

// functions mirrors the C API: the method Finish is clFinish, parameter for parameter, with uint for
// size_t and int for intptr_t. The header test checks every method.
type functions struct {
	getPlatformIDs          *ccall.Func
	getPlatformInfo         *ccall.Func
	getDeviceIDs            *ccall.Func
	getDeviceInfo           *ccall.Func
	createContext           *ccall.Func
	releaseContext          *ccall.Func
	createCommandQueue      *ccall.Func
	releaseCommandQueue     *ccall.Func
	finish                  *ccall.Func
	createBuffer            *ccall.Func
	releaseMemObject        *ccall.Func
	enqueueReadBuffer       *ccall.Func
	enqueueWriteBuffer      *ccall.Func
	enqueueCopyBuffer       *ccall.Func
	enqueueFillBuffer       *ccall.Func
	enqueueMapBuffer        *ccall.Func
	enqueueUnmapMemObject   *ccall.Func
	createProgramWithSource *ccall.Func
	createProgramWithBinary *ccall.Func
	getProgramInfo          *ccall.Func
	buildProgram            *ccall.Func
	getProgramBuildInfo     *ccall.Func
	releaseProgram          *ccall.Func
	createKernel            *ccall.Func
	getKernelInfo           *ccall.Func
	getKernelArgInfo        *ccall.Func
	getKernelWorkGroupInfo  *ccall.Func
	setKernelArg            *ccall.Func
	releaseKernel           *ccall.Func
	enqueueNDRangeKernel    *ccall.Func
	waitForEvents           *ccall.Func
	getEventProfilingInfo   *ccall.Func
	releaseEvent            *ccall.Func
}

// bind looks every function up at once, so that no call can fail because its symbol is missing.
func bind(library ccall.Library) (*functions, error) {
	var missing error
	find := func(name string) *ccall.Func {
		function := ccall.Bind(library, name)
		if missing == nil {
			_, missing = function.Address()
		}
		return function
	}
	bound := &functions{
		getPlatformIDs:          find("clGetPlatformIDs"),
		getPlatformInfo:         find("clGetPlatformInfo"),
		getDeviceIDs:            find("clGetDeviceIDs"),
		getDeviceInfo:           find("clGetDeviceInfo"),
		createContext:           find("clCreateContext"),
		releaseContext:          find("clReleaseContext"),
		createCommandQueue:      find("clCreateCommandQueue"),
		releaseCommandQueue:     find("clReleaseCommandQueue"),
		finish:                  find("clFinish"),
		createBuffer:            find("clCreateBuffer"),
		releaseMemObject:        find("clReleaseMemObject"),
		enqueueReadBuffer:       find("clEnqueueReadBuffer"),
		enqueueWriteBuffer:      find("clEnqueueWriteBuffer"),
		enqueueCopyBuffer:       find("clEnqueueCopyBuffer"),
		enqueueFillBuffer:       find("clEnqueueFillBuffer"),
		enqueueMapBuffer:        find("clEnqueueMapBuffer"),
		enqueueUnmapMemObject:   find("clEnqueueUnmapMemObject"),
		createProgramWithSource: find("clCreateProgramWithSource"),
		createProgramWithBinary: find("clCreateProgramWithBinary"),
		getProgramInfo:          find("clGetProgramInfo"),
		buildProgram:            find("clBuildProgram"),
		getProgramBuildInfo:     find("clGetProgramBuildInfo"),
		releaseProgram:          find("clReleaseProgram"),
		createKernel:            find("clCreateKernel"),
		getKernelInfo:           find("clGetKernelInfo"),
		getKernelArgInfo:        find("clGetKernelArgInfo"),
		getKernelWorkGroupInfo:  find("clGetKernelWorkGroupInfo"),
		setKernelArg:            find("clSetKernelArg"),
		releaseKernel:           find("clReleaseKernel"),
		enqueueNDRangeKernel:    find("clEnqueueNDRangeKernel"),
		waitForEvents:           find("clWaitForEvents"),
		getEventProfilingInfo:   find("clGetEventProfilingInfo"),
		releaseEvent:            find("clReleaseEvent"),
	}
	return bound, missing
}

// word returns the result of a C call without its error. Only a missing symbol causes one, and bind has ruled that out.
func word(result uintptr, _ error) uintptr { return result }

func (f *functions) GetPlatformIDs(capacity uint32, platforms *Platform, count *uint32) Status {
	return Status(word(f.getPlatformIDs.Call3(uintptr(capacity), uintptr(unsafe.Pointer(platforms)),
		uintptr(unsafe.Pointer(count)))))
}

func (f *functions) GetPlatformInfo(platform Platform, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getPlatformInfo.Call5(uintptr(platform), uintptr(name), uintptr(size), uintptr(value),
		uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) GetDeviceIDs(platform Platform, types DeviceType, capacity uint32, devices *Device, count *uint32) Status {
	return Status(word(f.getDeviceIDs.Call5(uintptr(platform), uintptr(types), uintptr(capacity),
		uintptr(unsafe.Pointer(devices)), uintptr(unsafe.Pointer(count)))))
}

func (f *functions) GetDeviceInfo(device Device, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getDeviceInfo.Call5(uintptr(device), uintptr(name), uintptr(size), uintptr(value),
		uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) CreateContext(properties *int, count uint32, devices *Device, notify callback, userData unsafe.Pointer, status *Status) Context {
	return Context(word(f.createContext.Call6(uintptr(unsafe.Pointer(properties)), uintptr(count),
		uintptr(unsafe.Pointer(devices)), uintptr(notify), uintptr(userData), uintptr(unsafe.Pointer(status)))))
}

func (f *functions) ReleaseContext(context Context) Status {
	return Status(word(f.releaseContext.Call1(uintptr(context))))
}

func (f *functions) CreateCommandQueue(context Context, device Device, properties uint64, status *Status) Queue {
	return Queue(word(f.createCommandQueue.Call4(uintptr(context), uintptr(device), uintptr(properties),
		uintptr(unsafe.Pointer(status)))))
}

func (f *functions) ReleaseCommandQueue(queue Queue) Status {
	return Status(word(f.releaseCommandQueue.Call1(uintptr(queue))))
}

func (f *functions) Finish(queue Queue) Status {
	return Status(word(f.finish.Call1(uintptr(queue))))
}

func (f *functions) CreateBuffer(context Context, flags MemoryFlags, size uint, host unsafe.Pointer, status *Status) Memory {
	return Memory(word(f.createBuffer.Call5(uintptr(context), uintptr(flags), uintptr(size), uintptr(host),
		uintptr(unsafe.Pointer(status)))))
}

func (f *functions) ReleaseMemObject(memory Memory) Status {
	return Status(word(f.releaseMemObject.Call1(uintptr(memory))))
}

func (f *functions) EnqueueReadBuffer(queue Queue, memory Memory, block uint32, offset, size uint, host unsafe.Pointer, waitCount uint32, waitList, event *Event) Status {
	return Status(word(f.enqueueReadBuffer.Call9(uintptr(queue), uintptr(memory), uintptr(block), uintptr(offset),
		uintptr(size), uintptr(host), uintptr(waitCount), uintptr(unsafe.Pointer(waitList)),
		uintptr(unsafe.Pointer(event)))))
}

func (f *functions) EnqueueWriteBuffer(queue Queue, memory Memory, block uint32, offset, size uint, host unsafe.Pointer, waitCount uint32, waitList, event *Event) Status {
	return Status(word(f.enqueueWriteBuffer.Call9(uintptr(queue), uintptr(memory), uintptr(block), uintptr(offset),
		uintptr(size), uintptr(host), uintptr(waitCount), uintptr(unsafe.Pointer(waitList)),
		uintptr(unsafe.Pointer(event)))))
}

func (f *functions) EnqueueCopyBuffer(queue Queue, src, dst Memory, srcOffset, dstOffset, size uint, waitCount uint32, waitList, event *Event) Status {
	return Status(word(f.enqueueCopyBuffer.Call9(uintptr(queue), uintptr(src), uintptr(dst), uintptr(srcOffset),
		uintptr(dstOffset), uintptr(size), uintptr(waitCount), uintptr(unsafe.Pointer(waitList)),
		uintptr(unsafe.Pointer(event)))))
}

func (f *functions) EnqueueFillBuffer(queue Queue, memory Memory, pattern unsafe.Pointer, patternSize, offset, size uint, waitCount uint32, waitList, event *Event) Status {
	return Status(word(f.enqueueFillBuffer.Call9(uintptr(queue), uintptr(memory), uintptr(pattern), uintptr(patternSize),
		uintptr(offset), uintptr(size), uintptr(waitCount), uintptr(unsafe.Pointer(waitList)),
		uintptr(unsafe.Pointer(event)))))
}

func (f *functions) EnqueueMapBuffer(queue Queue, memory Memory, block uint32, flags uint64, offset, size uint, waitCount uint32, waitList, event *Event, status *Status) unsafe.Pointer {
	return ccall.Pointer(word(f.enqueueMapBuffer.Call10(uintptr(queue), uintptr(memory), uintptr(block), uintptr(flags),
		uintptr(offset), uintptr(size), uintptr(waitCount), uintptr(unsafe.Pointer(waitList)),
		uintptr(unsafe.Pointer(event)), uintptr(unsafe.Pointer(status)))))
}

func (f *functions) EnqueueUnmapMemObject(queue Queue, memory Memory, host unsafe.Pointer, waitCount uint32, waitList, event *Event) Status {
	return Status(word(f.enqueueUnmapMemObject.Call6(uintptr(queue), uintptr(memory), uintptr(host), uintptr(waitCount),
		uintptr(unsafe.Pointer(waitList)), uintptr(unsafe.Pointer(event)))))
}

func (f *functions) CreateProgramWithSource(context Context, count uint32, texts **byte, lengths *uint, status *Status) Program {
	return Program(word(f.createProgramWithSource.Call5(uintptr(context), uintptr(count), uintptr(unsafe.Pointer(texts)),
		uintptr(unsafe.Pointer(lengths)), uintptr(unsafe.Pointer(status)))))
}

func (f *functions) CreateProgramWithBinary(context Context, count uint32, devices *Device, lengths *uint, binaries **unsignedChar, statuses, status *Status) Program {
	return Program(word(f.createProgramWithBinary.Call7(uintptr(context), uintptr(count), uintptr(unsafe.Pointer(devices)),
		uintptr(unsafe.Pointer(lengths)), uintptr(unsafe.Pointer(binaries)), uintptr(unsafe.Pointer(statuses)), uintptr(unsafe.Pointer(status)))))
}

func (f *functions) GetProgramInfo(program Program, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getProgramInfo.Call5(uintptr(program), uintptr(name), uintptr(size), uintptr(value),
		uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) BuildProgram(program Program, count uint32, devices *Device, options *byte, notify callback, userData unsafe.Pointer) Status {
	return Status(word(f.buildProgram.Call6(uintptr(program), uintptr(count), uintptr(unsafe.Pointer(devices)),
		uintptr(unsafe.Pointer(options)), uintptr(notify), uintptr(userData))))
}

func (f *functions) GetProgramBuildInfo(program Program, device Device, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getProgramBuildInfo.Call6(uintptr(program), uintptr(device), uintptr(name), uintptr(size),
		uintptr(value), uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) ReleaseProgram(program Program) Status {
	return Status(word(f.releaseProgram.Call1(uintptr(program))))
}

func (f *functions) CreateKernel(program Program, name *byte, status *Status) Kernel {
	return Kernel(word(f.createKernel.Call3(uintptr(program), uintptr(unsafe.Pointer(name)),
		uintptr(unsafe.Pointer(status)))))
}

func (f *functions) GetKernelInfo(kernel Kernel, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getKernelInfo.Call5(uintptr(kernel), uintptr(name), uintptr(size), uintptr(value),
		uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) GetKernelArgInfo(kernel Kernel, index, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getKernelArgInfo.Call6(uintptr(kernel), uintptr(index), uintptr(name), uintptr(size),
		uintptr(value), uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) GetKernelWorkGroupInfo(kernel Kernel, device Device, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getKernelWorkGroupInfo.Call6(uintptr(kernel), uintptr(device), uintptr(name), uintptr(size),
		uintptr(value), uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) SetKernelArg(kernel Kernel, index uint32, size uint, value unsafe.Pointer) Status {
	return Status(word(f.setKernelArg.Call4(uintptr(kernel), uintptr(index), uintptr(size), uintptr(value))))
}

func (f *functions) ReleaseKernel(kernel Kernel) Status {
	return Status(word(f.releaseKernel.Call1(uintptr(kernel))))
}

func (f *functions) EnqueueNDRangeKernel(queue Queue, kernel Kernel, dimensions uint32, offset, global, local *uint, waitCount uint32, waitList, event *Event) Status {
	return Status(word(f.enqueueNDRangeKernel.Call9(uintptr(queue), uintptr(kernel), uintptr(dimensions),
		uintptr(unsafe.Pointer(offset)), uintptr(unsafe.Pointer(global)), uintptr(unsafe.Pointer(local)),
		uintptr(waitCount), uintptr(unsafe.Pointer(waitList)), uintptr(unsafe.Pointer(event)))))
}

func (f *functions) WaitForEvents(count uint32, events *Event) Status {
	return Status(word(f.waitForEvents.Call2(uintptr(count), uintptr(unsafe.Pointer(events)))))
}

func (f *functions) GetEventProfilingInfo(event Event, name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
	return Status(word(f.getEventProfilingInfo.Call5(uintptr(event), uintptr(name), uintptr(size), uintptr(value),
		uintptr(unsafe.Pointer(sizeOut)))))
}

func (f *functions) ReleaseEvent(event Event) Status {
	return Status(word(f.releaseEvent.Call1(uintptr(event))))
}
