package compat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
)

// Hardware is the driver and GPUs that code must run on, real or assumed. Either may be left unknown.
type Hardware struct {
	Driver version.Version
	GPUs   []GPU
}

// Toolkit is a compiler: nvcc or NVRTC.
type Toolkit struct {
	Version version.Version
	Listed  []Capability // What the compiler says that it compiles for, in rising order. If empty, our table is used.
}

// Capabilities returns what the toolkit compiles for, in rising order, or none if that is unknown.
func (t Toolkit) Capabilities() []Capability {
	newest := asVersion(releases[len(releases)-1].cuda)
	if len(t.Listed) > 0 || !t.Version.Exact() || t.Version.Compare(newest) > 0 {
		return t.Listed
	}
	return gpuarch.Capabilities[Capability](t.Version)
}

// GPUFit says how well a toolkit supports a GPU.
type GPUFit uint8

// The verdicts, from best to worst.
const (
	GPUNative     GPUFit = iota
	GPUUnknown           // Neither the toolkit nor our table can tell.
	GPUOlderCubin        // The GPU is newer than the toolkit, but runs the cubins of an earlier GPU of its generation.
	GPUOnlyPTX           // The GPU is newer than the toolkit, and the driver must compile PTX for it.
	GPUDropped           // The GPU is too old for the toolkit.
)

// Target is what a toolkit should compile for one GPU.
type Target struct {
	Fit GPUFit
	// Capability is the newest capability that the toolkit compiles for and whose code runs on the GPU. With
	// GPUDropped there is none. It is then the oldest that the toolkit compiles for, or zero if that is unknown.
	Capability Capability
}

// Code returns the target as a cubin if the GPU can run one, and else as PTX.
func (t Target) Code() Code { return Code{Capability: t.Capability, PTX: t.Fit == GPUOnlyPTX} }

// FitGPU finds the best target for a GPU.
func (t Toolkit) FitGPU(gpu Capability) Target {
	known := t.Capabilities()
	if len(known) == 0 {
		if last := gpu.LastRelease(); last.Known() && t.Version.Compare(last) > 0 {
			return Target{Fit: GPUDropped}
		}
		return Target{GPUUnknown, gpu}
	}
	if slices.Contains(known, gpu) {
		return Target{GPUNative, gpu}
	}
	for _, fit := range []GPUFit{GPUOlderCubin, GPUOnlyPTX} {
		for _, capability := range slices.Backward(known) {
			if target := (Target{fit, capability}); target.Code().RunsOn(gpu) {
				return target
			}
		}
	}
	return Target{GPUDropped, known[0]}
}

// Check returns an error if the driver is too old for the toolkit, or if some GPU has a GPUFit that is worse than the
// argument worst. Pass GPUOnlyPTX to accept anything that runs.
//
// The error calls the toolkit "it", as in "it no longer supports compute capability 7.0", so the caller must name the
// toolkit first.
func (t Toolkit) Check(hardware Hardware, worst GPUFit) error {
	driverFit := FitDriver(t.Version, hardware.Driver)
	if driverFit == DriverTooOld {
		return fmt.Errorf("the driver supports only CUDA %s", hardware.Driver)
	}
	for _, gpu := range hardware.GPUs {
		if err := t.checkSuffix(gpu); err != nil {
			return err
		}
		switch fit := t.FitGPU(gpu.Capability).Fit; {
		case fit == GPUDropped:
			advice := "an older toolkit"
			if last := gpu.Capability.LastRelease(); last.Known() {
				advice = "CUDA " + last.String() + " or older"
			}
			return fmt.Errorf("it no longer supports %s: use %s", gpu, advice)
		case fit > worst:
			return fmt.Errorf("%s is too new for it", gpu)
		case fit == GPUOnlyPTX && driverFit == DriverCubinsOnly:
			return fmt.Errorf("%s is too new for it, and the driver (CUDA %s) cannot read its PTX: update the driver", gpu, hardware.Driver)
		}
	}
	return nil
}

// JITCode returns what NVRTC should compile for one GPU and driver. For a GPU that the toolkit does not know, that is
// PTX if the driver reads it, because the driver then optimizes for the real GPU.
func (t Toolkit) JITCode(driver version.Version, gpu Capability) (Code, error) {
	target := t.FitGPU(gpu)
	driverFit := FitDriver(t.Version, driver)
	makesCubins := t.Version.Compare(version.Version{Major: 11, Minor: 1}) >= 0 // nvrtcGetCUBIN came with 11.1.
	switch {
	case target.Fit == GPUDropped:
		return Code{}, fmt.Errorf("NVRTC %s: %w", t.Version, t.Check(Hardware{GPUs: []GPU{{Capability: gpu}}}, GPUOnlyPTX))
	case makesCubins && driverFit != DriverTooOld && target.Capability == gpu,
		makesCubins && driverFit == DriverCubinsOnly && target.Fit == GPUOlderCubin:
		return target.Code(), nil
	case driverFit == DriverFine:
		return Code{Capability: target.Capability, PTX: true}, nil
	}
	return Code{}, fmt.Errorf("NVRTC %s is newer than the driver, which supports CUDA %s: update the driver, or use a toolkit of that version", t.Version, driver)
}

// BestRelease returns the release that suits the hardware best, and the newest among equals. It prefers one that
// knows every GPU, and then one whose PTX the driver reads. If none runs there, the error says why the newest and the oldest fail.
func BestRelease(candidates []version.Version, hardware Hardware) (version.Version, error) {
	if len(candidates) == 0 {
		return version.Unknown(), errors.New("there is no release to choose from")
	}
	check := func(v version.Version) error { return Toolkit{Version: v}.Check(hardware, GPUOnlyPTX) }
	usable := slices.DeleteFunc(slices.Clone(candidates), func(v version.Version) bool { return check(v) != nil })
	if len(usable) == 0 {
		newest, oldest := slices.MaxFunc(candidates, version.Version.Compare), slices.MinFunc(candidates, version.Version.Compare)
		err := fmt.Errorf("CUDA %s does not suit the driver or GPUs: %w", newest, check(newest))
		if check(oldest).Error() != check(newest).Error() {
			err = fmt.Errorf("%w; nor does CUDA %s: %w", err, oldest, check(oldest))
		}
		return version.Unknown(), err
	}
	worstFit := func(v version.Version) GPUFit {
		worst := GPUUnknown // A release that is newer than our table probably knows the GPU.
		for _, gpu := range hardware.GPUs {
			worst = max(worst, Toolkit{Version: v}.FitGPU(gpu.Capability).Fit)
		}
		return worst
	}
	return slices.MinFunc(usable, func(a, b version.Version) int {
		return cmp.Or(cmp.Compare(worstFit(a), worstFit(b)), cmp.Compare(FitDriver(a, hardware.Driver), FitDriver(b, hardware.Driver)), b.Compare(a))
	}), nil
}
