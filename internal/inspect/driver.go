package inspect

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// cudaMajor returns the least CUDA major that a file or library can be of, or 0.
func cudaMajor(node *ldso.Node) (major int) {
	if majors := needs.Identify(node.Name).Majors(); len(majors) > 0 {
		major = majors[0]
	}
	if node.File != nil {
		for _, module := range slices.Concat(node.File.Modules, node.File.Prelinked) {
			major = max(major, module.CUDAMajor)
		}
	}
	return major
}

// newestNode returns the first of a unit's files that is of its newest CUDA major, and that major.
func (u *unit) newestNode() (newest *ldso.Node, major int) {
	for _, node := range u.nodes {
		if m := cudaMajor(node); m > major {
			newest, major = node, m
		}
	}
	return newest, major
}

// driver returns the least CUDA version that the driver must support for a unit.
func (fs fits) driver(u *unit) version.Version {
	_, major := u.newestNode()
	least := version.Version{Major: major, Minor: version.UnknownMinor}
	raise := func(isa version.Version) {
		if release := compat.ReleaseForISA(isa); release.Compare(least) > 0 {
			least = release
		}
	}
	raise(onlyPTX(u.file))
	for _, node := range u.nodes {
		if node.File != nil && !needs.Identify(node.Name).IsCUDA() { // NVIDIA's libraries leave out what the driver cannot compile.
			for _, f := range fs.of(node.File) {
				raise(f.ptxISA)
			}
		}
	}
	return least
}

// onlyPTX returns the newest ISA of a file whose kernels are all PTX. Every GPU needs a driver that reads it.
func onlyPTX(file *object.File) (isa version.Version) {
	for _, module := range file.Modules {
		for _, image := range module.Images {
			if !image.PTX && !module.NoKernels {
				return version.Unknown()
			} else if image.ISA.Compare(isa) > 0 {
				isa = image.ISA
			}
		}
	}
	return isa
}

func leastDriver(cuda version.Version, file *object.File) LeastDriver {
	if cuda.Exact() {
		return LeastDriver{cuda.String(), compat.DriverFor(cuda, file.OS == "windows")}
	}
	return LeastDriver{cuda.String(), compat.DriverForMajor(cuda.Major, file.OS == "windows")}
}
