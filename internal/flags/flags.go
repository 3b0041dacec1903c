// Package flags gives the options with which compilers, linkers and CMake use one installation.
package flags

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/shell"
)

// Failure is printed in place of flags, since $(...) hides the exit status. gcc, clang, nvcc, ld,
// NVRTC and CMake all stop at it, and a shell finds no such command.
const Failure = "--cuda-env-failed"

// A Request says which flags are wanted.
type Request struct {
	*discover.Installation
	Libraries []string // None means cudart.
	NoRPath   bool
}

// A Kind is the flags for one tool.
type Kind struct {
	Name, Summary string
	Links         bool // Whether it takes Libraries and NoRPath.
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
	return fmt.Errorf("%q %w on a command line: %s. --json gives the flags as a list", flag, exports.ErrInexpressible, reason)
}

// Warnings returns those of the search, and one for what flags cannot do: they name none of the
// system's directories, so they cannot put them before another toolkit's.
func Warnings(in *discover.Installation) []string {
	warnings := in.WarningTexts()
	if in.Layout != discover.Distribution {
		return warnings
	}
	plan, err := exports.For(in, in.Machine.Environ(), exports.LDAuto)
	if err != nil {
		return warnings
	}
	for _, change := range plan.Changes {
		searched := slices.Contains([]string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH"}, change.Name)
		if searched && len(change.Value) < len(in.Machine.Getenv(change.Name)) {
			warnings = append(warnings, fmt.Sprintf(
				"%s puts another toolkit before %s, and no flag can change that: build under `cuda-env exec`", change.Name, in))
		}
	}
	return warnings
}

// path writes forward slashes, which every Windows compiler takes, and which need no escape in sh or CMake.
func (r Request) path(name string) string {
	return strings.ReplaceAll(name, host.Paths(r.Machine).Separator(), "/")
}

func (r Request) exists(name string) bool {
	_, err := r.Machine.Stat(name)
	return err == nil
}

func (r Request) require(component discover.Component, purpose string) error {
	if r.Has(component) {
		return nil
	}
	return discover.NotFound("%s has no %s, %s. To add it: %s", r.Installation, component, purpose, r.InstallCommand(component))
}
