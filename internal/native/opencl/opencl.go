// Package opencl binds the part of OpenCL 1.2 that package compute needs. It loads the ICD loader at run
// time, without cgo.
//
// Whoever creates a handle releases it. Any goroutine may make any call, except that one kernel's
// arguments and launch must come from one goroutine at a time.
package opencl

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/cudaenv/cudaenv/dlinfo"
)

// Library is a loaded ICD loader. It is never unloaded: the drivers behind it keep threads running.
type Library struct {
	c    *functions
	file string
}

// Load opens the system's ICD loader.
func Load() (*Library, error) {
	if runtime.GOOS == "windows" {
		return load("OpenCL.dll", "it comes with the GPU's driver")
	}
	return load("libOpenCL.so.1", "install one (Debian and Ubuntu: ocl-icd-libopencl1) and the OpenCL driver of the device")
}

func load(name, advice string) (*Library, error) {
	library, err := dlinfo.Open(name)
	if errors.Is(err, dlinfo.ErrUnsupported) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("no OpenCL loader: %w; %s", err, advice)
	}
	c, err := bind(library)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("wanted a loader for OpenCL 1.2 or later: %w", err), library.Close())
	}
	return &Library{c: c, file: library.File()}, nil
}
