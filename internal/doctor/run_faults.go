package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// fault is something that went wrong with one library of a run.
type fault struct {
	kind    faultKind
	library trace.Library // For outdated, the zero value if we cannot tell which library should have the symbol.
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
	faults = slices.DeleteFunc(faults, func(f fault) bool {
		isExcused := r.NoGPU && f.kind != outdated && needs.Identify(f.library.Name).FromDriver // A build machine may have the stub.
		return isExcused && !(f.certain && r.failed())
	})
	slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.kind, b.kind) })
	return faults
}

// usesStem reports whether a process loaded a sound library with the stem of a name, as libcudart.so.12 for libcudart.so.13.
func (r *run) usesStem(process trace.Process, name string) bool {
	stem := needs.Identify(name).Stem
	return slices.ContainsFunc(process.Libraries, func(other trace.Library) bool {
		return other.Outcome == trace.Loaded && needs.Identify(other.Name).Stem == stem && !errors.Is(r.checkFile(other.Path), disk.ErrStub)
	})
}

// lostCUDA reports whether a process found a CUDA library, and then lost it because another file failed to load.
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
			f.evidence = fmt.Sprintf("%s %s %s, which was not found", library.AskedBy, verbOf(library), library.Name)
		} else {
			f.kind, f.summary = damaged, fmt.Sprintf("its %s is unusable", name)
			f.evidence = fmt.Sprintf("%s, by %s: %s", library.Path, library.Source, disk.Reason(problem))
		}
		// The loader gives no message for a file that ends early: the process gets SIGBUS when it touches the missing part.
		isTruncated := library.Outcome != trace.NotMapped && errors.Is(problem, binfile.ErrTruncated)
		stoppedProgram := library.Outcome != trace.Loaded && !rootOf(process, library).Opened && !r.isPreloaded(library)
		f.certain = isTruncated || stoppedProgram || slices.Contains(r.output.unloadable, name)
		if r.matters(f, lostCUDA) {
			faults = append(faults, f)
		}
	}
	return faults
}

func verbOf(library trace.Library) string {
	if library.Opened {
		return "opens"
	}
	return "needs"
}

