package discover

import (
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// findHeaders keeps each directory that adds something, and none that holds another version.
func (v *verifier) findHeaders() {
	d := v.disk
	for _, dir := range d.Distinct(v.dirs.Include) {
		adds, isOtherVersion := v.findMainHeaders(dir)
		if isOtherVersion {
			continue
		}
		adds = v.findHeader(component.CRT, dir, "") || adds
		adds = v.findHeader(component.CCCL, dir, "") || adds
		if adds || v.addsLibraryHeader(dir) {
			v.in.IncludePaths = append(v.in.IncludePaths, dir)
		}
		if v.findHeader(component.CCCL, dir, "cccl/") { // From CUDA 13 on.
			v.in.IncludePaths = append(v.in.IncludePaths, d.Join(dir, "cccl"))
		}
	}
}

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
	v.found[component.Headers], v.anchor = true, v.disk.Join(dir, "cuda.h")
	if found.Known() {
		v.in.Version = found
	}
	return true, false
}

// findHeader reports whether a directory is the first to have the header that shows a component.
func (v *verifier) findHeader(c component.Name, dir, subdir string) bool {
	if v.found[c] {
		return false
	}
	for _, file := range v.disk.Below(dir, subdir+c.Row().Headers[0]) {
		if err := v.disk.CheckFile(file); err != nil {
			v.addError(c, file, err)
		} else {
			v.found[c] = true
		}
	}
	return v.found[c]
}

// isPartOfToolkit reports whether a library counts without being required.
func isPartOfToolkit(row *component.Row) bool { return row.AddOn == nil || row.AddOn.Bundled }

func (v *verifier) listsHeader(dir string, row *component.Row) bool {
	first, _, _ := strings.Cut(row.Headers[0], "/")
	return v.disk.Has(dir, first)
}

// hasHeaderOf looks in the directories that were listed, which excludes include/cccl.
func (v *verifier) hasHeaderOf(row *component.Row) bool {
	return slices.ContainsFunc(v.in.IncludePaths, func(dir string) bool { return slices.Contains(v.dirs.Include, dir) && v.listsHeader(dir, row) })
}

// addsLibraryHeader reports whether a directory has the header of a library that the earlier ones lack.
func (v *verifier) addsLibraryHeader(dir string) bool {
	for i := range component.Table {
		row := &component.Table[i]
		// The headers of the driver's libraries and of NVTX are too common to bring in a general directory.
		counts := row.HasTwin() && row.Name != component.CUDART && isPartOfToolkit(row) &&
			(row.AlwaysVerified || component.IsCore(row.Name) || !v.dirs.Traits.SharedRoot)
		if counts && v.listsHeader(dir, row) && !v.hasHeaderOf(row) {
			return true
		}
	}
	return false
}

// findTwins counts the "-dev" twin of each library whose header is listed.
func (v *verifier) findTwins() {
	for i := range component.Table {
		row := &component.Table[i]
		if !row.HasTwin() || !isPartOfToolkit(row) || !v.found[row.Name] && !row.FromDriver && !row.HeadersSuffice {
			continue
		}
		if v.hasHeaderOf(row) {
			v.found[row.Name.Dev()], v.found[row.Name] = true, v.found[row.Name] || row.HeadersSuffice
		}
	}
}
