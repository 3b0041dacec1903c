package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// checkPython runs the active Python's frameworks, such as PyTorch. The run decides whether a framework works here. The
// framework's files are read to explain a failure, and to answer two questions that a run cannot: whether it suits the
// hardware of --gpu and --driver, and whether the toolkit can build extensions for it.
func (e *exam) checkPython() Finding {
	if len(e.frameworks) == 0 {
		return e.noFramework()
	}
	driverProblem := e.blockedBy["driver-start"]
	onGPU := !e.NoGPU && driverProblem == ""
	runs := e.runFrameworks(onGPU)
	var findings []Finding
	var names []string
	for _, framework := range e.frameworks {
		r := runs[framework.Name]
		var verdict Finding
		if r != nil {
			verdict = r.judgeFramework(onGPU)
		}
		if r != nil && verdict.Status != Skipped {
			names = append(names, framework.String())
		}
		hardware := e.hardware()
		if r != nil && onGPU && !r.failed() {
			// The framework has just worked on the real GPUs, so compare our tables only with the assumed hardware.
			hardware = e.assumed
		}
		misfit := e.frameworkAndDriver(framework, hardware)
		if !misfit.isProblem() {
			misfit = e.frameworkAndGPUs(framework, hardware)
		}
		if !verdict.isProblem() {
			findings = append(findings, e.hiddenLibraries(framework, r))
		}
		findings = append(findings, misfit, verdict, e.frameworkAndToolkit(framework))
	}
	excused := slices.IndexFunc(findings, func(f Finding) bool { return f.Status == Skipped })
	switch f := worst(findings); {
	case f.isProblem():
		return f
	case e.NoRun:
		return skipped("--no-run")
	case !e.machine.Live():
		return skipped("a snapshot cannot run programs")
	case driverProblem != "":
		return skipped("%s", driverProblem)
	case len(names) == 0 && excused >= 0:
		return findings[excused]
	case len(names) == 0:
		return skipped("the active Python cannot run its frameworks: a package or the interpreter is missing")
	case onGPU:
		return ok("a matrix product and a convolution are right on the GPU with %s", strings.Join(names, ", "))
	}
	return ok("Python imports %s, but the GPU was not tried", strings.Join(names, ", "))
}

func (e *exam) noFramework() Finding {
	torch := e.python.Package(e.machine, "torch")
	if torch == "" || !host.Exists(e.machine, e.paths.Join(torch, "version.py")) {
		return skipped("no CUDA framework in the active Python")
	}
	const summary = "the active PyTorch is not built for CUDA"
	if !e.report.Started {
		return skipped(summary)
	}
	f := warning(summary).because("so it cannot use " + describeGPUs(e.report.GPUs))
	return f.fixedBy(e.installFramework(pyenv.Framework{Name: pyenv.PyTorch}))
}

func (e *exam) frameworkAndDriver(framework pyenv.Framework, hardware compat.Hardware) Finding {
	// Frameworks ship cubins, which run on every driver of their major.
	supported := hardware.Driver
	if compat.FitDriver(framework.CUDA, supported) != compat.DriverTooOld {
		return Finding{}
	}
	return failure("%s was built for CUDA %s, and the driver supports only CUDA %s", framework, framework.CUDA, supported).
		because(e.neededDriver(framework.CUDA.Major)).
		fixedBy(e.installFramework(framework), e.updateDriver())
}

func (e *exam) frameworkAndGPUs(framework pyenv.Framework, hardware compat.Hardware) Finding {
	targets := framework.Targets(e.machine)
	for _, gpu := range hardware.GPUs {
		runs := func(code compat.Code) bool {
			code.ISA = compat.ISAOf(framework.CUDA)
			return code.RunsOn(gpu.Capability) && code.LoadsWith(hardware.Driver)
		}
		var f Finding
		switch {
		case len(targets) > 0 && !slices.ContainsFunc(targets, runs):
			f = failure("%s has no kernels for %s", framework, gpu).because(fmt.Sprintf("it was compiled for %s", targets))
		case compat.Toolkit{Version: framework.CUDA}.FitGPU(gpu.Capability).Fit == compat.GPUDropped:
			f = failure("%s was built for CUDA %s, which no longer supports %s", framework, framework.CUDA, gpu)
		default:
			continue
		}
		return f.fixedBy(e.installFramework(framework))
	}
	return Finding{}
}

// frameworkAndToolkit only warns, because a framework brings its own libraries. The toolkit matters
// once something is compiled for it, such as an extension.
func (e *exam) frameworkAndToolkit(framework pyenv.Framework) Finding {
	if refusing, refuses := e.refusingFramework(); !refuses || refusing != framework {
		return Finding{}
	}
	f := warning("%s was built for CUDA %s, and the chosen toolkit is CUDA %s", framework, framework.CUDA, e.found.Chosen.Version)
	if framework.Name == pyenv.PyTorch {
		f = f.because("PyTorch itself does not need the toolkit, but refuses to build an extension with another major")
	}
	if origin := e.Request.VersionOrigin(); origin != "" {
		f = f.because(origin)
	}
	return f.fixedBy(e.setUpForPython(framework))
}

// refusingFramework returns the active framework that --for-python would use. refuses is true if it was built for
// another CUDA major than the chosen toolkit's, so that it refuses to build extensions with that toolkit.
func (e *exam) refusingFramework() (framework pyenv.Framework, refuses bool) {
	in := e.found.Chosen
	if len(e.frameworks) == 0 || in == nil || !in.Version.Known() {
		return pyenv.Framework{}, false
	}
	return e.frameworks[0], e.frameworks[0].CUDA.Major != in.Version.Major
}

// setUpForPython returns the exports of a toolkit that can compile for a framework, after installing one if there is none.
func (e *exam) setUpForPython(framework pyenv.Framework) string {
	fix := e.fix(resolve.Need{ForPython: true})
	if fix.Kind == resolve.Use {
		return commented(fix.Command(), "CUDA %s, for %s", fix.Release, framework.Name)
	}
	return cmp.Or(e.commandOf(fix), e.installFramework(framework))
}

// installFramework returns a command that opens the framework's installation page, with a comment that says which build
// suits the driver and the GPUs. We cannot give the install command itself, because it depends on the framework's
// release and on the package manager.
func (e *exam) installFramework(framework pyenv.Framework) string {
	page := map[string]string{
		pyenv.PyTorch:    "https://pytorch.org/get-started/locally/",
		pyenv.JAX:        "https://docs.jax.dev/en/latest/installation.html",
		pyenv.CuPy:       "https://docs.cupy.dev/en/stable/install.html",
		pyenv.TensorFlow: "https://www.tensorflow.org/install/source#gpu",
	}[framework.Name]
	// PyTorch has builds for these CUDA releases: see RELEASE.md in pytorch/pytorch. 12.6 comes first, because that
	// build supports the most old GPUs.
	releases := []version.Version{{Major: 12, Minor: 6}, {Major: 12, Minor: 8}, {Major: 13}, {Major: 11, Minor: 8}}
	for _, release := range releases {
		suitsHardware := compat.Toolkit{Version: release}.Check(e.hardware(), compat.GPUOlderCubin) == nil
		if release != framework.CUDA && suitsHardware {
			if framework.Name != pyenv.PyTorch {
				release = version.Version{Major: release.Major, Minor: version.UnknownMinor}
			}
			return commented(e.browse(page), "install its build for CUDA %s", release)
		}
	}
	return commented(e.browse(page), "install a build for this driver and GPU")
}
