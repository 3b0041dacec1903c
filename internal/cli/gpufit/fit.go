package gpufit

import (
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// The old names of what is now in package compat.
type (
	GPU    = compat.GPU
	Target = compat.Target
)

// The old names of the verdicts.
const (
	DriverFine, DriverCubinsOnly, DriverTooOld                   = compat.DriverFine, compat.DriverCubinsOnly, compat.DriverTooOld
	GPUNative, GPUUnknown, GPUOlderCubin, GPUOnlyPTX, GPUDropped = compat.GPUNative, compat.GPUUnknown, compat.GPUOlderCubin, compat.GPUOnlyPTX, compat.GPUDropped
)

// FitDriver is compat.FitDriver.
var FitDriver = compat.FitDriver

// FitGPU is compat.Toolkit.FitGPU.
func (p *Prober) FitGPU(in *discover.Installation, gpu compat.Capability) Target {
	return p.Toolkit(in).FitGPU(gpu)
}

// Check is compat.Toolkit.Check.
func (p *Prober) Check(in *discover.Installation, report Report, worst compat.GPUFit) error {
	return p.Toolkit(in).Check(report.Hardware(), worst)
}
