package compute

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
)

// Handle is a back end's own value for an object, for use beside other libraries. The object keeps owning it.
type Handle uintptr

// Vendor is a maker of devices. One that has no constant here has the name that its driver reports.
type Vendor string

// The vendors whose names are recognized, however a driver spells them.
const (
	NVIDIA Vendor = "NVIDIA"
	AMD    Vendor = "AMD"
	Intel  Vendor = "Intel"
)

// DeviceType is a kind of device.
type DeviceType string

// The kinds of device.
const (
	GPU         DeviceType = "gpu"
	CPU         DeviceType = "cpu"
	Accelerator DeviceType = "accelerator" // Any other OpenCL device, such as an FPGA.
)

// Platform is the CUDA driver, or one OpenCL driver.
type Platform struct {
	Backend Backend
	Name    string
	Vendor  Vendor
	Version string // In the driver's words, such as "CUDA 13.0" or "OpenCL 3.0 CUDA 13.0.97".
	Handle  Handle // The cl_platform_id. CUDA has none, and gives 0.
	Devices []DeviceInfo
}

// DeviceInfo describes a device.
type DeviceInfo struct {
	Backend      Backend
	Platform     string // The name of its platform.
	Name         string
	Vendor       Vendor
	Type         DeviceType
	Memory       uint64            // In bytes.
	ComputeUnits int               // On an NVIDIA GPU, its multiprocessors (SMs).
	Capability   driver.Capability // An NVIDIA GPU's compute capability; else zero.
	Cores        int               // An NVIDIA GPU's CUDA cores; 0 for other devices and for an unknown architecture.
	Handle       Handle            // The ordinal of the CUDA device, or the cl_device_id.

	platform   Handle
	integrated bool // It shares the host's memory.
	noCompiler bool
}

// String gives the name, with the back end, the platform and the type.
func (d DeviceInfo) String() string {
	return fmt.Sprintf("%s (%s, %s, %s)", d.Name, d.Backend, d.Platform, d.Type)
}

// Platforms lists the platforms of the given back ends, or of all if none is given. A back end, platform or
// device that is missing or broken does not hide the others, and is explained in problems.
//
// The first call loads the drivers, which stay loaded.
func Platforms(backends ...Backend) (platforms []Platform, problems []*BackendError) {
	if len(backends) == 0 {
		backends = []Backend{CUDA, OpenCL}
	}
	for i, backend := range backends {
		if slices.Contains(backends[:i], backend) {
			continue
		}
		found, failures := backend.platforms()
		platforms = append(platforms, found...)
		for _, err := range failures {
			problems = append(problems, &BackendError{Backend: backend, Err: err})
		}
	}
	return platforms, problems
}

// vendorOf recognises the names that drivers give. PoCL gives a processor's CPUID string.
func vendorOf(name string) Vendor {
	lower := strings.ToLower(name)
	firstWord := lower
	if end := strings.IndexAny(lower, " (,"); end >= 0 {
		firstWord = lower[:end]
	}
	switch {
	case firstWord == "nvidia":
		return NVIDIA
	case firstWord == "amd", firstWord == "authenticamd", strings.HasPrefix(lower, "advanced micro devices"):
		return AMD
	case firstWord == "intel", firstWord == "genuineintel":
		return Intel
	}
	return Vendor(name)
}

func (d *DeviceInfo) setCapability(major, minor int) {
	d.Capability = driver.Capability{Major: major, Minor: minor}
	d.Cores, _ = driver.Properties{Capability: d.Capability, Multiprocessors: d.ComputeUnits}.Cores() // 0 if unknown.
}
