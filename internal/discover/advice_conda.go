package discover

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// lostFilesOfNVCC reports whether nvcc is among the components, and has lost some of its files, so that its conda
// packages must be installed again. That is the case if nvcc is broken although cuda-nvcc-impl is installed. Without
// cuda-nvcc-impl, the missing files were never installed, and a plain install adds them.
func (l lookup) lostFilesOfNVCC(components []component.Name) bool {
	in := l.in
	if !in.hasBrokenNVCC || !slices.Contains(components, component.NVCC) || in.Layout != layout.Conda {
		return false
	}
	return slices.Contains(condaPackages(l.disk, in.dirs.Records, "cuda-nvcc-"), "cuda-nvcc-impl")
}

// condaHolders returns the installed conda packages that really contain the files of way.Packages. Reinstalling only
// way.Packages would restore nothing, because conda-forge splits most packages: the library of cuda-cudart is in
// cuda-cudart_linux-64, and that of cudnn is in libcudnn.
func condaHolders(d *disk.Disk, records string, way advice.Advice) []string {
	if !way.Manager.IsConda() {
		return nil
	}
	var prefixes []string
	for _, specification := range way.Packages {
		name, _, _ := strings.Cut(specification, "=")
		prefixes = append(prefixes, name+"_", "lib"+name+"-")
		if name == "cuda-nvcc" {
			prefixes = append(prefixes, "cuda-nvcc-", "cuda-nvvm-", "cuda-crt-")
		}
	}
	return filter(condaPackages(d, records, prefixes...), func(name string) bool { return !slices.Contains(way.Packages, name) })
}

// condaPackages returns the names of the installed packages whose record, NAME-VERSION-BUILD.json, starts with a prefix.
func condaPackages(d *disk.Disk, records string, prefixes ...string) []string {
	var names []string
	for _, record := range d.Children(records, disk.HasPrefix(prefixes...)) {
		if fields := strings.Split(d.Base(record), "-"); len(fields) > 2 {
			names = append(names, strings.Join(fields[:len(fields)-2], "-"))
		}
	}
	return names
}

// condaCUDAVersion reads the name of a record such as conda-meta/cuda-version-12.4-h3060b56_3.json.
func condaCUDAVersion(d *disk.Disk, prefix string) version.Version {
	for _, record := range d.Children(d.Join(prefix, "conda-meta"), disk.HasPrefix("cuda-version-")) {
		if v, ok := version.Parse(strings.Split(d.Base(record), "-")[2]); ok {
			return v
		}
	}
	return version.Unknown()
}
