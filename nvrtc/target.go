package nvrtc

import (
	"cmp"
	"fmt"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/toolkit"
)

func (c *Compiler) architectureFor(device *driver.Device) (string, error) {
	major, majorErr := device.Attribute(driver.AttrComputeCapabilityMajor)
	minor, minorErr := device.Attribute(driver.AttrComputeCapabilityMinor)
	driverVersion, versionErr := device.Driver().Version()
	if err := cmp.Or(majorErr, minorErr, versionErr); err != nil {
		return "", err
	}
	return chooseArchitecture(c.version, c.capabilities, driverVersion, driver.Capability{Major: major, Minor: minor})
}

func chooseArchitecture(nvrtc toolkit.Version, known []compat.Capability, driverVersion toolkit.Version, gpu driver.Capability) (string, error) {
	code, err := compat.Toolkit{Version: version.Version(nvrtc), Listed: known}.JITCode(version.Version(driverVersion), compat.Capability(gpu))
	if err != nil {
		return "", fmt.Errorf("nvrtc: %w: %w", ErrNoTarget, err)
	}
	return code.String(), nil
}