// matters tells a missing or damaged library from a harmless try.
func (r *run) matters(f fault, lostCUDA bool) bool {
	library := f.library
	if !isCUDA(library.Name) {
		return !library.Opened && lostCUDA || r.failed() && f.certain
	}
	if r.usesStem(f.process, library.Name) {
		// To try one name and then load another is normal. A file that is linked against a name accepts no other.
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
	// A healthy CuPy looks for cuTENSOR, and TensorFlow for TensorRT. Of the add-ons, only cuDNN decides between GPU and CPU.
	isExtra := wanted.IsAddOn() && wanted.Row.Name != component.CuDNN
	return !isExtra || r.framework == nil && !r.usesStem(f.process, cudalib.DriverName(false))
}

// rootOf returns the library whose load brought in another: one that was opened with dlopen, or one that the program links.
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

// unresolved returns the symbols and versions that made a load of a process fail.
func (r *run) unresolved(process trace.Process) []fault {
	var faults []fault
	for _, unresolved := range process.Errors {
		f := r.unresolvedFault(process, unresolved)
		f.certain = slices.Contains(r.output.unresolved, unresolved) ||
			!slices.ContainsFunc(process.Libraries, func(library trace.Library) bool { return library.Outcome == trace.Loaded })
		if f.certain && r.failed() || isCUDA(f.library.Name) || r.lostCUDA(process) {
			faults = append(faults, f)
		}
	}
	return faults
}

func (r *run) unresolvedFault(process trace.Process, unresolved trace.Unresolved) fault {
	f := fault{kind: outdated, process: process, needer: unresolved.NeededBy, evidence: unresolved.String()}
	f.cures = func(file string) bool {
		symbols, err := object.OpenSymbols(file)
		if unresolved.Symbol == "" {
			return err == nil && slices.Contains(symbols.Versions, unresolved.Version)
		}
		return err == nil && symbols.Defines(object.Import{Name: unresolved.Symbol, Version: unresolved.Version})
	}
	wanted := cmp.Or(unresolved.Symbol, "the version "+unresolved.Version)
	if holder, isLookup := r.searchedByDlsym(process, unresolved); isLookup {
		f.library, f.needer, f.summary = holder, holder.AskedBy, fmt.Sprintf("its %s lacks %s", r.paths.Base(holder.Name), wanted)
		f.evidence = fmt.Sprintf("%s, by %s, does not define %s", holder.Path, holder.Source, wanted)
		return f
	}
	f.library = r.providerOf(f, unresolved)
	if f.library.Name == "" {
		f.summary = "no library has " + wanted
		return f
	}
	f.summary = fmt.Sprintf("its %s lacks %s", r.paths.Base(f.library.Name), wanted)
	f.evidence += fmt.Sprintf(": it got %s, by %s", f.library.Path, f.library.Source)
	return f
}

// searchedByDlsym returns the library in which a dlsym found nothing. The loader words that like an undefined
// symbol of the library's own, but the library does not import the symbol.
func (r *run) searchedByDlsym(process trace.Process, unresolved trace.Unresolved) (trace.Library, bool) {
	at := slices.IndexFunc(process.Libraries, func(library trace.Library) bool {
		return library.Path == unresolved.NeededBy && library.Outcome == trace.Loaded
	})
	if at < 0 || unresolved.Symbol == "" {
		return trace.Library{}, false
	}
	symbols, err := object.OpenSymbols(unresolved.NeededBy)
	isLookup := err == nil && !slices.ContainsFunc(symbols.Imports, func(wanted object.Import) bool { return wanted.Name == unresolved.Symbol })
	return process.Libraries[at], isLookup
}

// providerOf returns the library that should have had a symbol, or the zero value.
func (r *run) providerOf(f fault, unresolved trace.Unresolved) trace.Library {
	symbol := strings.ToLower(strings.TrimLeft(unresolved.Symbol, "_"))
	tests := []func(trace.Library) bool{
		func(library trace.Library) bool { // NVIDIA names a library's version of symbols after its soname.
			name := r.paths.Base(library.Name)
			return library.Path == unresolved.Provider || name == unresolved.Provider || name == unresolved.Version
		},
		func(library trace.Library) bool { // Another copy of it has the symbol.
			f.library = library
			isSuspect := isCUDA(library.Name) || library.Source == search.LibraryPath || r.isPreloaded(library)
			return isSuspect && r.copyFor(f) != ""
		},
		func(library trace.Library) bool { // ncclMemFree is NCCL's, and cudaMallocAsync is cudart's.
			stem := needs.Identify(library.Name).Stem
			if stem == cudalib.Runtime {
				stem = "cuda"
			} else if isDriver(library.Name) {
				return len(unresolved.Symbol) > 2 && strings.HasPrefix(unresolved.Symbol, "cu") && unicode.IsUpper(rune(unresolved.Symbol[2]))
			}
			return isCUDA(library.Name) && strings.HasPrefix(symbol, stem)
		},
	}
	for _, passes := range tests {
		for _, library := range f.process.Libraries {
			if library.Outcome != trace.NotMapped && library.Path != unresolved.NeededBy && passes(library) {
				return library
			}
		}
	}
	return trace.Library{}
}

// mixedReleases returns the CUDA libraries of which a process has two releases. After a failure it also returns
// those that LD_LIBRARY_PATH put in the place of the program's own.
func (r *run) mixedReleases(process trace.Process) []fault {
	var faults []fault
	var earlier []trace.Library
	for _, library := range process.Libraries {
		if library.Outcome != trace.Loaded || needs.Identify(library.Name).Row == nil {
			continue
		}
		if f, found := r.rivalOf(process, library, earlier); found {
			faults = append(faults, f)
		}
		earlier = append(earlier, library)
	}
	return faults
}

func (r *run) rivalOf(process trace.Process, library trace.Library, earlier []trace.Library) (fault, bool) {
	mixture := func(intruder trace.Library, wanted, evidence string) (fault, bool) {
		return fault{
			kind: mixed, library: intruder, process: process, needer: intruder.AskedBy, evidence: evidence,
			summary: fmt.Sprintf("it mixes two releases of %s", needs.Identify(library.Name).Row.Name),
			cures:   func(file string) bool { return r.isSameRelease(file, wanted) },
		}, true
	}
	id := needs.Identify(library.Name)
	for _, other := range earlier {
		otherID := needs.Identify(other.Name)
		// A library of several parts, such as cuDNN, works only if all are of one release.
		sibling := r.paths.Join(r.paths.Dir(other.Path), r.paths.Base(library.Name))
		both := fmt.Sprintf("it loaded both %s and %s", other.Path, library.Path)
		switch {
		case otherID.Row != id.Row:
		case otherID.Stem == id.Stem && !r.isSameRelease(other.Path, library.Path):
			if other.Source == search.LibraryPath || r.isPreloaded(other) {
				return mixture(other, library.Path, both)
			}
			return mixture(library, other.Path, both)
		case otherID.Stem != id.Stem && r.checkFile(sibling) == nil && !r.isSameRelease(sibling, library.Path):
			return mixture(library, sibling, both)
		}
	}
	if r.failed() && library.Source == search.LibraryPath {
		for _, own := range r.loaderCopies(r.machine, library) {
			if own.Source == search.RunPath && r.checkFile(own.Path) == nil && !r.isSameRelease(own.Path, library.Path) {
				f, _ := mixture(library, own.Path, fmt.Sprintf("%s, by LD_LIBRARY_PATH, hides %s", library.Path, own.Path))
				f.summary = "LD_LIBRARY_PATH hides its own " + library.Name
				return f, true
			}
		}
	}
	return fault{}, false
}

func (e *exam) isSameRelease(a, b string) bool {
	return host.SamePath(e.machine, a, b) || inspect.SameLibrary(a, b)
}

// statusDLLNotFound is the exit status of a Windows program that lacks a DLL: STATUS_DLL_NOT_FOUND in ntstatus.h.
const statusDLLNotFound = 0xC0000135

// faultsInOutput returns the faults that only the output or the exit status shows. A function that is bound
// at its first call fails long after the trace has called the load a success, and some runs leave no trace.
func (r *run) faultsInOutput(traced []fault) []fault {
	var faults []fault
	for _, unresolved := range r.output.unresolved {
		if slices.ContainsFunc(r.processes, func(process trace.Process) bool { return slices.Contains(process.Errors, unresolved) }) {
			continue
		}
		var process trace.Process
		for _, candidate := range r.processes {
			hasNeeder := slices.ContainsFunc(candidate.Libraries, func(library trace.Library) bool { return library.Path == unresolved.NeededBy })
			if hasNeeder || candidate.Program == unresolved.NeededBy {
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
