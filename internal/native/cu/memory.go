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

// MemsetD8 calls cuMemsetD8_v2.
func (a *API) MemsetD8(address Handle, value uint8, count int) error {
	f := a.bind("cuMemsetD8_v2")
	return f.check(f.Call3(uintptr(address), uintptr(value), uintptr(count)))
}

// MemsetD16 calls cuMemsetD16_v2.
func (a *API) MemsetD16(address Handle, value uint16, count int) error {
	f := a.bind("cuMemsetD16_v2")
	return f.check(f.Call3(uintptr(address), uintptr(value), uintptr(count)))
}

// MemsetD32 calls cuMemsetD32_v2.
func (a *API) MemsetD32(address Handle, value uint32, count int) error {
	f := a.bind("cuMemsetD32_v2")
	return f.check(f.Call3(uintptr(address), uintptr(value), uintptr(count)))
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
