// Package flags gives the options with which compilers, linkers and CMake use one installation.
package flags

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Failure is printed in place of flags, because $(...) hides the exit status. gcc, clang, nvcc, ld,
// NVRTC and CMake all reject it, and a shell finds no such command.
const Failure = "--cuda-env-failed"

// A Request says which flags are wanted.
type Request struct {
	*discover.Installation
	GivenRoot string   // The value of --root, which may name a cross target inside the installation.
	Libraries []string // None means cudart.
	NoRPath   bool
	Targets   []compat.Code // The code that the GPUs need.
	Format    string        // Of the kind arch.
	Generator string        // CMake's generator, if the user named it.

	cross    *crossTarget // Nil for a native build.
	warnings []string
}

// The names of the kinds that take options of their own.
const (
	Arch  = "arch"
	CMake = "cmake"
)

// A Kind is the flags for one tool.
type Kind struct {
	Name, Summary string
	Links         bool // Whether it takes Libraries and NoRPath.

	list    func(*Request) ([]string, error)
	assigns bool // Its flags are NAME=value, for a shell to put into the environment.
}

// Kinds lists them all. To add one, add a line here.
func Kinds() []Kind {
	return []Kind{
		{Name: "cflags", Summary: "header directories, for gcc, clang or nvcc", list: cflags},
		{Name: "ldflags", Summary: "libraries and their rpath, for gcc, clang or nvcc", list: ldflags, Links: true},
		{Name: "nvrtc", Summary: "header directories, as options of NVRTC", list: nvrtc},
		{Name: "cgo", Summary: "CGO_CPPFLAGS and CGO_LDFLAGS, as assignments for sh", list: cgo, Links: true, assigns: true},
		{Name: CMake, Summary: "cache entries for FindCUDAToolkit and the CUDA language", list: cmake},
		{Name: "clang", Summary: "options with which clang compiles CUDA source", list: clang},
		{Name: Arch, Summary: "the architectures of the GPUs, for nvcc, CMake or PyTorch", list: arch},
	}
}

// List returns the flags, unquoted. The warnings include those of the search.
func (k Kind) List(r Request) (flags, warnings []string, err error) {
	r.warnings = r.WarningTexts()
	if k.Name != Arch { // It names no directory.
		if r.cross, err = r.findCrossTarget(); err != nil {
			return nil, nil, err
		}
		r.warnOfRivals(k)
	}
	flags, err = k.list(&r)
	return flags, r.warnings, err
}

// warnOfRivals reports each variable that would bring another toolkit into the build despite the flags.
func (r *Request) warnOfRivals(k Kind) {
	var stronger []string
	switch {
	case k.Name == "nvrtc": // NVRTC reads no variables.
		return
	case r.Layout == discover.Distribution: // The flags name no system directory, so they cannot put this toolkit first.
		stronger = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}
	case k.Name == CMake: // CPATH is searched before the -isystem that CMake writes.
		stronger = []string{"CPATH"}
	}
	const fix = "remove it, or build under `cuda-env exec`"
	for _, name := range stronger {
		if dir := exports.RivalOn(r.Installation, name); dir != "" {
			r.warn("%s holds another toolkit's %s, which is searched before these flags: %s", name, dir, fix)
		}
	}
	for _, rival := range exports.RivalOptions(r.Installation) {
		switch {
		case k.assigns && (rival.Variable == "CGO_CPPFLAGS" || rival.Variable == "CGO_LDFLAGS"): // The flags replace these.
		case rival.Removable:
			r.warn("%s: %s", rival, fix)
		default:
			r.warn("%s: put these flags before it", rival)
		}
	}
}

func (r *Request) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// path writes forward slashes, which every Windows compiler accepts, and which need no escape in sh or CMake.
func (r *Request) path(name string) string {
	return strings.ReplaceAll(name, host.Paths(r.Machine).Separator(), "/")
}

func (r *Request) require(needed component.Name, purpose string) error {
	if r.Has(needed) {
		return nil
	}
	return discover.NotFound("%s has no %s, %s. To add it: %s", r.Installation, needed, purpose, r.InstallCommand(needed))
}
