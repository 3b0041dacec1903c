package doctor

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

//go:embed frameworks/check.py
var frameworkScript string

// runnableFrameworks returns the frameworks that the python check will run.
func (e *exam) runnableFrameworks() []pyenv.Framework {
	if e.NoRun || !e.machine.Live() || e.python.Program == "" {
		return nil
	}
	// A framework may be listed although its package is gone: we recognize JAX by its CUDA plugin, which stays when jax
	// is uninstalled.
	return slices.DeleteFunc(slices.Clone(e.frameworks), func(framework pyenv.Framework) bool {
		return e.python.Package(e.machine, framework.Module()) == ""
	})
}

// runFrameworks runs the frameworks side by side, and returns the runs by the framework's name.
func (e *exam) runFrameworks(onGPU bool) map[string]*run {
	frameworks := e.runnableFrameworks()
	runs := make([]*run, len(frameworks))
	var group sync.WaitGroup
	for i, framework := range frameworks {
		group.Go(func() { runs[i] = e.runFramework(framework, onGPU) })
	}
	group.Wait()
	byName := map[string]*run{}
	for i, r := range runs {
		// A GPU in exclusive mode, or a nearly full one, may have refused this framework only because of the others.
		known := r.output.knownMessage()
		if len(runs) > 1 && r.failed() && known != nil && known.isContention {
			r = e.runFramework(frameworks[i], onGPU)
		}
		byName[frameworks[i].Name] = r
	}
	return byName
}

// runFramework runs frameworkScript in a new temporary directory, so Python imports nothing from the user's working directory.
func (e *exam) runFramework(framework pyenv.Framework, onGPU bool) *run {
	const script = "cuda_env_check.py"
	command := child.Command{
		Program: e.python.Program,
		Args:    []string{"-B", script, framework.Module()}, // With -B, Python writes no byte code into the environment.
		Inputs:  map[string]string{script: frameworkScript},
	}
	if onGPU {
		command.Args = append(command.Args, "gpu")
	}
	if !e.paths.Windows {
		command.Variables = []string{trace.Setting}
		command.OutputVariable = trace.OutputVariable
		command.OutputFile = "trace"
	}
	result, err := e.runChild(command, e.machine.Environ(), e.FrameworkLimit)

	r := &run{
		exam: e, subject: framework.String(), file: e.python.Program, framework: &framework,
		failure: result.Failure, hung: errors.Is(err, child.ErrHung), output: newTranscript(),
	}
	if err != nil {
		r.failure = err.Error()
	}
	output := r.output.stream()
	_, _ = io.WriteString(output, string(result.Output))
	output.flush()
	_ = trace.Read(strings.NewReader(string(result.OutputFile)), r.record) // Reading from memory cannot fail.
	return r
}

// judgeFramework returns the problem that a framework's run shows, or the zero Finding.
func (r *run) judgeFramework(onGPU bool) Finding {
	switch {
	case r.hung:
		return failure("%s did not finish in %v", r.subject, r.FrameworkLimit).
			because("the machine may be overloaded, or the environment may be on a slow network file system").
			fixedBy(fmt.Sprintf("cuda-env doctor --timeout %v", 10*r.FrameworkLimit))
	case !r.failed() && onGPU:
		// The framework gave the right results on the GPU, so any library that it did not find is optional. A damaged
		// library is still worth a warning, because no healthy installation has one.
		faults := slices.DeleteFunc(r.faults(), func(f fault) bool { return f.kind != damaged })
		if len(faults) == 0 {
			return Finding{}
		}
		f := warning("%s passes a short test, but %s", r.subject, faults[0].summary)
		return f.because(r.describeFaults(faults)...).fixedBy(r.fixFaults(faults)...)
	case !r.failed():
		f, _ := r.doubtSuccess()
		return f
	case !onGPU && r.lacksOnlyTheDriver():
		return skipped("%s cannot be imported without a driver", r.subject)
	}
	f := r.explainFailure()
	platforms := r.machine.Getenv("JAX_PLATFORMS")
	excludesGPU := platforms != "" && !containsAny(platforms, "cuda", "gpu")
	if r.framework.Name == pyenv.JAX && onGPU && excludesGPU {
		f.Summary = fmt.Sprintf("JAX_PLATFORMS=%s keeps %s off the GPU", platforms, r.subject)
		return f.fixedBy(r.unset("JAX_PLATFORMS"))
	}
	if hidden := r.hiddenLibraries(*r.framework, r); f.Fix == "" && hidden.isProblem() {
		return f.because(hidden.Evidence...).fixedBy(hidden.Fix)
	}
	if f.Fix == "" {
		f = f.fixedBy(commented(r.word(r.file)+" -m pip check", "lists the packages that conflict"), r.installFramework(*r.framework))
	}
	return f
}

// lacksOnlyTheDriver reports whether an import failed because this machine has no usable driver.
func (r *run) lacksOnlyTheDriver() bool {
	certain := slices.DeleteFunc(r.faults(), func(f fault) bool { return !f.certain })
	if len(certain) == 0 {
		known := r.output.knownMessage()
		return known != nil && known.aboutHardware
	}
	return !slices.ContainsFunc(certain, func(f fault) bool { return !needs.Identify(f.library.Name).FromDriver })
}

// hiddenLibraries warns if LD_LIBRARY_PATH has another release of a library that the framework comes with. A successful
// short run does not show that this is harmless, because a framework opens many libraries only when an operation first
// needs them.
func (e *exam) hiddenLibraries(framework pyenv.Framework, r *run) Finding {
	if e.paths.Windows || !e.machine.Live() || e.machine.Getenv("LD_LIBRARY_PATH") == "" { // On Windows, Python does not search PATH for DLLs.
		return Finding{}
	}
	f := warning("LD_LIBRARY_PATH hides libraries of %s", framework)
	var entries []loaderEntry
	bundled := pyenv.SharedLibraries(framework.Site)
	for _, own := range slices.Sorted(maps.Values(bundled)) {
		name, id := e.paths.Base(own), needs.Identify(own)
		if id.Row == nil || id.FromDriver || len(id.Numbers) == 0 || !component.Fits(id.Name, framework.CUDA.Major) {
			continue
		}
		isOwnCopy := func(library trace.Library) bool { return host.SamePath(e.machine, library.Path, own) }
		loadedOwnCopy := r != nil && slices.ContainsFunc(r.loadedCUDA(), isOwnCopy)
		taken, source := e.survey.LoaderTakes(name)
		if source == "LD_LIBRARY_PATH" && !loadedOwnCopy && e.isOtherRelease(taken, own) {
			f = f.because(taken + " hides " + own)
			entries = append(entries, loaderEntry{file: taken})
		}
	}
	if len(entries) == 0 {
		return Finding{}
	}
	return f.fixedBy(e.dropFromLoaderPath(entries...))
}

// isOtherRelease compares a library with a framework's own copy. Updates within one CUDA release, such as
// 12.9.0 and 12.9.1, are compatible, so they count as the same.
func (e *exam) isOtherRelease(taken, own string) bool {
	first, second := e.survey.Owners(taken), e.survey.Owners(own)
	if !needs.Identify(own).IsAddOn() && len(first) > 0 && len(second) > 0 {
		return !first[0].Version.Agrees(second[0].Version)
	}
	return !e.isSameRelease(taken, own)
}
