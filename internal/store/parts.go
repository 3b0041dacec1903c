package store

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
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

// Files of a conda prefix, relative to the prefix.
const (
	// CondaMeta is the directory in which conda keeps one JSON record for each installed package.
	CondaMeta = "conda-meta"
	// CondaHistory is conda's log of commands. Without this file, conda does not accept the prefix as an environment.
	CondaHistory = CondaMeta + "/history"
)

// Record returns the file in which conda describes an installed package, relative to the prefix.
func (p Part) Record() string {
	return CondaMeta + "/" + p.Name + "-" + p.Version + "-" + p.Build + ".json"
}

// NamesOf returns the names of some parts.
func NamesOf(parts []Part) []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return names
}

// DefaultComponents returns what is installed when nothing is required.
func DefaultComponents() []component.Name {
	return []component.Name{component.NVCC, component.NVRTC.Dev()}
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
	name = name.Plain()
	isWindows := c.Platform.OS == "windows"
	if isWindows && name.Row().LinuxOnly {
		return nil
	}
	if c.Source != CondaForge {
		return name.Row().Archive.Keys.For(c.CUDA)
	}
	packages := advice.Installer{Windows: isWindows, Arch: c.Platform.Arch}.CondaPackages(name, c.CUDA)
	if at := slices.Index(packages, "cuda-nvcc"); at >= 0 {
		// The package cuda-nvcc depends on gcc and a sysroot, which take several hundred MB and are used only in an
		// activated conda environment. Install just its CUDA parts: cuda-nvcc-impl, and on Linux cuda-driver-dev, which
		// has the stub libcuda.so for linking.
		packages[at] = "cuda-nvcc-impl"
		if !isWindows {
			packages = append(packages, "cuda-driver-dev")
		}
	}
	return packages
}

// Lacks returns the first of some components that the release does not have, and whether there is one. It ignores gxx,
// because the host compiler is installed apart from the toolkit.
func (c Catalog) Lacks(components []component.Name) (component.Name, bool) {
	for _, name := range components {
		if name != component.GXX && len(c.PartsOf(name)) == 0 {
			return name, true
		}
	}
	return "", false
}

// Needed returns the names of the parts of some components and their dependencies, without those that a toolkit has.
func (c Catalog) Needed(components []component.Name, has []string) (needed []string) {
	for _, name := range component.WithNeeds(components...) {
		for _, part := range c.PartsOf(name) {
			if !slices.Contains(has, part) && !slices.Contains(needed, part) {
				needed = append(needed, part)
			}
		}
	}
	return needed
}

// Missing returns what Needed does, plus the parts without which a toolkit cannot compile a kernel: the runtime, the
// basic headers, and one compiler.
func (c Catalog) Missing(components []component.Name, has []string) []string {
	components = append(slices.Clone(components), component.CUDART, component.Headers, component.CRT, component.CCCL)
	all := slices.Concat(has, c.Needed(components, has))
	// Add NVRTC, unless the toolkit will have nvcc. With NVIDIA's archives before CUDA 13 it always will, because the
	// crt headers are in the archive of nvcc.
	if slices.ContainsFunc(c.PartsOf(component.NVCC), func(part string) bool { return !slices.Contains(all, part) }) {
		components = append(components, component.NVRTC)
	}
	return c.Needed(components, has)
}

// CheckAddOn checks the version of a part that belongs to an add-on, such as cuDNN. It returns an error if components
// ask for another version (as in "cudnn=9.10"), or if this version does not work with the CUDA release or the GPUs. It
// returns nil for any part that is not an add-on which components need.
func (c Catalog) CheckAddOn(part Part, components []component.Name, gpus []compat.GPU) error {
	for _, name := range component.WithNeeds(components...) {
		addOn := name.Row().AddOn
		if addOn == nil || !slices.Contains(c.PartsOf(name), part.Name) {
			continue
		}
		if !name.Accepts(part.Version) {
			return fmt.Errorf("%s %s is not version %s", addOn.Title, part.Version, name.Version())
		}
		if err := compat.CheckAddOn(name.Base(), part.Version, c.CUDA, gpus); err != nil {
			return fmt.Errorf("%s %s is unsuitable, because %w", addOn.Title, part.Version, err)
		}
	}
	return nil
}
