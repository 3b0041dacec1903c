// Package toolkit finds one whole, verified CUDA installation, and the driver's library.
//
// A JIT compiler needs only [IncludePaths]. A [Finder] can ask for a version or for components.
// Every path in an answer is absolute, exists, and is of the same installation.
//
// The search goes through, in order: Finder.Root; a bundle beside the running program; the variables
// CUDA_BIN_PATH, CUDA_HOME, CUDA_PATH and their like; each nvcc on PATH; a cudart that the process
// has loaded, and the active Python and conda environments; what the loader would load; the usual
// places; other Python and conda environments; and the toolkits that "cuda-env install" put in place.
// An installation that a variable names wins if it has headers. Otherwise the first that can compile a kernel wins, else
// the first with headers, else the first.
//
// A search writes no file, and starts no process but getent for a "~" while HOME is unset.
// Everything here is safe to call from many goroutines.
package toolkit

import (
	"slices"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/discover"
)

var (
	// ErrNotFound is matched by the error for an installation, a driver or a file that is not there.
	ErrNotFound = discover.ErrNotFound
	// ErrInvalid is matched by the error for a misspelt version range, component or name.
	ErrInvalid = discover.ErrInvalid
	// ErrStrict is matched, along with ErrNotFound, by the error of a strict search that found a problem with a variable.
	ErrStrict = discover.ErrStrict
)

var firstFound atomic.Pointer[discover.Installation]

func found() (*discover.Installation, error) {
	if in := firstFound.Load(); in != nil {
		return in, nil
	}
	in, err := Finder{}.find()
	if err != nil {
		return nil, err
	}
	firstFound.CompareAndSwap(nil, in)
	return firstFound.Load(), nil
}

// Find is Finder{}.Find. A success is kept for the life of the process; each caller gets a copy.
func Find() (*Toolkit, error) {
	in, err := found()
	if err != nil {
		return nil, err
	}
	return newToolkit(in), nil
}

// IncludePaths returns the directories to give a compiler, from the installation that [Find]
// gives. If that has no headers, the error matches [ErrNotFound].
func IncludePaths() ([]string, error) {
	in, err := found()
	if err == nil {
		err = in.CheckHeaders()
	}
	if err != nil {
		return nil, err
	}
	return slices.Clone(in.IncludePaths), nil
}

// LibraryPaths returns the directories of the shared libraries of the installation that [Find]
// gives. If that has none, the error matches [ErrNotFound].
func LibraryPaths() ([]string, error) {
	in, err := found()
	if err == nil {
		err = in.CheckLibraries()
	}
	if err != nil {
		return nil, err
	}
	return slices.Clone(in.LibraryPaths), nil
}
