package cu

import (
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// DeviceGetCount calls cuDeviceGetCount.
func (a *API) DeviceGetCount() (int32, error) {
	return get[int32](a.bind("cuDeviceGetCount"))
}

// DeviceGet calls cuDeviceGet.
func (a *API) DeviceGet(ordinal int32) (Device, error) {
	return getOf[Device](a.bind("cuDeviceGet"), uintptr(ordinal))
}

// DeviceGetName calls cuDeviceGetName.
func (a *API) DeviceGetName(device Device) (name string, err error) {
	var text [256]byte
	f := a.bind("cuDeviceGetName")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&text)), uintptr(len(text)), uintptr(device)))
	return ccall.BufferString(text[:]), err
}

// DeviceGetPCIBusID calls cuDeviceGetPCIBusId.
func (a *API) DeviceGetPCIBusID(device Device) (id string, err error) {
	var text [32]byte
	f := a.bind("cuDeviceGetPCIBusId")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&text)), uintptr(len(text)), uintptr(device)))
	return ccall.BufferString(text[:]), err
}

// DeviceGetUUIDv2 calls cuDeviceGetUuid_v2, which tells MIG instances apart and came with CUDA 11.4.
func (a *API) DeviceGetUUIDv2(device Device) ([16]byte, error) {
	return getOf[[16]byte](a.bind("cuDeviceGetUuid_v2"), uintptr(device))
}

// DeviceGetUUID calls cuDeviceGetUuid.
func (a *API) DeviceGetUUID(device Device) ([16]byte, error) {
	return getOf[[16]byte](a.bind("cuDeviceGetUuid"), uintptr(device))
}

// DeviceTotalMem calls cuDeviceTotalMem_v2.
func (a *API) DeviceTotalMem(device Device) (uint64, error) {
	return getOf[uint64](a.bind("cuDeviceTotalMem_v2"), uintptr(device))
}

// DeviceGetAttribute calls cuDeviceGetAttribute.
func (a *API) DeviceGetAttribute(attribute int32, device Device) (value int32, err error) {
	f := a.bind("cuDeviceGetAttribute")
	err = f.check(f.Call3(uintptr(unsafe.Pointer(&value)), uintptr(attribute), uintptr(device)))
	return value, err
}

// DevicePrimaryCtxRetain calls cuDevicePrimaryCtxRetain.
func (a *API) DevicePrimaryCtxRetain(device Device) (Handle, error) {
	defer signals.Preserve()()
	return getOf[Handle](a.bind("cuDevicePrimaryCtxRetain"), uintptr(device))
}

// DevicePrimaryCtxRelease calls cuDevicePrimaryCtxRelease_v2.
func (a *API) DevicePrimaryCtxRelease(device Device) error {
	return apply(a.bind("cuDevicePrimaryCtxRelease_v2"), device)
}

// DevicePrimaryCtxReset calls cuDevicePrimaryCtxReset_v2.
func (a *API) DevicePrimaryCtxReset(device Device) error {
	return apply(a.bind("cuDevicePrimaryCtxReset_v2"), device)
}

// DevicePrimaryCtxSetFlags calls cuDevicePrimaryCtxSetFlags_v2.
func (a *API) DevicePrimaryCtxSetFlags(device Device, flags uint32) error {
	f := a.bind("cuDevicePrimaryCtxSetFlags_v2")
	return f.check(f.Call2(uintptr(device), uintptr(flags)))
}

// DevicePrimaryCtxGetState calls cuDevicePrimaryCtxGetState.
func (a *API) DevicePrimaryCtxGetState(device Device) (flags uint32, active bool, err error) {
	var state int32
	f := a.bind("cuDevicePrimaryCtxGetState")
	err = f.check(f.Call3(uintptr(device), uintptr(unsafe.Pointer(&flags)), uintptr(unsafe.Pointer(&state))))
	return flags, state != 0, err
}
