// Package resolve goes from a request to a toolkit, or to what must be installed. A request is the user's flags or
// Finder, the project's pin and lock files, the active Python's framework, a built file, and the hardware.
//
// The command and the libraries make no such decision themselves. [Resolve] reads the request, and then:
//
//	Request.Find     chooses among the installed toolkits
//	Request.Exports  chooses too, and says how to set up the environment
//	Request.Order    says what package install must fetch
//	Request.Fix      says how to get a toolkit that solves a problem, and still meets the request
//
// Nothing here uses the network or loads a library. What needs the real driver goes through a [Probe].
package resolve

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/lockfile"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// Options are what the user asked for directly.
type Options struct {
	Machine host.Machine
	Root    string
	Version string
	Require []component.Name
	Strict  bool
	// InLibrary is true for the packages toolkit and provide. Their errors reach the users of other programs, who may
	// not have the cuda-env command, so the errors must not advise it or its flags.
	InLibrary bool
	// Accept, if set, drops the installations for which it returns an error.
	Accept func(*discover.Installation) error

	// GPUs and Driver describe hardware to assume in place of the real one. They rule out a toolkit only if ForGPU is
	// set too.
	GPUs   []compat.GPU
	Driver version.Version
	ForGPU bool  // Ask for a toolkit that the driver and the GPUs can use.
	Probe  Probe // Nil where the real hardware cannot be asked, as for a snapshot.

	// The directory in which the search for a pin file starts. No pin file is read if this is empty, or if Root is set.
	PinDir      string
	IgnoreLock  bool  // Do not read the lock file beside the pin. Setting Version has the same effect.
	ForPython   bool  // Ask for a toolkit that the active Python's framework can use.
	CheckPython bool  // Without ForPython, warn of a choice that the framework cannot use.
	File        *File // Ask for a toolkit that this file can run with. The pin file's components and GPUs are then ignored.

	// MayInstall says that the caller will install what is missing. An incomplete toolkit is then never chosen. Without
	// MayInstall it may be chosen, with a warning, if the machine has no better one.
	MayInstall bool
	// ToRun says that the toolkit is for running a program, such as the caller of package provide, and not for a build.
	// It needs no nvcc, and must suit the real driver and GPUs, as far as they can be queried. If no component is
	// required, it needs NVRTC and the headers.
	ToRun bool
}

// Request is the options, with the pin's values in place of those that were left empty.
type Request struct {
	Options
	Pin       *Pin             // Nil if none was read.
	Lock      *lockfile.Lock   // Nil if none applies. Otherwise only its toolkit is chosen or installed.
	Framework *pyenv.Framework // The active Python's framework. Nil without ForPython.
	Warnings  []string

	asked    Options         // The options as they were before the pin's values were added.
	hardware compat.Hardware // What the toolkit must suit. It is set only with ForGPU or ToRun.
	// namedOnly leaves out the headers that --for-python implies (see extensionHeaders). Fix sets it, so that a fix for
	// a GPU, for example, does not download a gigabyte that has nothing to do with the problem.
	namedOnly bool
}

// Resolve reads the pin file, the Python environment and the hardware, as far as the options ask.
func Resolve(options Options) (*Request, error) {
	_, err := version.ParseRange(options.Version)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", discover.ErrInvalid, err)
	}
	options.Version = version.Normalize(options.Version)
	r := &Request{Options: options, asked: options}
	if r.ForPython {
		if err := r.readFramework(); err != nil {
			return nil, err
		}
	}
	if r.File != nil {
		if err := r.checkFile(); err != nil {
			return nil, err
		}
	}
	if r.PinDir != "" && r.Root == "" {
		if err := r.applyPin(); err != nil {
			return nil, err
		}
	}
	if r.ToRun && len(r.required()) == 0 {
		r.Require = []component.Name{component.NVRTC}
	}
	if r.ToRun && r.Probe != nil {
		r.hardware, _ = r.Probe.Hardware() // Without a working driver, every toolkit is allowed.
	} else if r.ForGPU {
		r.hardware, err = r.Hardware("--for-gpu")
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// ToExamine is Resolve for doctor. If ForGPU cannot be met, it returns the request without ForGPU instead of an error.
// Doctor can then run its checks and report the cause: the driver does not start, or no toolkit suits it.
func ToExamine(options Options) (*Request, error) {
	request, err := Resolve(options)
	if !options.ForGPU || options.Probe == nil {
		return request, err
	}
	if err == nil {
		if _, err := discover.Find(request.Query()); err == nil {
			return request, nil
		}
	}
	options.ForGPU = false
	return Resolve(options)
}

// ToList is Resolve for `install --list`. That list ignores the pin file, and it ignores the real hardware unless
// ForGPU is set.
func ToList(options Options) (*Request, error) {
	options.PinDir = ""
	if !options.ForGPU {
		options.Probe = nil
	}
	return Resolve(options)
}

func (r *Request) readFramework() error {
	found := pyenv.Frameworks(r.Machine)
	if len(found) == 0 {
		where := "no Python was found"
		if prefix := pyenv.ActivePython(r.Machine).Prefix; prefix != "" {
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

func (r *Request) applyPin() error {
	pin, err := findPinFrom(r.Machine, r.PinDir)
	if pin == nil {
		return err
	}
	r.Pin = pin
	if r.Version == "" && !r.IgnoreLock {
		r.Lock, err = r.readLock()
		if err == nil && r.Lock != nil {
			err = r.checkLockedMajor(r.Lock)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case r.Version != "":
	case r.Framework != nil && !allowsMajor(pin.Version, r.Framework.CUDA.Major):
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s asks for CUDA %s, but %s was built for CUDA %s: --for-python overrides the pin",
			pin.File, pin.Version, r.Framework, r.Framework.CUDA))
	case r.File != nil && !r.File.allows(pin.Version):
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s asks for CUDA %s, but %s: --for-file overrides the pin", pin.File, pin.Version, r.File))
	default:
		r.Version = pin.Version
	}
	if r.File != nil { // The pin's components and GPUs are for building, and the file is already built.
		return nil
	}
	if len(r.Require) == 0 {
		r.Require = pin.Require
	}
	if len(r.GPUs) == 0 {
		r.GPUs = pin.GPUs
	}
	return nil
}

func (r *Request) versionFromPin() bool { return r.Version != "" && r.asked.Version == "" }

func (r *Request) componentsFromPin() bool {
	return r.Pin != nil && len(r.Pin.Require) > 0 && len(r.asked.Require) == 0 && r.File == nil
}

// VersionOrigin says what asks for the request's version, as in "/src/.cuda-version asks for CUDA 12.4".
// It is empty if any version will do.
func (r *Request) VersionOrigin() string {
	switch {
	case r.Version == "":
		return ""
	case r.Lock != nil:
		return describeLock(r.Lock)
	case r.versionFromPin():
		return r.Pin.File + " asks for CUDA " + r.Version
	}
	return "--cuda asks for CUDA " + r.Version
}

func allowsMajor(versions string, major int) bool {
	parsed, _ := version.ParseRange(versions) // The range was checked when the options or the pin file were read.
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
	if r.Lock != nil {
		lines = append(lines, describeLock(r.Lock))
	}
	if r.Framework != nil {
		lines = append(lines, fmt.Sprintf("%s at %s was built for CUDA %s", r.Framework, r.Framework.Dir, r.Framework.CUDA))
	}
	if r.File != nil {
		lines = append(lines, fmt.Sprintf("%s, and needs %s", r.File, cmp.Or(component.Join(r.File.Components()), "no library of a toolkit")))
	}
	return lines
}
