package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// fault is something that went wrong with one library of a run.
type fault struct {
	kind faultKind
	// library is the zero value if kind is outdated and we cannot tell which library should have the missing symbol.
	library trace.Library
	process trace.Process
	// certain means that the fault stopped the program, or that the program's own output names it.
	// Otherwise the program may have tried the library and gone on without it.
	certain           bool
	summary, evidence string
	// cures reports whether another copy of the library would not have the fault. If it is nil, any sound copy will do.
	cures  func(file string) bool
	needer string // The file that needs the library.
}

type faultKind uint8

// The kinds of fault, the gravest first.
const (
	damaged  faultKind = iota // The file is truncated, is no library, or is a stub.
	outdated                  // It lacks a symbol or a version that another file needs.
	missing
	mixed // It is of another release than the rest of the process.
)

// faults returns what went wrong with the run's libraries, the gravest first.
func (r *run) faults() []fault {
	var faults []fault
	for _, process := range r.processes {
		faults = slices.Concat(faults, r.unloaded(process), r.unresolved(process), r.mixedReleases(process))
	}
	if r.failed() {
		faults = append(faults, r.faultsInOutput(faults)...)
	}
	// --no-gpu excuses a missing driver. But if a command failed and has no other fault, keep the driver's as the
	// likeliest cause.
	commandFailed := r.failed() && r.framework == nil
	if others := slices.DeleteFunc(slices.Clone(faults), r.isExcused); len(others) > 0 || !commandFailed {
		faults = others
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.kind, b.kind) })
	return faults
}

// isExcused reports whether --no-gpu allows a fault: a machine that only builds may have no driver, or only its stub.
func (r *run) isExcused(f fault) bool {
	lacksDriver := f.kind != outdated && needs.Identify(f.library.Name).FromDriver
	causedFailure := f.certain && r.failed()
	return r.NoGPU && lacksDriver && !causedFailure
}

// usesStem reports whether a process loaded any version of a library, other than a stub. The stem is the name without
// prefix and version, so for the name libcudart.so.13 a loaded libcudart.so.12 counts.
func (r *run) usesStem(process trace.Process, name string) bool {
	stem := needs.Identify(name).Stem
	return slices.ContainsFunc(process.Libraries, func(other trace.Library) bool {
		return other.Outcome == trace.Loaded && needs.Identify(other.Name).Stem == stem && !errors.Is(r.checkFile(other.Path), disk.ErrStub)
	})
}

// lostCUDA reports whether the loader found a CUDA library for a process, but unloaded it again because another file of
// the same load failed. An example is a plug-in that links both cuBLAS and a missing library.
func (r *run) lostCUDA(process trace.Process) bool {
	return slices.ContainsFunc(process.Libraries, func(library trace.Library) bool {
		return library.Outcome == trace.Mapped && isCUDA(library.Name) && !r.usesStem(process, library.Name)
	})
}

// checkFile says why the loader cannot use a file, or that it is a stub.
func (r *run) checkFile(path string) error { return r.files.CheckLoadable(path) }

// unloaded returns the libraries that a process asked for, and that were missing or damaged.
func (r *run) unloaded(process trace.Process) []fault {
	var faults []fault
	lostCUDA := r.lostCUDA(process)
	for _, library := range process.Libraries {
		if library.Outcome == trace.Loaded && !isCUDA(library.Name) {
			continue
		}
		problem := r.checkFile(library.Path)
		isAbsent := library.Path == "" || disk.IsAbsent(problem)
		if problem == nil || isAbsent && library.Outcome != trace.NotMapped {
			continue
		}
		f := fault{library: library, process: process, needer: library.AskedBy}
		name := r.paths.Base(library.Name)
		if isAbsent {
			f.kind, f.summary = missing, name+" was not found"
			if r.pathHandlingOf(process) == pathReplaced {
				f.summary += ", and a launcher replaces LD_LIBRARY_PATH"
			}
			f.evidence = fmt.Sprintf("%s %s %s, which was not found", library.AskedBy, verbOf(library), library.Name)
		} else {
			f.kind, f.summary = damaged, fmt.Sprintf("its %s is unusable", name)
			f.evidence = fmt.Sprintf("%s, by %s: %s", library.Path, library.Source, disk.Reason(problem))
		}
		// The loader gives no message for a file that ends early: the process gets SIGBUS when it touches the missing part.
		isTruncated := library.Outcome != trace.NotMapped && errors.Is(problem, binfile.ErrTruncated)
		stoppedProgram := library.Outcome != trace.Loaded && !rootOf(process, library).Opened && !r.isPreloaded(library)
		f.certain = isTruncated || stoppedProgram || r.complainsOf(library)
		if r.matters(f, lostCUDA) {
			faults = append(faults, f)
		}
	}
	return faults
}

