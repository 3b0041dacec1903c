package resolve

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// File is a built program, library or directory, with what it needs of a toolkit.
type File struct {
	Path string // As the user gave it. Messages and fixes repeat it.
	needs.CUDA
	// ToShip is true if the file will run on another machine, as for `cuda-env bundle`. The wheels of this machine's
	// active Python then get no priority.
	ToShip bool
}

// ReadFile reads a file on this machine for --for-file. It runs and loads nothing.
func ReadFile(path string) (*File, error) {
	// Ignore our own earlier exports. If they have put the file's own directory on LD_LIBRARY_PATH, the loader finds
	// the libraries there and not through $ORIGIN, and it would seem that the file does not carry them.
	machine := host.Real()
	withoutExports := undo.NewEditor(host.Lists(machine), machine.Environ()).Environ()
	needed, err := needs.Of(host.WithEnviron(machine, withoutExports), path, nil)
	if err != nil {
		message := "cannot tell which CUDA the file needs: " + err.Error()
		return nil, &discover.Error{Message: message, Causes: []error{discover.ErrInvalid, err}}
	}
	return &File{Path: path, CUDA: needed}, nil
}

// String gives "./app was built for CUDA 12".
func (f *File) String() string {
	if len(f.Majors) == 0 {
		return f.Path + " does not tell which CUDA it was built for"
	}
	majors := make([]string, len(f.Majors))
	for i, major := range f.Majors {
		majors[i] = strconv.Itoa(major)
	}
	return f.Path + " was built for CUDA " + strings.Join(majors, " or ")
}

// allows reports whether a range of versions, such as ">=12.2", includes a CUDA major that the file can run with.
func (f *File) allows(versions string) bool {
	return len(f.Majors) == 0 || slices.ContainsFunc(f.Majors, func(major int) bool { return allowsMajor(versions, major) })
}

// checkFile refuses options that the file rules out.
func (r *Request) checkFile() error {
	f, m := r.File, r.Machine
	switch {
	case len(f.Missing()) > 0 && r.Root == "" && (f.OS != m.OS() || f.Arch != m.Arch()):
		return invalid("%s is for %s/%s, and the toolkits of this machine are for %s/%s", f.Path, f.OS, f.Arch, m.OS(), m.Arch())
	case !f.allows(r.Version):
		return invalid("CUDA %s was asked for, but %s", r.Version, f)
	case r.Framework != nil && !f.allows(strconv.Itoa(r.Framework.CUDA.Major)):
		return invalid("--for-python contradicts --for-file: %s was built for CUDA %s, and %s", r.Framework, r.Framework.CUDA, f)
	}
	return nil
}

// checkLibraries returns an error unless a toolkit has each library under the name that the file links, and with
// every symbol that the file takes from it.
func (f *File) checkLibraries(in *discover.Installation) error {
	for _, library := range f.Missing() {
		if _, err := in.Library(library.Name); err != nil {
			return fmt.Errorf("it has no %s", library.Name)
		}
	}
	return f.checkSymbols(in)
}

// checkSymbols returns an error if one of a toolkit's libraries is older than the one that the file was linked with.
func (f *File) checkSymbols(in *discover.Installation) error {
	if !in.Machine.Live() { // A snapshot does not record the libraries' symbols, so assume that they fit.
		return nil
	}
	for _, library := range f.Missing() {
		if path, err := in.Library(library.Name); err == nil {
			if err := library.CheckCopy(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// versionsAfterOutdated returns a range such as ">12.2" if the installed CUDA 12.2 lacks a symbol that the file needs.
// It returns "" if no installed toolkit is too old. Without this limit, install would prefer to add the missing
// libraries to the old toolkit, because that is the smaller download.
func (r *Request) versionsAfterOutdated() string {
	result, _ := discover.FindAll(discover.Query{Machine: r.Machine, Version: r.versions()})
	// An old add-on says nothing about the toolkit's version, so leave the add-ons out.
	isOfAddOn := func(library needs.Library) bool { return isAddOn(library.Component) }
	ownLibraries := &File{CUDA: needs.CUDA{Libraries: slices.DeleteFunc(r.File.Missing(), isOfAddOn)}}
	var newest version.Version
	for _, candidate := range result.Candidates {
		isNewer := candidate.Eligible && candidate.Version.Exact() && candidate.Version.Compare(newest) > 0
		if isNewer && ownLibraries.checkSymbols(candidate.Installation) != nil {
			newest = candidate.Version
		}
	}
	if !newest.Known() {
		return ""
	}
	return ">" + newest.String()
}

// NeedsNothing reports whether the request is only for a file that needs no toolkit: it links CUDA statically,
// carries its own libraries, or uses the driver alone.
func (r *Request) NeedsNothing() bool {
	return r.File != nil && len(r.required()) == 0 && r.Framework == nil && r.Root == ""
}

// required returns the components that the options or the pin name, and those that the file needs.
func (r *Request) required() []component.Name {
	if r.File == nil {
		return r.Require
	}
	return slices.Concat(r.Require, r.File.Components())
}

// isForProgram reports whether the toolkit is for running a program that is already built, and not for a build.
// Such a toolkit needs no nvcc unless the user requires it.
func (r *Request) isForProgram() bool { return (r.File != nil || r.ToRun) && r.Framework == nil }

// runsOnly reports whether the toolkit's shared libraries are enough, so that it need not be able to compile a kernel.
//
// That is so for a built program, unless Require has headers or a compiler such as NVRTC: those mean that the program
// compiles kernels at run time. A file that merely links NVRTC does not count, as many libraries do so without using headers.
func (r *Request) runsOnly() bool {
	if !r.isForProgram() {
		return false
	}
	named, _ := component.Parse(r.Require) // An unknown name is reported later, by the search.
	return !slices.ContainsFunc(named, func(name component.Name) bool {
		return name.IsDev() || component.IsCore(name) && name != component.CUDART
	})
}

// preferActiveWheels returns a discover.Query.Prefer that ranks the active Python's wheels first. A built file is often
// a Python extension. When Python loads it, PyTorch has already loaded the wheels' libraries, and another toolkit on
// LD_LIBRARY_PATH would replace those.
func preferActiveWheels(active []*discover.Installation) func(*discover.Installation) int {
	return func(in *discover.Installation) int {
		if slices.ContainsFunc(active, in.Is) {
			return 0
		}
		return 1
	}
}
