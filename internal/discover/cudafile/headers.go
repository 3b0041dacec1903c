// Package cudafile reads what single files say about their CUDA: headers, library names, nvcc's profile and wrappers.
package cudafile

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// ErrMixedHeaders is the error for a directory whose cuda.h and cuda_runtime_api.h state different versions.
var ErrMixedHeaders = errors.New("its headers are from two CUDA versions")

// HeaderVersion verifies cuda.h and cuda_runtime_api.h in a directory, and reads their version.
func HeaderVersion(d *disk.Disk, dir string) (version.Version, error) {
	if _, err := d.List(dir); err == nil && !d.Has(dir, "cuda.h") {
		return version.Unknown(), fs.ErrNotExist
	}
	driver, err := definedVersion(d, d.Join(dir, "cuda.h"), "CUDA_VERSION")
	if err != nil {
		return version.Unknown(), err
	}
	runtime, err := definedVersion(d, d.Join(dir, "cuda_runtime_api.h"), "CUDART_VERSION")
	switch {
	case err != nil:
		return version.Unknown(), err
	case !driver.Agrees(runtime):
		return version.Unknown(), fmt.Errorf("%s: %w, %s and %s", dir, ErrMixedHeaders, driver, runtime)
	case driver.Known():
		return driver, nil
	}
	return runtime, nil
}

func definedVersion(d *disk.Disk, file, macro string) (version.Version, error) {
	number, err := d.Macro(file, macro)
	if err == nil && 1000 <= number && number <= 999999 {
		return version.Decode(number), nil
	}
	if err == nil {
		err = d.CheckFile(file)
	}
	if err != nil && !disk.IsAbsent(err) {
		err = errors.New(file + ": " + disk.Reason(err))
	}
	return version.Unknown(), err
}
