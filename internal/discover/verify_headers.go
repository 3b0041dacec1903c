package discover

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// libraryHeaders earn a place for a directory that holds none of the core headers.
var libraryHeaders = []string{
	"nvrtc.h", "cublas_v2.h", "cufft.h", "curand.h", "cusolver_common.h", "cusparse.h", "cupti.h", "nvJitLink.h", "cudnn.h", "nccl.h",
}

// findHeaders lists each directory that adds something, and none that holds another version.
func (i *inspection) findHeaders() {
	for _, dir := range i.distinct(i.shape.include) {
		adds, foreign := i.coreHeaders(dir)
		if foreign {
			continue
		}
		adds = i.markerHeader(component.CRT, dir, "crt/host_config.h") || adds
		adds = i.markerHeader(component.CCCL, dir, "cub/version.cuh") || adds
		if adds || i.addsLibraryHeader(dir) {
			i.in.IncludePaths = append(i.in.IncludePaths, dir)
		}
		if cccl := i.Join(dir, "cccl"); i.markerHeader(component.CCCL, cccl, "cub/version.cuh") { // From CUDA 13 on.
			i.in.IncludePaths = append(i.in.IncludePaths, cccl)
		}
	}
}

func (i *inspection) coreHeaders(dir string) (adds, foreign bool) {
	found, err := i.headerVersion(dir)
	switch {
	case err != nil:
		if !isAbsent(err) {
			i.noteText(component.Headers, err.Error())
		}
		return false, errors.Is(err, errMixedHeaders)
	case !found.Agrees(i.in.Version):
		return false, true
	case i.found[component.Headers]:
		return false, false
	}
	i.found[component.Headers], i.anchor = true, i.Join(dir, "cuda.h")
	if found.Known() {
		i.in.Version = found
	}
	return true, false
}

func (i *inspection) markerHeader(c component.Name, dir, name string) bool {
	if i.found[c] {
		return false
	}
	file := i.Join(dir, name)
	if err := i.checkFile(file); err != nil {
		i.note(c, file, err)
		return false
	}
	i.found[c] = true
	return true
}

func (i *inspection) addsLibraryHeader(dir string) bool {
	names, _ := i.machine.List(dir, func(name string) bool {
		return slices.ContainsFunc(libraryHeaders, func(header string) bool { return name == header || i.Windows && strings.EqualFold(name, header) })
	})
	return slices.ContainsFunc(names, func(name string) bool {
		holds := func(dir string) bool { return i.checkFile(i.Join(dir, name)) == nil }
		return holds(dir) && !slices.ContainsFunc(i.in.IncludePaths, holds)
	})
}

var errMixedHeaders = errors.New("its headers are of two versions")

// headerVersion verifies cuda.h and cuda_runtime_api.h in a directory, and reads their version.
func (d *disk) headerVersion(dir string) (version.Version, error) {
	return d.headers.get(dir, func(dir string) (version.Version, error) {
		driver, err := d.definedVersion(d.Join(dir, "cuda.h"), "CUDA_VERSION")
		if err != nil {
			return version.Unknown(), err
		}
		runtime, err := d.definedVersion(d.Join(dir, "cuda_runtime_api.h"), "CUDART_VERSION")
		switch {
		case err != nil:
			return version.Unknown(), err
		case !driver.Agrees(runtime):
			return version.Unknown(), fmt.Errorf("%s: %w, %s and %s", dir, errMixedHeaders, driver, runtime)
		case driver.Known():
			return driver, nil
		}
		return runtime, nil
	})
}

func (d *disk) definedVersion(file, macro string) (version.Version, error) {
	lines, err := d.machine.Lines(file, 1, func(line string) bool { return definedNumber(line, macro) > 0 })
	if err == nil && len(lines) > 0 {
		return version.Decode(definedNumber(lines[0].Text, macro)), nil
	}
	if err == nil {
		err = d.checkFile(file)
	}
	if err != nil && !isAbsent(err) {
		err = errors.New(file + ": " + reason(err))
	}
	return version.Unknown(), err
}

// definedNumber reads "#define MACRO 12090", and gives 0 for any other line.
func definedNumber(line, macro string) int {
	if line[0] != '#' || !strings.Contains(line, macro) {
		return 0
	}
	fields := strings.Fields(line[1:])
	if len(fields) < 3 || fields[0] != "define" || fields[1] != macro {
		return 0
	}
	number, err := strconv.Atoi(fields[2])
	if err != nil || number < 1000 || number > 999999 {
		return 0
	}
	return number
}
