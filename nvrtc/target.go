package nvrtc

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
	"github.com/cudaenv/cudaenv/toolkit"
)

func (c *Compiler) architectureFor(device *driver.Device) (string, error) {
	properties, err := device.Properties()
	if err != nil {
		return "", err
	}
	driverVersion, err := device.Driver().Version()
	if err != nil {
		return "", err
	}
	return chooseArchitecture(c.version, c.capabilities, driverVersion, properties.Capability)
}

// chooseArchitecture follows three rules. A driver takes cubins of its own major version or an older one, and
// PTX of its own version or an older one. A cubin runs on its major capability, from its minor one up.
// PTX runs on any capability from its own up.
func chooseArchitecture(version toolkit.Version, known []driver.Capability, driverVersion toolkit.Version, gpu driver.Capability) (string, error) {
	refuse := func(format string, args ...any) (string, error) {
		return "", fmt.Errorf("nvrtc: %w: %s", ErrNoTarget, fmt.Sprintf(format, args...))
	}
	above := slices.IndexFunc(known, func(c driver.Capability) bool { return number(c) > number(gpu) })
	if above >= 0 {
		known = known[:above]
	}
	if len(known) == 0 {
		advice := "an older toolkit"
		if a, ok := gpuarch.Lookup(gpu.Major, gpu.Minor); ok && a.Last != 0 {
			advice = fmt.Sprintf("CUDA %v or older", a.Last.Version())
		}
		return refuse("NVRTC %v does not compile for compute capability %v: use %s", version, gpu, advice)
	}
	best := known[len(known)-1]
	takesPTX := version.Compare(driverVersion) <= 0
	makesCubins := version.Compare(toolkit.Version{Major: 11, Minor: 1}) >= 0
	switch {
	case makesCubins && version.Major <= driverVersion.Major && (best == gpu || !takesPTX && best.Major == gpu.Major):
		return fmt.Sprintf("sm_%d", number(best)), nil
	case takesPTX:
		return fmt.Sprintf("compute_%d", number(best)), nil
	default:
		return refuse("NVRTC %v is newer than the driver, which supports CUDA %v: update the driver, or use a toolkit of that version", version, driverVersion)
	}
}

// number gives 90 for 9.0.
func number(c driver.Capability) int { return 10*c.Major + c.Minor }
