package cu

import (
	"structs"
	"unsafe"
)

// Values of CUmemPool_attribute.
const (
	MemPoolAttrReleaseThreshold   = 4
	MemPoolAttrReservedMemCurrent = 5
	MemPoolAttrUsedMemCurrent     = 7
)

// The CUmemAllocationType and CUmemLocationType of a pool in device memory, the only kind of pool that every driver
// supports.
const (
	MemAllocationTypePinned = 1
	MemLocationTypeDevice   = 1
)

// MemPoolProps is a CUmemPoolProps.
type MemPoolProps struct {
	_            structs.HostLayout
	AllocType    uint32
	_            uint32
	LocationType uint32
	LocationID   Device
	_            [9]uintptr
}

// MemPoolCreate calls cuMemPoolCreate for a pool of a device's memory.
func (a *API) MemPoolCreate(device Device) (pool Handle, err error) {
	props := &MemPoolProps{AllocType: MemAllocationTypePinned, LocationType: MemLocationTypeDevice, LocationID: device}
	f := a.bind("cuMemPoolCreate")
	err = f.check(f.Call2(uintptr(unsafe.Pointer(&pool)), uintptr(unsafe.Pointer(props))))
	return pool, err
}

// MemPoolDestroy calls cuMemPoolDestroy.
func (a *API) MemPoolDestroy(pool Handle) error { return apply(a.bind("cuMemPoolDestroy"), pool) }

// MemPoolSetAttribute calls cuMemPoolSetAttribute for an attribute of 64 bits.
func (a *API) MemPoolSetAttribute(pool Handle, attribute int32, value uint64) error {
	f := a.bind("cuMemPoolSetAttribute")
	return f.check(f.Call3(uintptr(pool), uintptr(attribute), uintptr(unsafe.Pointer(&value))))
}

// MemPoolGetAttribute calls cuMemPoolGetAttribute for an attribute of 64 bits.
func (a *API) MemPoolGetAttribute(pool Handle, attribute int32) (value uint64, err error) {
	f := a.bind("cuMemPoolGetAttribute")
	err = f.check(f.Call3(uintptr(pool), uintptr(attribute), uintptr(unsafe.Pointer(&value))))
	return value, err
}

// MemPoolTrimTo calls cuMemPoolTrimTo.
func (a *API) MemPoolTrimTo(pool Handle, keep uint64) error {
	f := a.bind("cuMemPoolTrimTo")
	return f.check(f.Call2(uintptr(pool), uintptr(keep)))
}

// MemAllocFromPoolAsync calls cuMemAllocFromPoolAsync. It stores the result in *address and does not
// return it, because a local variable that C writes to would be allocated on Go's heap.
func (r *Route) MemAllocFromPoolAsync(address *Handle, size int, pool, stream Handle) error {
	return r.invoke(r.api.allocAsync, uintptr(unsafe.Pointer(address)), uintptr(size), uintptr(pool), uintptr(stream))
}

// MemFreeAsync calls cuMemFreeAsync.
func (r *Route) MemFreeAsync(address, stream Handle) error {
	return r.invoke(r.api.freeAsync, uintptr(address), uintptr(stream), 0, 0)
}

// MemFreeOnDefaultStream calls cuMemFreeAsync in the current context.
func (a *API) MemFreeOnDefaultStream(address Handle) error {
	return a.freeAsync.check(a.freeAsync.Call2(uintptr(address), 0))
}
