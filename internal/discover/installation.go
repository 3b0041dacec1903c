package discover

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Layout is the way in which an installation's files are arranged.
type Layout string

// The layouts. docs/search.md describes each.
const (
	Installer    Layout = "installer"
	Conda        Layout = "conda"
	Wheels       Layout = "wheels"
	Distribution Layout = "distribution"
	Nix          Layout = "nix"
	HPCSDK       Layout = "hpc-sdk"
	Libraries    Layout = "libraries"
)

// Installation is one CUDA toolkit, verified. Every path in it is absolute and exists.
// Nothing changes it once a search has returned it.
type Installation struct {
	Root    string // With every link resolved.
	Version version.Version
	Layout  Layout
	Source  string // What first led to it.

	IncludePaths []string
	LibraryPaths []string // On Windows, the directories of the DLLs.
	BinPaths     []string
	StubPaths    []string // For the linker alone: stubs, or on Windows the import libraries.
	NVCC         string
	Libdevice    string

	Components []component.Name // In the order of AllComponents.
	Damaged    []component.Name // Those that a warning of the kind Damaged is about.
	Warnings   []Warning

	// Machine is where the files are.
	Machine host.Machine

	debian    bool              // Of a Distribution: whose packages to name.
	toolDirs  []string          // BinPaths, and the directories of the tools that only nvcc runs.
	libraries map[string]string // The files of the known stems.
}

// Has reports whether a component is on disk.
func (in *Installation) Has(c component.Name) bool {
	return slices.Contains(in.Components, c)
}

// Lacks returns those of the components that are not on disk.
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

// String gives "CUDA 12.9 at /usr/local/cuda-12.9".
func (in *Installation) String() string {
	if !in.Version.Known() {
		return "CUDA of unknown version at " + in.Root
	}
	return "CUDA " + in.Version.String() + " at " + in.Root
}

// WarningKind says what a warning is about.
type WarningKind uint8

// The kinds of warning.
const (
	Incomplete        WarningKind = iota // It cannot compile a kernel.
	Damaged                              // A file of it is unusable, or of another version.
	VariableRepaired                     // A root variable led to an installation only after repair.
	VariableStale                        // A root variable leads to no installation.
	VariableDisagrees                    // A root variable names another installation.
	PathDisagrees                        // The first nvcc on PATH is of another installation.
)

// Warning is something that the user should know about a choice.
type Warning struct {
	Kind     WarningKind
	Variable string // The root variable, for the three kinds that have one.
	Text     string
}

// WarningTexts returns the text of each warning. It is never nil.
func (in *Installation) WarningTexts() []string {
	texts := make([]string, len(in.Warnings))
	for i, warning := range in.Warnings {
		texts[i] = warning.Text
	}
	return texts
}

func newestFirst(installations []*Installation) []*Installation {
	slices.SortStableFunc(installations, func(a, b *Installation) int { return b.Version.Compare(a.Version) })
	return installations
}
