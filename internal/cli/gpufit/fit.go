package gpufit

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// DriverFit is how a toolkit stands to a driver.
type DriverFit uint8

// The three verdicts.
const (
	DriverFine       DriverFit = iota
	DriverCubinsOnly           // The toolkit is of a later minor release, whose PTX the driver refuses.
	DriverTooOld
)

// FitDriver judges a toolkit by the newest CUDA that a driver supports.
func FitDriver(toolkit, supported version.Version) DriverFit {
	switch {
	case toolkit.Major > supported.Major:
		return DriverTooOld
	case toolkit.Compare(supported) > 0:
		return DriverCubinsOnly
	}
	return DriverFine
}

// GPUFit is how a toolkit stands to a GPU.
type GPUFit uint8

// The verdicts, from best to worst.
const (
	GPUNative     GPUFit = iota
	GPUUnknown           // Neither the toolkit's files nor our tables can tell.
	GPUOlderCubin        // The GPU is too new, but runs the cubins of an earlier one of its generation.
	GPUOnlyPTX           // The GPU is too new, and its driver must compile PTX.
	GPUDropped
)

// Target is what a toolkit can compile for one GPU.
type Target struct {
	Fit        GPUFit
	Capability driver.Capability // The best that the toolkit knows and the GPU runs.
}

// newestInTables is the last release that package gpuarch describes.
var newestInTables = version.Version{Major: 13, Minor: 4}

// Capabilities returns what a toolkit compiles for, in rising order: by its NVRTC, else by our tables, else none.
func (p *Prober) Capabilities(in *discover.Installation) []driver.Capability {
	listed := p.askNVRTC(in)
	if len(listed) > 0 || !in.Version.Exact() || in.Version.Compare(newestInTables) > 0 {
		return listed
	}
	return gpuarch.Capabilities[driver.Capability](in.Version)
}

// FitGPU judges a toolkit by a GPU.
func (p *Prober) FitGPU(in *discover.Installation, gpu driver.Capability) Target {
	known := p.Capabilities(in)
	if len(known) == 0 {
		return Target{GPUUnknown, gpu}
	}
	for _, best := range slices.Backward(known) {
		switch {
		case best == gpu:
			return Target{GPUNative, best}
		case best.Major == gpu.Major && best.Minor < gpu.Minor:
			return Target{GPUOlderCubin, best}
		case best.Major < gpu.Major:
			return Target{GPUOnlyPTX, best}
		}
	}
	return Target{GPUDropped, known[0]}
}

// Check says why a toolkit does not suit a driver that started, and each of its GPUs at least as well as worst.
func (p *Prober) Check(in *discover.Installation, report Report, worst GPUFit) error {
	driverFit := FitDriver(in.Version, report.Version)
	if driverFit == DriverTooOld {
		return fmt.Errorf("the driver supports only CUDA %s", report.Version)
	}
	for _, gpu := range report.GPUs {
		switch fit := p.FitGPU(in, gpu.Capability).Fit; {
		case fit == GPUDropped:
			return fmt.Errorf("it has dropped %s", gpu)
		case fit > worst, fit == GPUOnlyPTX && driverFit == DriverCubinsOnly:
			return fmt.Errorf("%s is too new for it", gpu)
		}
	}
	return nil
}