// complainsOf reports whether the output says that a library did not load. A program that
// tries several names for one CUDA library usually reports only the last.
func (r *run) complainsOf(library trace.Library) bool {
	return slices.ContainsFunc(r.output.unloadable, func(name string) bool {
		isAnotherTry := library.Opened && isCUDA(name) && needs.Identify(name).Stem == needs.Identify(library.Name).Stem
		return isAnotherTry || name == r.paths.Base(library.Name)
	})
}

func verbOf(library trace.Library) string {
	if library.Opened {
		return "opens"
	}
	return "needs"
}

// matters reports whether a missing or damaged library is worth reporting. Programs often try for libraries that they can do without.
func (r *run) matters(f fault, lostCUDA bool) bool {
	library := f.library
	if !isCUDA(library.Name) {
		return !library.Opened && lostCUDA || r.failed() && f.certain
	}
	if r.usesStem(f.process, library.Name) {
		// The process loaded another version of the library. Trying several names with dlopen is normal, but a file
		// that is linked against one name accepts no other.
		return r.failed() && (!library.Opened || f.kind == damaged && f.certain)
	}
	if f.kind == damaged || f.certain && r.failed() {
		return true
	}
	// NVIDIA's libraries look for each other, as cuFFT does for NVRTC, and most of them work without.
	asker, wanted := needs.Identify(library.AskedBy), needs.Identify(library.Name)
	if library.Opened && asker.IsCUDA() && asker.Row != wanted.Row && !isDriver(library.Name) {
		return r.failed()
	}
	// Most add-ons are optional: a healthy CuPy looks for cuTENSOR, and TensorFlow for TensorRT. cuDNN is the
	// exception, because without it a framework may fall back to the CPU.
	isExtra := wanted.IsAddOn() && wanted.Row.Name != component.CuDNN
	return !isExtra || r.framework == nil && !r.usesStem(f.process, cudalib.DriverName(false))
}

// rootOf follows AskedBy upwards from a library, and returns the library at which the chain starts: one that was opened
// with dlopen, or one that the program itself links. That may be the given library.
func rootOf(process trace.Process, library trace.Library) trace.Library {
	for range process.Libraries { // The bound guards against a cycle.
		parent := slices.IndexFunc(process.Libraries, func(other trace.Library) bool {
			return other.Path == library.AskedBy && other.Outcome != trace.NotMapped
		})
		if library.Opened || parent < 0 {
			break
		}
		library = process.Libraries[parent]
	}
	return library
}

func (r *run) isPreloaded(library trace.Library) bool {
	return !library.Opened && slices.Contains(search.SplitPreload(r.machine.Getenv("LD_PRELOAD")), library.Name)
}

// statusDLLNotFound is the exit status of a Windows program that lacks a DLL: STATUS_DLL_NOT_FOUND in ntstatus.h.
const statusDLLNotFound = 0xC0000135

// faultsInOutput returns the faults that the output or the exit status shows, and that are not in the trace. There are
// two reasons for those. With lazy binding, a missing function fails at its first call, after the trace has shown a
// successful load. And some runs, such as those on Windows, have no trace.
func (r *run) faultsInOutput(traced []fault) []fault {
	var faults []fault
	for _, unresolved := range r.output.unresolved {
		if slices.ContainsFunc(r.processes, func(process trace.Process) bool { return slices.Contains(process.Errors, unresolved) }) {
			continue
		}
		var process trace.Process
		for _, candidate := range r.processes {
			if hasFile(candidate, unresolved.NeededBy) {
				process = candidate
			}
		}
		f := r.unresolvedFault(process, unresolved)
		f.certain = true
		faults = append(faults, f)
	}
	var absent []trace.Library
	for _, name := range r.output.unloadable {
		// A program may look for a library itself, and never ask the loader.
		if isCUDA(name) && !slices.ContainsFunc(r.processes, func(process trace.Process) bool { return asksFor(process, name) }) {
			absent = append(absent, trace.Library{Name: name, AskedBy: r.file, Opened: true})
		}
	}
	if r.paths.Windows && uint32(r.exitCode) == statusDLLNotFound {
		for _, name := range r.unreachable(r.machine, r.file, trace.Process{}) {
			absent = append(absent, trace.Library{Name: name, AskedBy: r.file})
		}
	}
	for _, library := range absent {
		faults = append(faults, fault{
			kind: missing, library: library, needer: r.file, certain: len(traced) == 0,
			summary: library.Name + " was not found", evidence: fmt.Sprintf("%s %s %s", r.subject, verbOf(library), library.Name),
		})
	}
	return faults
}

// asksFor reports whether a process asked the loader for any library with the stem of a name.
func asksFor(process trace.Process, name string) bool {
	stem := needs.Identify(name).Stem
	return slices.ContainsFunc(process.Libraries, func(library trace.Library) bool { return needs.Identify(library.Name).Stem == stem })
}
