package cu

import (
	"structs"
	"unsafe"
)

// Flags of cuMemHostAlloc.
const (
	MemHostAllocPortable  = 1
	MemHostAllocDeviceMap = 2
)

// ArrayDescriptor is a CUDA_ARRAY_DESCRIPTOR.
type ArrayDescriptor struct {
	_                   structs.HostLayout
	Width, Height       uintptr
	Format, NumChannels uint32
}

// MemGetInfo calls cuMemGetInfo_v2.
func (a *API) MemGetInfo() (free, total uint64, err error) {
	f := a.bind("cuMemGetInfo_v2")
	err = f.check(f.Call2(uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total))))
	return free, total, err
}

// MemAlloc calls cuMemAlloc_v2.
func (a *API) MemAlloc(size int) (Handle, error) {
	return getOf[Handle](a.bind("cuMemAlloc_v2"), uintptr(size))
}

// MemAllocPitch calls cuMemAllocPitch_v2.
func (a *API) MemAllocPitch(width, height, accessSize int) (address Handle, pitch int, err error) {
	f := a.bind("cuMemAllocPitch_v2")
	err = f.check(f.Call5(uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&pitch)), uintptr(width), uintptr(height), uintptr(accessSize)))
	return address, pitch, err
}

// MemGetAddressRange calls cuMemGetAddressRange_v2.
func (a *API) MemGetAddressRange(address Handle) (base Handle, size int, err error) {
	f := a.bind("cuMemGetAddressRange_v2")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&base)), uintptr(unsafe.Pointer(&size)), uintptr(address)))
	return base, size, err
}

// MemFree calls cuMemFree_v2.
func (a *API) MemFree(address Handle) error {
	return apply(a.bind("cuMemFree_v2"), address)
}

// MemHostAlloc calls cuMemHostAlloc.
func (a *API) MemHostAlloc(size int, flags uint32) (host Handle, err error) {
	f := a.bind("cuMemHostAlloc")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&host)), uintptr(size), uintptr(flags)))
	return host, err
}

// MemHostGetDevicePointer calls cuMemHostGetDevicePointer_v2.
func (a *API) MemHostGetDevicePointer(host Handle) (address Handle, err error) {
	f := a.bind("cuMemHostGetDevicePointer_v2")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&address)), uintptr(host), 0))
	return address, err
}

// MemFreeHost calls cuMemFreeHost.
func (a *API) MemFreeHost(host Handle) error {
	return apply(a.bind("cuMemFreeHost"), host)
}

// MemsetD8Async calls cuMemsetD8Async.
func (a *API) MemsetD8Async(address Handle, value uint8, count int, stream Handle) error {
	f := a.bind("cuMemsetD8Async")
	return f.check(f.Call4(uintptr(address), uintptr(value), uintptr(count), uintptr(stream)))
}

// MemsetD16Async calls cuMemsetD16Async.
func (a *API) MemsetD16Async(address Handle, value uint16, count int, stream Handle) error {
	f := a.bind("cuMemsetD16Async")
	return f.check(f.Call4(uintptr(address), uintptr(value), uintptr(count), uintptr(stream)))
}

// MemsetD32Async calls cuMemsetD32Async.
func (a *API) MemsetD32Async(address Handle, value uint32, count int, stream Handle) error {
	f := a.bind("cuMemsetD32Async")
	return f.check(f.Call4(uintptr(address), uintptr(value), uintptr(count), uintptr(stream)))
}

// ArrayCreate calls cuArrayCreate_v2.
func (a *API) ArrayCreate(descriptor *ArrayDescriptor) (array Handle, err error) {
	f := a.bind("cuArrayCreate_v2")
	err = f.check(f.Call2(uintptr(unsafe.Pointer(&array)), uintptr(unsafe.Pointer(descriptor))))
	return array, err
}

// ArrayGetDescriptor calls cuArrayGetDescriptor_v2.
func (a *API) ArrayGetDescriptor(array Handle) (ArrayDescriptor, error) {
	return getOf[ArrayDescriptor](a.bind("cuArrayGetDescriptor_v2"), uintptr(array))
}

// ArrayDestroy calls cuArrayDestroy.
func (a *API) ArrayDestroy(array Handle) error {
	return apply(a.bind("cuArrayDestroy"), array)
}
