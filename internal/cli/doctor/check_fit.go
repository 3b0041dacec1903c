package doctor

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cli/gpufit"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
	"github.com/cudaenv/cudaenv/internal/discover"
)

func (e *exam) checkToolkitDriver() Finding {
	toolkit, supported := e.found.Chosen.Version, e.report.Version
	if !toolkit.Known() {
		return skipped("the toolkit's version is unknown")
	}
	switch gpufit.FitDriver(toolkit, supported) {
	case gpufit.DriverTooOld:
		f := failure("CUDA %s cannot run on this driver, which supports CUDA %s", toolkit, supported)
		return e.withAnotherToolkit(f.because(e.neededDriver(toolkit.Major)))
	case gpufit.DriverCubinsOnly:
		f := warning("it works, but only with cubins: a driver for CUDA %s refuses the PTX of %s", supported, toolkit)
		return e.withAnotherToolkit(f.because("cuda-env flags arch gives the options that make cubins"))
	default:
		return ok("the driver runs all that CUDA %s makes", toolkit)
	}
}

// neededDriver gives the floor from which minor-version compatibility runs a whole major.
func (e *exam) neededDriver(major int) string {
	floors, known := map[int][2]string{11: {"450.80.02", "452.39"}, 12: {"525.60.13", "528.33"}, 13: {"580", "580"}}[major]
	if !known {
		return fmt.Sprintf("it needs a driver for which nvidia-smi shows CUDA %d", major)
	}
	if e.paths.Windows {
		floors[0] = floors[1]
	}
	return fmt.Sprintf("CUDA %d needs driver %s or newer", major, floors[0])
}

// withAnotherToolkit gives as the fix an installed toolkit that does better, or else how to get one.
func (e *exam) withAnotherToolkit(f Finding) Finding {
	var lesser *discover.Installation
	for _, other := range e.found.Candidates[1:] {
		switch {
		case !other.Complete() || e.prober.Check(other.Installation, e.report, gpufit.GPUOnlyPTX) != nil:
		case gpufit.FitDriver(other.Version, e.report.Version) == gpufit.DriverFine &&
			e.prober.Check(other.Installation, e.report, gpufit.GPUUnknown) == nil:
			return e.switchTo(f, other.Installation, "would do")
		case lesser == nil:
			lesser = other.Installation
		}
	}
	if lesser != nil && f.Status == Failure {
		return e.switchTo(f, lesser, "would do, though with a warning")
	}
	return f.fixedBy(e.getSuitable())
}

// getSuitable returns the command that gets the newest release that suits the driver and every GPU, or a newer
// driver if that is what stands in the way.
func (e *exam) getSuitable() string {
	wanted, chosen := e.report.Version, e.found.Chosen
	for _, gpu := range e.report.GPUs {
		architecture, inTables := gpuarch.Lookup(gpu.Capability.Major, gpu.Capability.Minor)
		switch last := architecture.Last.Version(); {
		case !inTables && e.prober.FitGPU(chosen, gpu.Capability).Fit == gpufit.GPUDropped:
			return e.browse(discover.ArchivePage) + "  # for a release that has compute capability " + gpu.Capability.String()
		case architecture.First.Version().Compare(e.report.Version) > 0:
			return e.installDriver()
		case last.Known() && last.Compare(wanted) < 0:
			wanted = last
		}
	}
	if wanted == (version.Version{Major: 12, Minor: 7}) { // Drivers report it, but no such toolkit exists.
		wanted.Minor = 6
	}
	if wanted == chosen.Version {
		return e.installDriver()
	}
	return e.installRelease(wanted)
}

func (e *exam) checkToolkitGPU() Finding {
	in := e.found.Chosen
	var worst gpufit.Target
	var gpu gpufit.GPU
	for i, each := range e.report.GPUs {
		if target := e.prober.FitGPU(in, each.Capability); i == 0 || target.Fit > worst.Fit {
			worst, gpu = target, each
		}
	}
	architecture, inTables := gpuarch.Lookup(gpu.Capability.Major, gpu.Capability.Minor)
	switch worst.Fit {
	case gpufit.GPUNative:
		return ok("it compiles for each GPU")
	case gpufit.GPUUnknown:
		return skipped("unknown: this release is not in our tables, and has no NVRTC that lists its GPUs")
	case gpufit.GPUDropped:
		f := failure("CUDA %s has dropped %s", in.Version, gpu).because("it starts at compute capability " + worst.Capability.String())
		if last := architecture.Last.Version(); last.Known() {
			f = f.because("the last release for this GPU is CUDA " + last.String())
		}
		return e.withAnotherToolkit(f)
	default:
		f := warning("%s is too new for CUDA %s", gpu, in.Version).because("it runs only what is compiled for " + worst.Capability.String())
		if worst.Fit == gpufit.GPUOnlyPTX {
			f.Evidence[0] += ", as PTX"
			if gpufit.FitDriver(in.Version, e.report.Version) == gpufit.DriverCubinsOnly {
				f.Status = Failure
			}
		}
		if inTables {
			f = f.because("the first release for this GPU is CUDA " + architecture.First.Version().String())
		}
		return e.withAnotherToolkit(f)
	}
}

func (e *exam) checkKernel() Finding {
	in := e.found.Chosen
	if !in.Has(component.NVRTC) {
		return skipped("the proof needs NVRTC: %s", in.InstallCommand(component.NVRTC))
	}
	if e.childErr != nil {
		return failure("compiling or running a kernel %v", e.childErr).fixedBy(e.restart())
	}
	f := failure("a kernel does not compile, or does not run right")
	f.Fix = "nvidia-smi -q  # look for errors, and for the compute mode"
	for i, proof := range e.report.Proofs {
		if proof.Problem == "" {
			continue
		}
		f = f.because(strings.Split(strings.TrimSpace(fmt.Sprintf("GPU %d: %s", i, proof.Problem)), "\n")...)
		switch {
		case !proof.Compiled:
			f.Fix = in.InstallCommand(component.Headers, component.CRT, component.NVRTC)
		case proof.Code == driver.ErrDeviceUnavailable || proof.Code == driver.ErrOutOfMemory:
			f.Fix = listHolders
		case proof.Code == driver.ErrJITCompilerNotFound:
			f.Fix = e.installDriver()
		}
	}
	if len(f.Evidence) > 0 {
		return f
	}
	return ok("NVRTC compiled one, and it gave the right result on each GPU")
}
