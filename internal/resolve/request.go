// Package resolve works out what the user wants from a search: the options, the project's pin file and the
// active Python environment. It is the one place that builds a discover.Query, for the command and the library.
package resolve

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Options are what the user asked for directly.
type Options struct {
	Machine host.Machine
	Root    string
	Version string
	Require []component.Name
	GPUs    []compat.Capability // To assume. They do not narrow the search by themselves.
	Strict  bool

	PinDir      string // Where the search for a pin file starts. If empty, or with a Root, none is read.
	ForPython   bool   // Ask for a toolkit that the active Python's framework can use.
	CheckPython bool   // Without ForPython, warn of a choice that the framework cannot use.
}

// Request is the options, with the pin's values in place of those that were left empty.
type Request struct {
	Options
	Pin       *Pin       // Nil if none was read.
	Framework *Framework // With ForPython.
	Warnings  []string

	fromPin []string // Which of the version and the components the pin gave.
}

// Resolve reads the pin file and the Python environment, as far as the options ask.
func Resolve(options Options) (*Request, error) {
	r := &Request{Options: options}
	if _, err := version.ParseRange(r.Version); err != nil {
		return nil, fmt.Errorf("%w: %w", discover.ErrInvalid, err)
	}
	r.Version = version.Normalize(r.Version)
	if r.ForPython {
		if err := r.readFramework(); err != nil {
			return nil, err
		}
	}
	if r.PinDir != "" && r.Root == "" {
		if err := r.applyPin(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Request) readFramework() error {
	found := Frameworks(r.Machine)
	if len(found) == 0 {
		where := "no Python was found"
		if prefix := Python(r.Machine).Prefix; prefix != "" {
			where = "the Python at " + prefix + " has none"
		}
		return discover.NotFound("--for-python needs PyTorch, JAX, CuPy or TensorFlow built for CUDA, and %s: "+
			"activate the environment that has one, or choose a version with --cuda", where)
	}
	r.Framework = &found[0]
	for _, other := range found[1:] {
		if other.CUDA.Major != r.Framework.CUDA.Major {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s was built for CUDA %s and %s for CUDA %s: choosing for %[1]s",
				r.Framework, r.Framework.CUDA, other, other.CUDA))
		}
	}
	if !allowsMajor(r.Version, r.Framework.CUDA.Major) {
		return invalid("--cuda %s contradicts --for-python: %s was built for CUDA %s", r.Version, r.Framework, r.Framework.CUDA)
	}
	return nil
}

func (r *Request) applyPin() (err error) {
	dir := r.PinDir
	if paths := host.Paths(r.Machine); !paths.IsAbs(dir) {
		workingDir, err := r.Machine.Getwd()
		if err != nil || !paths.IsAbs(workingDir) {
			return nil //nolint:nilerr // A working directory that was deleted is in no project.
		}
		dir = paths.Join(workingDir, dir)
	}
	if r.Pin, err = FindPin(r.Machine, dir); r.Pin == nil {
		return err
	}
	switch {
	case r.Version != "":
	case r.Framework != nil && !allowsMajor(r.Pin.Version, r.Framework.CUDA.Major):
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s asks for CUDA %s, but %s was built for CUDA %s: --for-python overrides the pin",
			r.Pin.File, r.Pin.Version, r.Framework, r.Framework.CUDA))
	default:
		r.Version, r.fromPin = r.Pin.Version, append(r.fromPin, "the version")
	}
	if len(r.Require) == 0 && len(r.Pin.Require) > 0 {
		r.Require, r.fromPin = r.Pin.Require, append(r.fromPin, "the components")
	}
	if len(r.GPUs) == 0 {
		r.GPUs = r.Pin.GPUs
	}
	return nil
}

func allowsMajor(versions string, major int) bool {
	parsed, _ := version.ParseRange(versions) // The caller has checked it.
	return parsed.Overlaps(major)
}

// Explain returns a line for each thing other than the flags that shaped the request.
func (r *Request) Explain() (lines []string) {
	if r.Pin != nil {
		line := fmt.Sprintf("%s pins CUDA %s", r.Pin.File, strings.Join(r.Pin.Lines(), "; "))
		if r.Version != r.Pin.Version {
			line += " (a flag overrides its version)"
		}
		lines = append(lines, line)
	}
	if r.Framework != nil {
		lines = append(lines, fmt.Sprintf("%s at %s was built for CUDA %s", r.Framework, r.Framework.Dir, r.Framework.CUDA))
	}
	return lines
}
