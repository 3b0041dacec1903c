package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// hardware returns the real driver and GPUs, if the driver started, together with the assumed ones.
func (e *exam) hardware() compat.Hardware {
	if !e.report.Started {
		return e.assumed
	}
	return compat.Hardware{Driver: e.report.Version, GPUs: slices.Concat(e.report.GPUs, e.assumed.GPUs)}
}

func (e *exam) checkToolkitDriver() Finding {
	toolkit := e.found.Chosen.Version
	supported := e.hardware().Driver
	if !supported.Known() {
		return skipped("no --driver is given")
	}
	if !toolkit.Known() {
		return skipped("the toolkit's version is unknown")
	}
	switch compat.FitDriver(toolkit, supported) {
	case compat.DriverTooOld:
		f := failure("CUDA %s cannot run on this driver, which supports CUDA %s", toolkit, supported)
		return e.withAnotherToolkit(f.because(e.neededDriver(toolkit.Major)))
	case compat.DriverCubinsOnly:
		f := warning("programs run only with cubins: a driver for CUDA %s rejects the PTX of CUDA %s", supported, toolkit)
		return e.withAnotherToolkit(f.because("cuda-env flags arch prints the options that make cubins"))
	default:
		return ok("the driver fully supports CUDA %s", toolkit)
	}
}

// neededDriver names the oldest driver that runs a CUDA major.
func (e *exam) neededDriver(major int) string {
	if oldest := compat.DriverForMajor(major, e.paths.Windows); oldest != "" {
		return fmt.Sprintf("CUDA %d needs driver %s or newer", major, oldest)
	}
	return fmt.Sprintf("it needs a driver for which nvidia-smi shows CUDA %d", major)
}

// withAnotherToolkit sets the fix to a toolkit that suits the hardware better than the chosen one, or else to a newer driver.
func (e *exam) withAnotherToolkit(f Finding) Finding {
	fix := e.fix(resolve.Need{Instead: e.found.Chosen})
	if fix.Kind != resolve.Impossible {
		return e.withToolkit(f, fix)
	}
	hardware := e.hardware()
	_, err := compat.BestRelease(compat.Releases(), compat.Hardware{GPUs: hardware.GPUs})
	if err == nil && hardware.Driver.Known() {
		// A CUDA release for these GPUs exists, so only the old driver rules it out.
		return f.fixedBy(e.updateDriver())
	}
	return f.fixedBy(commented(e.browse(advice.ArchivePage), "for a release that supports %s", describeGPUs(hardware.GPUs)))
}

func (e *exam) checkToolkitGPU() Finding {
	in, hardware := e.found.Chosen, e.hardware()
	if len(hardware.GPUs) == 0 {
		return skipped("no --gpu is given")
	}
	compiler := e.prober.Toolkit(in)
	// Judge by the GPU that the toolkit suits least. A higher GPUFit is a worse one.
	gpu := slices.MaxFunc(hardware.GPUs, func(a, b compat.GPU) int {
		return int(compiler.FitGPU(a.Capability).Fit) - int(compiler.FitGPU(b.Capability).Fit)
	})
	switch target := compiler.FitGPU(gpu.Capability); target.Fit {
	case compat.GPUNative:
		if len(e.assumed.GPUs) > 0 {
			return ok("CUDA %s supports %s", in.Version, describeGPUs(hardware.GPUs))
		}
		return ok("CUDA %s supports every GPU here", in.Version)
	case compat.GPUUnknown:
		return skipped("unknown: this release is newer than our tables, and has no NVRTC to list its GPUs")
	case compat.GPUDropped:
		f := failure("CUDA %s no longer supports %s", in.Version, gpu)
		if target.Capability.Major > 0 {
			f = f.because("its oldest compute capability is " + target.Capability.String())
		}
		if last := gpu.Capability.LastRelease(); last.Known() {
			f = f.because("the last release for this GPU is CUDA " + last.String())
		}
		return e.withAnotherToolkit(f)
	default:
		f := warning("%s is too new for CUDA %s", gpu, in.Version).because("it runs only what is compiled for " + target.Capability.String())
		if target.Fit == compat.GPUOnlyPTX {
			f.Evidence[0] += ", as PTX"
			if compat.FitDriver(in.Version, hardware.Driver) == compat.DriverCubinsOnly {
				f.Status = Failure
			}
		}
		if first := gpu.Capability.FirstRelease(); first.Known() {
			f = f.because("the first release for this GPU is CUDA " + first.String())
		}
		return e.withAnotherToolkit(f)
	}
}

func (e *exam) checkKernel() Finding {
	in := e.found.Chosen
	if !in.Has(component.NVRTC) {
		return skipped("it needs NVRTC").because("to add it: " + e.add(in, component.NVRTC))
	}
	if !in.Complete() { // With --for-file, a toolkit needs no headers.
		return skipped("the toolkit cannot compile")
	}
	if e.childErr != nil {
		return e.unexplained(failure("compiling or running a kernel %v", e.childErr))
	}
	f := failure("a kernel does not compile, or does not run correctly")
	fix := ""
	for i, proof := range e.report.Proofs {
		if proof.Problem == "" {
			continue
		}
		problem := strings.TrimSpace(fmt.Sprintf("GPU %d: %s", i, proof.Problem))
		f = f.because(strings.Split(problem, "\n")...)
		switch {
		case !proof.Compiled:
			fix = e.reinstall(component.Headers, component.CRT, component.NVRTC)
		case proof.Code == driver.ErrDeviceUnavailable || proof.Code == driver.ErrOutOfMemory:
			fix = e.askDriver(listGPUProcesses)
		case proof.Code == driver.ErrJITCompilerNotFound:
			fix = e.installDriver()
		}
	}
	switch {
	case len(f.Evidence) == 0:
		return ok("NVRTC compiled a kernel, and it gave the right result on each GPU")
	case fix == "":
		return e.unexplained(f)
	}
	return f.fixedBy(fix)
}
