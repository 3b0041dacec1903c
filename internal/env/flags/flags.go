// Package flags gives the options with which compilers, linkers and CMake use one installation.
package flags

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Failure is the option that a failed `cuda-env flags` prints. In gcc $(cuda-env flags cflags), the shell discards our
// exit status, and the build would go on without the flags. But gcc, clang, nvcc, ld, NVRTC and CMake all reject this
// option, and under eval the shell finds no such command.
const Failure = "--cuda-env-failed"

// A Request says which flags are wanted.
type Request struct {
	*discover.Installation
	GivenRoot string           // The value of --root, which may name a cross target inside the installation.
	Require   []component.Name // What the search required.
	Libraries []string         // None means cudart, and the libraries of the required -dev components.
	View      exports.ViewMode
	NoRPath   bool
	Targets   []compat.Code // The code that the GPUs need.
	Format    string        // For the kind arch: FormatNVCC, FormatCMake or FormatTorch.
	Generator string        // CMake's generator, if the user named it.

	cross    *crossTarget  // Nil for a native build.
	dirs     *exports.Dirs // The result of buildDirs.
	warnings exports.Warnings
}

// The names of the kinds that depend on the GPUs.
const (
	Arch  = "arch"
	CMake = "cmake"
	Clang = "clang"
)

// A Kind is the flags for one tool.
type Kind struct {
	Name, Summary string
	Links         bool // Whether it takes Libraries and NoRPath.

	list    func(*Request) ([]string, error)
	assigns bool // assigns is true if the output is variable assignments for a shell, such as CGO_LDFLAGS=..., and not options.
}

// Kinds lists them all. To add one, add a line here.
func Kinds() []Kind {
	return []Kind{
		{Name: "cflags", Summary: "header directories, for gcc, clang or nvcc", list: cflagsForAny},
		{Name: "ldflags", Summary: "libraries and their rpath, for gcc, clang or nvcc", list: ldflags, Links: true},
		{Name: "nvrtc", Summary: "header directories, as options of NVRTC", list: nvrtc},
		{Name: "cgo", Summary: "CGO_CPPFLAGS and CGO_LDFLAGS, as assignments for sh", list: cgo, Links: true, assigns: true},
		{Name: CMake, Summary: "cache entries for FindCUDAToolkit and the CUDA language", list: cmake},
		{Name: Clang, Summary: "options with which clang compiles CUDA source", list: clang},
		{Name: Arch, Summary: "the architectures of the GPUs, for nvcc, CMake or PyTorch", list: arch},
	}
}

// List returns the flags, unquoted. The warnings include those of the search.
func (k Kind) List(r Request) (flags []string, warnings exports.Warnings, err error) {
	for _, text := range r.WarningTexts() {
		r.warnings.Add(exports.FromSearch, text, "")
	}
	if k.Name != Arch { // The architectures do not depend on any directory.
		r.cross, err = r.findCrossTarget()
		if err != nil {
			return nil, nil, err
		}
		r.warnOfRivals(k)
	}
	flags, err = k.list(&r)
	return flags, r.warnings, err
}

// buildDirs returns the directories that the exports use. The first call may make a view.
func (r *Request) buildDirs() exports.Dirs {
	if r.dirs == nil {
		dirs, err := exports.BuildDirs(r.Installation, r.View)
		if err != nil {
			r.warnings.Add(exports.NoView, err.Error(), "the flags name the installation's own directories instead")
		}
		r.dirs = &dirs
	}
	return *r.dirs
}

// requiresAddOn reports whether the build needs a library that may lie outside the toolkit, among other software.
func (r *Request) requiresAddOn() bool {
	return r.cross == nil && slices.ContainsFunc(r.Require, func(name component.Name) bool {
		row := name.Row()
		return row != nil && row.AddOn != nil
	})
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
