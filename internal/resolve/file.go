package resolve

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	// ToShip says that it will run on another machine, so this one's Python does not matter.
	ToShip bool
}

// ReadFile reads a file on this machine for --for-file. It runs and loads nothing.
func ReadFile(path string) (*File, error) {
	needed, err := needs.Of(host.Real(), path, nil)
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

// allows reports whether the file can run with some release in a range.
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
	if !in.Machine.Live() { // A snapshot holds no symbols.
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

// newerThanTooOld returns the range of the releases after every installed one that is too old for the file, or "".
// Without it, install would complete an old toolkit in the store, which is the smaller download.
func (r *Request) newerThanTooOld() string {
	result, _ := discover.FindAll(discover.Query{Machine: r.Machine, Version: r.versions()})
	ownLibraries := &File{CUDA: needs.CUDA{
		Libraries: slices.DeleteFunc(r.File.Missing(), func(library needs.Library) bool { return isAddOn(library.Component) }),
	}}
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

// CarriedDirs returns the directories of the CUDA libraries that come with the file. They must precede a toolkit's on
// LD_LIBRARY_PATH, because the loader searches that variable before the file's own RUNPATH.
func (f *File) CarriedDirs() (dirs []string) {
	for _, library := range f.Libraries {
		dir, err := filepath.Abs(filepath.Dir(library.Carried))
		if library.Carried != "" && err == nil && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// WheelDirs returns the library directories of the active Python's wheels, unless those are too old for the request's
// file. With them first on LD_LIBRARY_PATH, PyTorch keeps its own libraries, and a toolkit supplies only the others.
func (r *Request) WheelDirs() (dirs []string) {
	for _, wheels := range discover.NewSurvey(r.Machine).ActiveWheels() {
		if r.File.checkSymbols(wheels) == nil {
			dirs = append(dirs, wheels.LibraryPaths...)
		}
	}
	return dirs
}

// required returns the components that the options or the pin name, and those that the file needs.
func (r *Request) required() []component.Name {
	if r.File == nil {
		return r.Require
	}
	return slices.Concat(r.Require, r.File.Components())
}

// runsOnly reports whether the toolkit is wanted for its shared libraries alone, and need not be able to compile.
// Headers and compilers that the user names mean a build or a JIT. The NVRTC that a built file links does not.
func (r *Request) runsOnly() bool {
	if r.File == nil && !r.ToRun || r.Framework != nil {
		return false
	}
	named, _ := component.Parse(r.Require) // The search reports an unknown name.
	return !slices.ContainsFunc(named, func(name component.Name) bool {
		return name.IsDev() || component.IsCore(name) && name != component.CUDART
	})
}

// preferActiveWheels ranks the toolkits for a built file. A Python process has loaded its environment's wheels by the
// time it loads the file, and putting another toolkit on the loader's path would replace them.
func preferActiveWheels(active []*discover.Installation) func(*discover.Installation) int {
	return func(in *discover.Installation) int {
		if slices.ContainsFunc(active, in.Is) {
			return 0
		}
		return 1
	}
}
