package discover

import (
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// findHeaders sets IncludePaths and the version. It keeps an include directory only if it has
// headers that the earlier ones lack, and never one whose cuda.h is of another CUDA version.
func (v *verifier) findHeaders() {
	d := v.disk
	for _, dir := range d.Distinct(v.dirs.Include) {
		adds, isOtherVersion := v.findMainHeaders(dir)
		if isOtherVersion {
			continue
		}
		addsCRT := v.findHeader(component.CRT, dir, "")
		addsCCCL := v.findHeader(component.CCCL, dir, "")
		if adds || addsCRT || addsCCCL || v.addsLibraryHeader(dir) {
			v.in.IncludePaths = append(v.in.IncludePaths, dir)
		}
		// From CUDA 13 on, CCCL's headers are in include/cccl.
		if v.findHeader(component.CCCL, dir, "cccl/") {
			v.in.IncludePaths = append(v.in.IncludePaths, d.Join(dir, "cccl"))
		}
	}
}

// findMainHeaders looks for cuda.h and cuda_runtime_api.h in dir. adds is true if dir is the first to have them.
// isOtherVersion is true if they are of another CUDA version, in which case nothing in dir may be used.
func (v *verifier) findMainHeaders(dir string) (adds, isOtherVersion bool) {
	found, err := cudafile.HeaderVersion(v.disk, dir)
	switch {
	case err != nil:
		if !disk.IsAbsent(err) {
			v.addFault(component.Headers, err.Error())
		}
		return false, errors.Is(err, cudafile.ErrMixedHeaders)
	case !found.Agrees(v.in.Version):
		return false, true
	case v.found[component.Headers]:
		return false, false
	}
	v.found[component.Headers] = true
	v.anchor = v.disk.Join(dir, "cuda.h")
	if found.Known() {
		v.in.Version = found
	}
	return true, false
}

// findHeader looks for the header that proves a component, such as crt/host_config.h.
// It reports whether this directory is the first to have it.
func (v *verifier) findHeader(c component.Name, dir, subdir string) bool {
	if v.found[c] {
		return false
	}
	header := c.Row().Headers[0]
	if c == component.CRT && v.dirs.Traits.Carried {
		// A bundle has no crt/host_config.h. NVIDIA's licence lets a program carry only this one header of crt/.
		header = "crt/host_defines.h"
	}
	for _, file := range v.disk.Below(dir, subdir+header) {
		if err := v.disk.CheckFile(file); err != nil {
			v.addError(c, file, err)
		} else {
			v.found[c] = true
		}
	}
	return v.found[c]
}

// isPartOfToolkit reports whether a search lists the component even if the query does not require it. That is true
// for the toolkit's own libraries, and for cuDNN and NCCL.
func isPartOfToolkit(row *component.Row) bool { return row.AddOn == nil || row.AddOn.Bundled }

// listsHeader reports whether a directory's cached listing has a component's first header, or the directory that holds it.
func listsHeader(d *disk.Disk, dir string, row *component.Row) bool {
	first, _, _ := strings.Cut(row.Headers[0], "/")
	return d.Has(dir, first)
}

// hasHeaderOf reports whether one of IncludePaths has a component's first header.
// It skips include/cccl, which has no library's headers and would cost another listing.
func (v *verifier) hasHeaderOf(row *component.Row) bool {
	return slices.ContainsFunc(v.in.IncludePaths, func(dir string) bool {
		return slices.Contains(v.dirs.Include, dir) && listsHeader(v.disk, dir, row)
	})
}

// addsLibraryHeader reports whether a directory has the header of a library that the earlier ones lack.
func (v *verifier) addsLibraryHeader(dir string) bool {
	for i := range component.Table {
		row := &component.Table[i]
		if !row.HasTwin() || row.Name == component.CUDART || !isPartOfToolkit(row) {
			continue
		}
		// Other packages also put nvml.h or nvtx3/ into /usr/include or a conda prefix's include.
		// Such a header is no reason to list a directory that holds all kinds of software.
		if v.dirs.Traits.SharedRoot && !isVerified(row) {
			continue
		}
		if listsHeader(v.disk, dir, row) && !v.hasHeaderOf(row) {
			return true
		}
	}
	return false
}

// findTwins adds a component such as "cublas-dev" for each library whose header is in IncludePaths.
func (v *verifier) findTwins() {
	for i := range component.Table {
		row := &component.Table[i]
		libraryIsFine := v.found[row.Name] || row.FromDriver || row.HeadersSuffice
		if !row.HasTwin() || !isPartOfToolkit(row) || !libraryIsFine || !v.hasHeaderOf(row) {
			continue
		}
		v.found[row.Name.Dev()] = true
		if row.HeadersSuffice {
			v.found[row.Name] = true
		}
	}
}
