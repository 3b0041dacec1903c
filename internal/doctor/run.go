package doctor

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// run is one execution of the user's command or of a Python framework: its exit status, its output and the loader's
// trace. The files run_*.go derive the cause of a failure from it, and then the fix.
type run struct {
	*exam
	subject   string           // How findings name it: "./app", or "PyTorch 2.6.0".
	argv      []string         // Nil for a framework.
	file      string           // The program that was started.
	framework *pyenv.Framework // Nil for a command.

	failure   string // Such as "exit status 1". Empty if it succeeded.
	exitCode  int
	hung      bool // A framework reached Options.FrameworkLimit.
	output    *transcript
	traced    bool            // The loader wrote a trace.
	processes []trace.Process // The processes that used CUDA or failed to load something.
	// kinds has a hash of the libraries and errors of each kept process. A build may start one program a thousand
	// times.
	kinds map[string]bool
}

func (r *run) failed() bool { return r.failure != "" }

// maxProcesses bounds the memory for a command that starts very many different programs.
const maxProcesses = 32

// record keeps a process, unless it has no bearing on the verdict or did the same as an earlier one.
func (r *run) record(process trace.Process) {
	r.traced = true
	notable := slices.DeleteFunc(slices.Clone(process.Libraries), func(library trace.Library) bool {
		failedToLoad := library.Outcome == trace.Mapped || library.Outcome == trace.NotMapped && !library.Opened
		return !isCUDA(library.Name) && !failedToLoad
	})
	// The loader may look up a function only at its first call (lazy binding). If that fails, the trace shows a
	// successful load, and only the program's output has the error.
	isNamedInOutput := slices.ContainsFunc(r.output.unresolved, func(unresolved trace.Unresolved) bool {
		return hasFile(process, unresolved.NeededBy)
	})
	if len(notable) == 0 && len(process.Errors) == 0 && !isNamedInOutput {
		return
	}
	kind := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, notable, process.Errors)))
	if r.kinds[kind] {
		return
	}
	if len(r.processes) == maxProcesses { // Make room only for a process that failed to load something.
		flawless := slices.IndexFunc(r.processes, loadedAll)
		if flawless < 0 || loadedAll(process) {
			return
		}
		r.processes = slices.Delete(r.processes, flawless, flawless+1)
	}
	if r.kinds == nil {
		r.kinds = map[string]bool{}
	}
	r.kinds[kind] = true
	r.processes = append(r.processes, process)
}

// hasFile reports whether a path, as the loader writes it, is a process's program or one of its libraries.
func hasFile(process trace.Process, path string) bool {
	return process.Program == path || slices.ContainsFunc(process.Libraries, func(library trace.Library) bool { return library.Path == path })
}

func loadedAll(process trace.Process) bool {
	return !slices.ContainsFunc(process.Libraries, func(library trace.Library) bool { return library.Outcome != trace.Loaded })
}

// isCUDA reports whether a library is a toolkit's, an add-on's or the driver itself. The driver's private
// libraries do not count: it tries several that an ordinary installation lacks.
func isCUDA(name string) bool { return needs.Identify(name).Row != nil || isDriver(name) }

func isDriver(name string) bool {
	stem := needs.Identify(name).Stem
	return stem == cudalib.Driver || stem == "nvcuda"
}

// explainFailure returns the cause of a run that failed. It takes the first of these that exists: a fault that is
// certain, one of knownMessages in the output, a fault that the program may have survived (such as an optional library
// that it did not find), and a failed check of the driver.
func (r *run) explainFailure() Finding {
	faults := r.faults()
	certain := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !f.certain })
	f := failure("%s fails (%s)", r.subject, r.failure)
	known := r.output.knownMessage()
	driverCheck, driverFails := r.failureOfLoadedDriver()
	switch {
	case len(certain) > 0:
		faults = slices.Concat(certain, slices.DeleteFunc(faults, func(f fault) bool { return f.certain }))
		f.Summary += ": " + faults[0].summary
		f = f.fixedBy(r.fixFaults(certain)...)
	case known != nil:
		f.Summary += ": " + known.cause
		f = f.fixedBy(r.fixMessage(known, faults)...)
	case len(faults) > 0:
		f.Summary += ", perhaps because " + faults[0].summary
		f = f.fixedBy(r.fixFaults(faults)...)
	case driverFails:
		f.Summary += ", perhaps because " + driverCheck.Summary
		f = f.fixedBy(driverCheck.alternatives...)
	default:
		f.Summary += ", and doctor cannot tell why"
		if r.traced {
			f = f.because("no CUDA library was missing, damaged or of a second release")
		}
	}
	// The text report shows only maxEvidence lines. Put the explanation after the program's first line, so that it is
	// shown.
	lines := r.output.errorLines()
	first := min(1, len(lines))
	f.Evidence = slices.Concat(lines[:first], r.describeFaults(faults), f.Evidence, lines[first:])
	return f
}

// failureOfLoadedDriver returns the first check of the driver that failed, if the run loaded the driver.
// Many programs exit without printing the error that cuInit gave them.
func (r *run) failureOfLoadedDriver() (Finding, bool) {
	if !slices.ContainsFunc(r.loadedCUDA(), func(library trace.Library) bool { return isDriver(library.Name) }) {
		return Finding{}, false
	}
	for _, id := range driverChecks {
		if found := r.results[id]; found.Status == Failure {
			return found, true
		}
	}
	return Finding{}, false
}

// doubtSuccess returns a warning if a run that succeeded has probably not used the GPU, or has mixed two releases.
func (r *run) doubtSuccess() (Finding, bool) {
	faults, known := r.faults(), r.output.knownMessage()
	switch {
	case len(faults) > 0 && faults[0].kind != mixed:
		return warning("%s succeeds, but has probably fallen back to the CPU: %s", r.subject, faults[0].summary).
			because(r.describeFaults(faults)...).fixedBy(r.fixFaults(faults)...), true
	case known != nil && (!known.aboutHardware || !r.NoGPU):
		return warning("%s succeeds, but reports that %s", r.subject, known.cause).
			because(r.output.errorLines()[0]).fixedBy(r.fixMessage(known, faults)...), true
	case len(faults) > 0:
		return warning("%s succeeds, but %s", r.subject, faults[0].summary).
			because(r.describeFaults(faults)...).fixedBy(r.fixFaults(faults)...), true
	}
	return Finding{}, false
}

// describeFaults returns the lines of evidence for some faults.
func (r *run) describeFaults(faults []fault) []string {
	var lines []string
	for _, f := range faults {
		lines = append(lines, f.evidence)
		if launcher := r.describeLauncher(f.process); launcher != "" {
			lines = append(lines, launcher)
		}
	}
	return disk.Unique(lines)
}

// loadedCUDA returns the CUDA libraries that the run loaded.
func (r *run) loadedCUDA() []trace.Library {
	var loaded []trace.Library
	for _, process := range r.processes {
		for _, library := range process.Libraries {
			if library.Outcome == trace.Loaded && isCUDA(library.Name) {
				loaded = append(loaded, library)
			}
		}
	}
	return loaded
}

// fileOf returns the absolute path for a trace.Library.AskedBy, or "" if it is unknown. The trace gives a program by
// its argv[0], which may be a bare name such as "python".
func (r *run) fileOf(asker string) string {
	if strings.ContainsAny(asker, `/\`) {
		return ldso.Absolute(asker)
	}
	if len(r.argv) > 0 && asker == r.argv[0] {
		return r.file
	}
	match, _ := r.onPath().First(asker)
	return match.File
}
