package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// unresolved returns the symbols and versions that made a load of a process fail.
func (r *run) unresolved(process trace.Process) []fault {
	var faults []fault
	for _, unresolved := range process.Errors {
		f := r.unresolvedFault(process, unresolved)
		hasStarted := slices.ContainsFunc(process.Libraries, func(library trace.Library) bool { return library.Outcome == trace.Loaded })
		f.certain = !hasStarted || slices.Contains(r.output.unresolved, unresolved)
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
		f.library, f.needer = holder, holder.AskedBy
		f.summary = fmt.Sprintf("its %s lacks %s", r.paths.Base(holder.Name), wanted)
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

// searchedByDlsym reports whether an error came from a failed dlsym, and returns the library that was searched. The
// message "libx.so: undefined symbol: f" can mean that libx.so needs f, or that dlsym did not find f in libx.so. It is
// the latter if libx.so does not import f.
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
		func(library trace.Library) bool {
			// The error names the library. NVIDIA uses the soname as the symbol version, as in f@libnvJitLink.so.12.
			name := r.paths.Base(library.Name)
			return library.Path == unresolved.Provider || name == unresolved.Provider || name == unresolved.Version
		},
		func(library trace.Library) bool {
			// Another copy of this library on the machine defines the symbol.
			f.library = library
			isSuspect := isCUDA(library.Name) || library.Source == search.LibraryPath || r.isPreloaded(library)
			return isSuspect && r.copyFor(f) != ""
		},
		func(library trace.Library) bool {
			// The symbol's prefix suggests the library: ncclMemFree is NCCL's, and cudaMallocAsync is cudart's.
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
