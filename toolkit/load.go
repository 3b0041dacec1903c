package toolkit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// ErrConflict is matched by the error of a Load that would mix two installations in one process.
var ErrConflict = errors.New("the process holds a library of another CUDA installation")

// loads makes the check for a conflict and the loading one step.
var loads struct {
	sync.Mutex
	// dependencies has the libraries that Load has opened for the sake of others, by file. They are never closed,
	// because NVRTC, for example, opens libnvrtc-builtins by name only at its first compilation.
	dependencies map[string]*dlinfo.Library
}

// Load opens one of this installation's shared libraries, such as "cublas", or an add-on that fits it, such as
// "cudnn". It loads their dependencies first. Nothing needs to be on the loader's path. The caller may close the library; its
// dependencies stay loaded.
//
// If the process already holds one of them from elsewhere, the loader would use that copy.
// Load then fails with an error that matches [ErrConflict]. It refuses a recorded machine.
func (t *Toolkit) Load(name string) (*dlinfo.Library, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	if !t.found.Machine.Live() {
		return nil, fmt.Errorf("%w: cannot load %s from a recorded machine", ErrInvalid, name)
	}
	files, err := t.found.LoadOrder(name)
	if err != nil {
		return nil, err
	}
	needed, file := files[:len(files)-1], files[len(files)-1]
	loads.Lock()
	defer loads.Unlock()
	if err := checkConflicts(files); err != nil {
		return nil, fmt.Errorf("cannot load %s of %s: %w", name, t.found, err)
	}
	if err := keepAllLoaded(needed); err != nil {
		return nil, fmt.Errorf("for %s: %w", name, err)
	}
	return dlinfo.Open(file)
}

// keepAllLoaded loads the files, and keeps them loaded. It retries those that failed for as long as some succeed,
// because the order may be wrong: in a cuDNN that is newer than our tables, one part may link another that comes later
// in files.
func keepAllLoaded(files []string) error {
	var failed []string
	var firstError error
	for _, file := range files {
		if err := keepLoaded(file); err != nil {
			failed = append(failed, file)
			firstError = cmp.Or(firstError, err)
		}
	}
	if len(failed) == 0 || len(failed) == len(files) {
		return firstError
	}
	return keepAllLoaded(failed)
}

func keepLoaded(file string) error {
	if loads.dependencies[file] != nil {
		return nil
	}
	library, err := dlinfo.Open(file)
	if err != nil {
		return err
	}
	if loads.dependencies == nil {
		loads.dependencies = map[string]*dlinfo.Library{}
	}
	loads.dependencies[file] = library
	return nil
}

func checkConflicts(files []string) error {
	for _, loaded := range dlinfo.LoadedFiles() {
		held, ok := cudalib.Parse(filepath.Base(loaded))
		for _, file := range files {
			if ok && held.Stem == discover.LibraryStem(filepath.Base(file)) && !sameFile(loaded, file) {
				return fmt.Errorf("%w, %s: use that installation, or load this one in a separate process", ErrConflict, loaded)
			}
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
