package store

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// Part is one of NVIDIA's archives, or one conda package. Its JSON form is part of the store's format.
type Part struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Build is the build string of a conda package, such as "he02047a_2".
	Build string `json:"build,omitempty"`
	// Path is the address of an archive below NVIDIA's site, such as "cuda/redist/cuda_nvcc/linux-x86_64/....tar.xz".
	Path   string `json:"path,omitempty"`
	Size   int64  `json:"size,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
}

// Platform is a system and a processor, named as GOOS and GOARCH name them.
type Platform struct{ OS, Arch string }

// String gives "linux-amd64".
func (p Platform) String() string { return p.OS + "-" + p.Arch }

// Catalog says which parts make up the components, in one release of one source.
type Catalog struct {
	Source   Source
	Platform Platform
	CUDA     version.Version
}

// PartsOf returns the names of the archives or packages of one component, without those of its dependencies.
// It returns none if the release does not have the component, as CUDA 11 does not have nvJitLink.
func (c Catalog) PartsOf(name component.Name) []string {
	isWindows := c.Platform.OS == "windows"
	if isWindows && name.Row().LinuxOnly {
		return nil
	}
	if c.Source != CondaForge {
		return name.Row().Archive.Keys.For(c.CUDA)
	}
	packages := advice.Installer{Windows: isWindows, Arch: c.Platform.Arch}.CondaPackages(name, c.CUDA)
	if at := slices.Index(packages, "cuda-nvcc"); at >= 0 {
		// cuda-nvcc also brings gcc and a sysroot, several hundred MB that only an activated environment uses.
		// These two packages are the CUDA parts of it. The second has the driver's stub, which Windows does not need.
		packages[at] = "cuda-nvcc-impl"
		if !isWindows {
			packages = append(packages, "cuda-driver-dev")
		}
	}
	return packages
}

// Lacks returns the first of some components that the release does not have.
func (c Catalog) Lacks(components []component.Name) (component.Name, bool) {
	for _, name := range components {
		if len(c.PartsOf(name)) == 0 {
			return name, true
		}
	}
	return "", false
}

// Missing returns the names of the parts that a toolkit needs besides those that it has: for the components, for their
// dependencies, and to be able to compile a kernel.
func (c Catalog) Missing(components []component.Name, has []string) (missing []string) {
	lacks := func(part string) bool { return !slices.Contains(has, part) && !slices.Contains(missing, part) }
	add := func(components ...component.Name) {
		for _, name := range component.WithNeeds(components...) {
			for _, part := range c.PartsOf(name) {
				if lacks(part) {
					missing = append(missing, part)
				}
			}
		}
	}
	add(components...)
	add(component.CUDART, component.Headers, component.CRT, component.CCCL)
	// Either compiler will do. Before CUDA 13, nvcc is already there, because its archive has the crt headers.
	if slices.ContainsFunc(c.PartsOf(component.NVCC), lacks) {
		add(component.NVRTC)
	}
	return missing
}
