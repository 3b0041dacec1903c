package nvrtc

import (
	"fmt"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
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

func chooseArchitecture(nvrtc toolkit.Version, known []compat.Capability, driverVersion toolkit.Version, gpu driver.Capability) (string, error) {
	code, err := compat.Toolkit{Version: version.Version(nvrtc), Listed: known}.JITCode(version.Version(driverVersion), compat.Capability(gpu))
	if err != nil {
		return "", fmt.Errorf("nvrtc: %w: %w", ErrNoTarget, err)
	}
	return code.String(), nil
}
