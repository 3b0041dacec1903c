package inspect

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// cudaMajor returns the CUDA major that a file was built for, judging by its name and its GPU code. If its name exists
// in several majors, the oldest counts. The result is 0 if neither gives a major.
func cudaMajor(node *ldso.Node) (major int) {
	if majors := needs.Identify(node.Name).Majors(); len(majors) > 0 {
		major = majors[0]
	}
	if node.File == nil {
		return major
	}
	major = max(major, node.File.KernelMajor())
	// A module with no kernels normally says nothing about the driver. The exception is a program that does not link
	// the shared cudart. The empty module that nvcc adds then shows that it contains the static cudart, which refuses
	// to start on a driver for an older major.
	linksRuntime := slices.ContainsFunc(node.File.Needed, func(name string) bool { return needs.Identify(name).Stem == cudalib.Runtime })
	if major == 0 && node.File.Kind == object.Program && !linksRuntime {
		for _, module := range node.File.Modules {
			major = max(major, module.CUDAMajor)
		}
	}
	return major
}

// majors returns the CUDA majors that a unit may be for: those in which the names of all its libraries exist. If one of
// them built the unit's kernels, it returns only that one.
func (u *unit) majors() needs.Majors {
	var majors needs.Majors
	for _, node := range u.nodes {
		majors = majors.Narrow(needs.Identify(node.Name).Majors()...)
	}
	return majors.Narrow(u.file.KernelMajor())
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
		// Ignore the PTX in NVIDIA's own libraries, because those libraries work with any driver of their CUDA major.
		if node.File != nil && !needs.Identify(node.Name).IsCUDA() {
			for _, f := range fs.of(node.File) {
				raise(f.ptxISA)
			}
		}
	}
	return least
}

// onlyPTX returns the newest PTX version (ISA) in a file whose kernels are all PTX, with no cubin. On any GPU, the
// driver must be able to compile that version. For any other file it returns an unknown version.
func onlyPTX(file *object.File) (isa version.Version) {
	for _, module := range file.Modules {
		if module.NoKernels {
			continue
		}
		for _, image := range module.Images {
			if !image.PTX {
				return version.Unknown()
			}
			if image.ISA.Compare(isa) > 0 {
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
