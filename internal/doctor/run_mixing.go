package doctor

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// mixedReleases returns a fault for each CUDA library of which a process loaded two releases. If the run failed, it
// also returns one for each library that came from LD_LIBRARY_PATH although the program's RUNPATH has another release.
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
