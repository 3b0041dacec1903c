package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Installation is one CUDA toolkit, verified. Every path in it is absolute and exists.
// Nothing changes it once a search has returned it.
type Installation struct {
	Root    string // With every link resolved.
	Version version.Version
	Layout  layout.Name
	Traits  layout.Traits
	Source  string // What first led to it.

	// The first two end with the directories of the required add-ons.
	IncludePaths []string
	LibraryPaths []string // On Windows, the directories of the DLLs.
	BinPaths     []string
	StubPaths    []string // For the linker only: stubs, or on Windows the import libraries.
	ToolPaths    []string // BinPaths, and the directories of the programs that only nvcc runs.
	NVCC         string
	Libdevice    string
	Libraries    map[string]string // The file of each component's main library, and of NVRTC's builtins, by stem.

	// Components are in the table's order. Tools, static libraries and add-ons outside the toolkit are here only if required.
	Components []component.Name
	Required   []component.Name // What the search asked for.
	AddOns     []AddOn          // Those that are required.
	Damaged    []component.Name // Those that a warning of the kind Damaged is about.
	Warnings   []Warning

	Machine host.Machine
	Dirs    layout.Dirs // Where its files were looked for.
	Files   *disk.Disk  // What the search read. Clone it before use.
}

// Has reports whether a component is among Components.
func (in *Installation) Has(c component.Name) bool { return slices.Contains(in.Components, c) }

// Lacks returns those of the components that are not among Components.
func (in *Installation) Lacks(components ...component.Name) []component.Name {
	return slices.DeleteFunc(slices.Clone(components), in.Has)
}

// Missing returns what must be added before it can compile a kernel.
func (in *Installation) Missing() []component.Name {
	needed := []component.Name{component.Headers, component.CRT}
	if !in.Version.Known() || in.Version.Major >= 11 {
		needed = append(needed, component.CCCL)
	}
	if !in.Has(component.NVCC) {
		needed = append(needed, component.NVRTC)
	}
	return in.Lacks(needed...)
}

// Complete reports whether it can compile a kernel.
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

// SetComponents sets Components to those that pass has, in the table's order.
func (in *Installation) SetComponents(has func(component.Name) bool) {
	var components []component.Name
	for _, name := range component.Names() {
		if has(name) {
			components = append(components, name)
		}
	}
	in.Components = components
}

// newestFirst sorts installations in place, and keeps the order of equal versions.
func newestFirst(installations []*Installation) []*Installation {
	slices.SortStableFunc(installations, func(a, b *Installation) int { return b.Version.Compare(a.Version) })
	return installations
}

// WarningKind says what a warning is about.
type WarningKind uint8

// The kinds of warning.
const (
	Incomplete         WarningKind = iota // It cannot compile a kernel.
	Damaged                               // One of its files is unusable, or from another version.
	VariableRepaired                      // A root variable led to an installation only after a repair.
	VariableStale                         // A root variable leads to no installation.
	VariableDisagrees                     // A root variable names another installation.
	PathDisagrees                         // The first nvcc on PATH belongs to another installation.
	PathMalformed                         // PATH has a stray quote.
	HeadersMissing                        // nvcc is required beside a library that lacks its headers.
	AddOnUncertain                        // A required add-on may be for another CUDA.
	FrameworkDisagrees                    // The active Python's framework cannot use it.
)

// Warning is something that the user should know about a choice.
type Warning struct {
	Kind     WarningKind
	Variable string // The root variable, for the three kinds that have one.
	Text     string
	// Add are the components whose installation would remove the warning. The search ends
	// Text with the command for them, but only for the installations that it returns.
	Add []component.Name
}

// WarningTexts returns the text of each warning. It is never nil.
func (in *Installation) WarningTexts() []string {
	texts := make([]string, len(in.Warnings))
	for i, warning := range in.Warnings {
		texts[i] = warning.Text
	}
	return texts
}
