package opencl

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/signals"
)

// PlatformInfo describes a platform.
type PlatformInfo struct {
	Name, Vendor, Version string
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	Name, Vendor, Version string
	DriverVersion         string
	Type                  DeviceType
	ComputeUnits          int
	Memory, MaxAllocation uint64
	MaxItemSizes          [3]uint // Of a work-group, in each dimension.
	Available             bool
	HasCompiler           bool
	SharesHostMemory      bool
	// The compute capability, which NVIDIA's driver alone gives.
	CapabilityMajor, CapabilityMinor int
}

// Platforms lists the platforms. Having none is an error that says how to get one.
func (l *Library) Platforms() ([]Platform, error) {
	defer signals.PreserveAllButFPE()()
	platforms, err := handles("clGetPlatformIDs", platformNotFound, l.c.GetPlatformIDs)
	if err != nil || len(platforms) > 0 {
		return platforms, err
	}
	advice := "install the OpenCL driver of the device (for the CPU on Debian and Ubuntu: pocl-opencl-icd), " +
		"and see that a file in /etc/OpenCL/vendors, or in $OCL_ICD_VENDORS if that is set, names it"
	if runtime.GOOS == "windows" {
		advice = "install the GPU's driver"
	}
	return nil, fmt.Errorf("%s finds no platform: %s", l.file, advice)
}

// PlatformInfo describes a platform. With an error it still gives what it has learned.
func (l *Library) PlatformInfo(platform Platform) (PlatformInfo, error) {
	q := &query{call: "clGetPlatformInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetPlatformInfo(platform, name, size, value, sizeOut)
	}}
	info := PlatformInfo{Name: q.text(platformName), Vendor: q.text(platformVendor), Version: q.text(platformVersion)}
	return info, q.err
}

// Devices lists a platform's devices, which may be none.
func (l *Library) Devices(platform Platform) ([]Device, error) {
	defer signals.PreserveAllButFPE()()
	return handles("clGetDeviceIDs", deviceNotFound, func(capacity uint32, devices *Device, count *uint32) Status {
		return l.c.GetDeviceIDs(platform, deviceTypeAll, capacity, devices, count)
	})
}

// DeviceInfo describes a device. With an error it still gives what it has learned.
func (l *Library) DeviceInfo(device Device) (DeviceInfo, error) {
	q := &query{call: "clGetDeviceInfo", ask: func(name uint32, size uint, value unsafe.Pointer, sizeOut *uint) Status {
		return l.c.GetDeviceInfo(device, name, size, value, sizeOut)
	}}
	info := DeviceInfo{
		Name:          q.text(deviceName),
		Vendor:        q.text(deviceVendor),
		Version:       q.text(deviceVersion),
		Type:          value[DeviceType](q, deviceType),
		ComputeUnits:  int(value[uint32](q, deviceComputeUnits)),
		Memory:        value[uint64](q, deviceMemory),
		MaxAllocation: value[uint64](q, deviceMaxAllocation),
		Available:     q.flag(deviceAvailable),
		HasCompiler:   q.flag(deviceCompilerAvailable),
	}
	copy(info.MaxItemSizes[:], list[uint](q, deviceMaxItemSizes))
	if slices.Contains(strings.Fields(q.text(deviceExtensions)), "cl_nv_device_attribute_query") {
		info.CapabilityMajor = int(value[uint32](q, deviceCapabilityMajor))
		info.CapabilityMinor = int(value[uint32](q, deviceCapabilityMinor))
	}
	err := q.err
	info.SharesHostMemory = q.flag(deviceUnifiedMemory) // Deprecated by OpenCL 2.0, so it may fail.
	q.err = nil
	info.DriverVersion = q.text(driverVersion) // Only the kernel cache needs it.
	return info, err
}

// Supported reports whether the version text of a platform or device names OpenCL 1.2 or later.
// Callers must check this first: the ICD loader forwards each call without checking that the driver has the function, so
// calling an OpenCL 1.2 function on an older driver crashes.
func Supported(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "OpenCL %d.%d", &major, &minor)
	return err == nil && (major > 1 || major == 1 && minor >= 2)
}
