// Package flags gives the options with which compilers, linkers and CMake use one installation.
package flags

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/env/shell"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Failure is printed in place of flags, since $(...) hides the exit status. gcc, clang, nvcc, ld,
// NVRTC and CMake all stop at it, and a shell finds no such command.
const Failure = "--cuda-env-failed"

// A Request says which flags are wanted.
type Request struct {
	*discover.Installation
	Libraries []string // None means cudart.
	NoRPath   bool
	Targets   []compat.Code // The code that the GPUs need.
}

// A Kind is the flags for one tool.
type Kind struct {
	Name, Summary string
	Links         bool // Whether it takes Libraries and NoRPath.
	AsksGPUs      bool
	List          func(Request) ([]string, error)

	assigns bool // Its flags are NAME=value, for a shell to put into the environment.
}

// Kinds lists them all. To add one, add a line here.
func Kinds() []Kind {
	return []Kind{
		{Name: "cflags", Summary: "header directories, for gcc, clang or nvcc", List: cflags},
		{Name: "ldflags", Summary: "libraries and their rpath, for gcc, clang or nvcc", List: ldflags, Links: true},
		{Name: "nvrtc", Summary: "header directories, as options of NVRTC", List: nvrtc},
		{Name: "cgo", Summary: "CGO_CPPFLAGS and CGO_LDFLAGS, as assignments for sh", List: cgo, Links: true, assigns: true},
		{Name: "cmake", Summary: "cache entries for FindCUDAToolkit and the CUDA language", List: cmake},
		{Name: "clang", Summary: "options with which clang compiles CUDA source", List: clang},
		{Name: "arch", Summary: "-gencode options of nvcc, for the GPUs that are present", List: arch, AsksGPUs: true},
	}
}

// Line joins flags for a command line. Only those that need quotes get them, and around the
// whole flag: an unquoted $(...), which removes none, then makes the compiler stop, where quotes
// inside a flag would make it pass over the directory.
func (k Kind) Line(flags []string, windows bool) (string, error) {
	words := make([]string, len(flags))
	for i, flag := range flags {
		switch {
		case strings.ContainsAny(flag, "\r\n"):
			return "", unquotable(flag, "make and $(...) turn a line break into a space")
		case k.assigns:
			name, value, _ := strings.Cut(flag, "=")
			words[i] = name + "=" + shell.Word(value)
		case !windows || shell.Word(flag) == flag && !strings.Contains(flag, "%"):
			words[i] = shell.Word(flag)
		case strings.ContainsAny(flag, "\"$%!`"):
			return "", unquotable(flag, "cmd, PowerShell and sh disagree on how to quote it")
		default:
			words[i] = `"` + flag + `"`
		}
	}
	return strings.Join(words, " "), nil
}

func unquotable(flag, reason string) error {
	return fmt.Errorf("%q %w on a command line: %s. --json gives the flags as a list", flag, envvar.ErrInexpressible, reason)
}

// Warnings returns those of the search, and one for each variable that beats the flags. CPATH beats
// the -isystem that CMake writes. And flags name none of the system's directories, so they cannot
// put a distribution's toolkit before another.
func (k Kind) Warnings(in *discover.Installation) []string {
	warnings := in.WarningTexts()
	var stronger []string
	switch {
	case k.AsksGPUs: // It names no directory.
	case in.Layout == discover.Distribution && k.Name != "nvrtc":
		stronger = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}
	case k.Name == "cmake":
		stronger = []string{"CPATH"}
	}
	for _, name := range stronger {
		if dir := exports.RivalOn(in, name); dir != "" {
			warnings = append(warnings, fmt.Sprintf(
				"%s holds another toolkit's %s, which beats these flags: remove it, or build under `cuda-env exec`", name, dir))
		}
	}
	return warnings
}

// path writes forward slashes, which every Windows compiler takes, and which need no escape in sh or CMake.
func (r Request) path(name string) string {
	return strings.ReplaceAll(name, host.Paths(r.Machine).Separator(), "/")
}

func (r Request) require(needed component.Name, purpose string) error {
	if r.Has(needed) {
		return nil
	}
	return discover.NotFound("%s has no %s, %s. To add it: %s", r.Installation, needed, purpose, r.InstallCommand(needed))
}
