// Package toolkit finds one whole, verified CUDA installation, and the driver's library.
//
// A JIT compiler needs only [IncludePaths]. A [Finder] can ask for a version or for components.
// Every path in an answer is absolute, exists, and is of the same installation.
//
// The search tries these places, in order: Finder.Root; a bundle beside the running program; the variables
// CUDA_BIN_PATH, CUDA_HOME, CUDA_PATH and their like; each nvcc on PATH; a cudart that the process has loaded, and the
// active Python and conda environments; the directories of the dynamic loader; the usual places, such as
// /usr/local/cuda; other Python and conda environments; and the toolkits from "cuda-env install".
//
// An installation that one of those variables names is chosen if it has headers. Otherwise the choice is the first
// installation that can compile a kernel, or else the first that has headers, or else simply the first.
//
// A search writes no file. It starts no process either, except that it runs getent to expand a "~" in a path while HOME
// is unset. Everything here is safe to call from many goroutines.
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

// Find returns the installation that a zero [Finder] chooses. After it has succeeded once, it returns the same
// installation for the life of the process, without searching again. Each caller gets its own copy.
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
