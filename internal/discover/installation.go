package discover

import (
	"maps"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Installation is one CUDA toolkit whose files have been verified. Every path in it is absolute and exists.
//
// An Installation is immutable, and safe to share between goroutines. Each step of a search that adds to
// one, such as requiring an add-on, returns a changed copy. Callers must not write to its fields either.
type Installation struct {
	Root    string // With every link resolved.
	Version version.Version
	Layout  layout.Name
	Traits  layout.Traits
	Source  string // The place in which the search first met it, such as "CUDA_HOME" or "PATH".

	// IncludePaths and LibraryPaths end with the directories of the required add-ons.
	IncludePaths []string
	LibraryPaths []string // On Windows, the directories of the DLLs.
	BinPaths     []string
	StubPaths    []string // For the linker only: stubs, or on Windows the import libraries.
	ToolPaths    []string // BinPaths, and the directories of the programs that only nvcc runs, such as cicc.
	NVCC         string
	Libdevice    string
	// Libraries has the file of each component's main library, and of NVRTC's builtins. The keys are stems, such as "cublas".
	Libraries map[string]string

	// Components are in the order of component.Names. Tools, static libraries and add-ons
	// outside the toolkit are listed only if the query required them.
	Components []component.Name
	Required   []component.Name // The components that the query required.
	AddOns     []AddOn          // The copy that was chosen for each required add-on.
	Damaged    []component.Name // The components that have a faulty file. Each has a warning of the kind Damaged.
	Warnings   []Warning

	Machine host.Machine

	dirs layout.Dirs // The directories in which its layout keeps files.
	read *disk.Disk  // The cache of what the search read. Use a clone, so that this stays unchanged.

	hasBrokenNVCC bool // Its nvcc exists, but lacks a file that it needs, such as cicc. The field NVCC is then "".

	// These are copies of the query's GPUs, InLibrary and LockedCompilers. Lookups and advice need them later.
	gpus            []compat.GPU
	inLibrary       bool
	lockedCompilers []string
}

// clone returns a copy whose slices can be appended to, and whose map can be written, without affecting in.
func (in *Installation) clone() *Installation {
	c := *in
	c.IncludePaths = slices.Clip(in.IncludePaths)
	c.LibraryPaths = slices.Clip(in.LibraryPaths)
	c.BinPaths = slices.Clip(in.BinPaths)
	c.StubPaths = slices.Clip(in.StubPaths)
	c.AddOns = slices.Clip(in.AddOns)
	c.Warnings = slices.Clip(in.Warnings)
	c.Libraries = maps.Clone(in.Libraries)
	return &c
}

// Has reports whether a component is among Components. For a name with a version, such as "cudnn=9.10", it is true
// only if the query required that add-on, and the chosen copy has that version.
func (in *Installation) Has(c component.Name) bool {
	if !slices.Contains(in.Components, c.Plain()) {
		return false
	}
	if c.Version() == "" {
		return true
	}
	addOn, required := in.requiredAddOn(c.Row())
	return required && c.Accepts(addOn.Version)
}

// Lacks returns those of the components that are not among Components.
func (in *Installation) Lacks(components ...component.Name) []component.Name {
	return slices.DeleteFunc(slices.Clone(components), in.Has)
}

// Missing returns the components that must be added before the installation can compile a kernel.
func (in *Installation) Missing() []component.Name {
	needed := []component.Name{component.Headers, component.CRT}
	if !in.Version.Known() || in.Version.Major >= 11 { // Earlier toolkits do not include CUB.
		needed = append(needed, component.CCCL)
	}
	if !in.Has(component.NVCC) {
		needed = append(needed, component.NVRTC)
	}
	return in.Lacks(needed...)
}

// Complete reports whether the installation can compile a kernel, with nvcc or with NVRTC.
func (in *Installation) Complete() bool { return len(in.Missing()) == 0 }

// Is reports whether two results, perhaps of different searches, are the same installation.
func (in *Installation) Is(other *Installation) bool {
	return other != nil && in.Version == other.Version && host.Paths(in.Machine).Equal(in.Root, other.Root)
}

// String gives "CUDA 12.9 at /usr/local/cuda-12.9".
func (in *Installation) String() string {
	if !in.Version.Known() {
		return "CUDA of unknown version at " + in.Root
	}
	return "CUDA " + in.Version.String() + " at " + in.Root
}

// componentsWhere returns the components that pass keep, in the order of component.Names.
func componentsWhere(keep func(component.Name) bool) []component.Name {
	return filter(component.Names(), keep)
}

// filter returns a new slice with the values that pass keep.
func filter[T any](values []T, keep func(T) bool) []T {
	var kept []T
	for _, value := range values {
		if keep(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// newestFirst returns the installations without repeats, sorted by falling version. Equal versions keep their order.
func newestFirst(installations []*Installation) []*Installation {
	sorted := disk.Unique(installations)
	slices.SortStableFunc(sorted, func(a, b *Installation) int { return b.Version.Compare(a.Version) })
	return sorted
}
