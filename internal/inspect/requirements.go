package inspect

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// requirements are the Requires-Dist lines of a wheel or an installed package.
type requirements []pyenv.Requirement

// bring returns the requirement through which pip installs a library on the system goos. If there are several, it
// prefers one that always applies to one that is only in an extra.
func (list requirements) bring(library, goos string) (best pyenv.Requirement, ok bool) {
	for _, r := range list {
		if r.AppliesTo(goos) && brings(r, library) && (!ok || r.OnlyWithExtra() == "") {
			best, ok = r, true
		}
	}
	return best, ok
}

// brings reports whether pip gets a library when it installs one requirement.
func brings(r pyenv.Requirement, library string) bool {
	if kind := kindOfLibrary(library); kind != nil {
		return r.Name == kind.name || kind.name == "torch" && requiresTorch(r)
	}
	id := needs.Identify(library)
	if id.Row == nil {
		// It is no library of NVIDIA's, so guess from the names: the package tbb has libtbb.so.12, and libcudf-cu12 has
		// libcudf.so.
		stem, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(library), "lib"), ".")
		name, _, _ := strings.Cut(strings.TrimPrefix(r.Name, "lib"), "-cu1")
		return name != "" && strings.HasPrefix(strings.ReplaceAll(stem, "_", "-")+"-", name+"-")
	}
	if contradicts(r, id) {
		return false
	}
	majors := id.Majors()
	if len(majors) == 0 {
		majors = []int{11, 12, 13, 14}
	}
	return slices.ContainsFunc(majors, func(major int) bool {
		return slices.Contains(component.WithNeeds(components(r, major)...), id.Row.Name)
	})
}

// contradicts reports whether a requirement pins the library's own package to another major
// than the soname has, as nvidia-cudnn-cu12~=8.9 does for libcudnn.so.9.
func contradicts(r pyenv.Requirement, library needs.Identity) bool {
	_, row := component.OfStem(library.Stem)
	versionIsSoname := row.FollowsMajor || len(row.Sonames) > 0 || library.Component() != library.Row.Name
	isOwnPackage := strings.Contains(r.Name, string(library.Row.Name)) || library.Row.Name == component.CUDART && strings.Contains(r.Name, "cuda-runtime")
	// A number of three digits, as in cudart64_110.dll or nvrtc64_120_0.dll, is not the package's major version.
	const leastDLLNumber = 100
	hasNumber := len(library.Numbers) > 0 && library.Numbers[0] < leastDLLNumber
	return versionIsSoname && isOwnPackage && hasNumber && r.Major > 0 && r.Major != library.Numbers[0]
}

func requiresTorch(r pyenv.Requirement) bool {
	return r.Name == "torch" || r.Name == "torchvision" || r.Name == "torchaudio"
}

// components returns what a requirement installs of one CUDA major.
func components(r pyenv.Requirement, major int) []component.Name {
	hasExtra := func(extras ...string) bool {
		return slices.ContainsFunc(r.Extras, func(extra string) bool { return slices.Contains(extras, extra) })
	}
	number := strconv.Itoa(major)
	// The sources of these lists are jax_plugins/cuda/plugin_setup.py in jax-ml/jax, the extra "ctk" in CuPy's
	// setup.py, and python/packaging/libs_wheel/setup.py in NVIDIA/TensorRT. The package names torch, tensorflow and
	// tensorrt do not say which CUDA major pip will install, so they match every major. cuBLAS, cuSPARSE and nvJitLink
	// are not listed, because cuSOLVER depends on them and the caller adds dependencies.
	common := []component.Name{component.CUDART, component.NVRTC, component.CuFFT, component.CuSOLVER}
	switch {
	case requiresTorch(r):
		return append(common, component.CUPTI, component.CuRAND, component.CuDNN, component.NCCL, "cusparselt", "cufile", "nvshmem", "nvtx")
	case r.Name == "tensorflow" && hasExtra("and-cuda"):
		return append(common, component.CUPTI, component.CuRAND, component.CuDNN, component.NCCL)
	case r.Name == "jax" && hasExtra("cuda", "cuda"+number, "cuda"+number+"-pip"), r.Name == "jax-cuda"+number+"-plugin" && hasExtra("with-cuda"):
		return append(common, component.CUPTI, component.CuDNN, component.NCCL, "nvshmem")
	case r.Name == "cupy-cuda"+number+"x" && hasExtra("ctk"):
		return append(common, component.CuRAND)
	case r.Name == "tensorrt", r.Name == "tensorrt-cu"+number, r.Name == "tensorrt-libs":
		return []component.Name{"tensorrt", component.CUDART}
	}
	var names []component.Name
	for i := range component.Table {
		row := &component.Table[i]
		byName := slices.Contains(wheelNames(row.Name, major), r.Name)
		byExtra := r.Name == "cuda-toolkit" && (r.Major == 0 || r.Major == major) && row.AddOn == nil && hasExtra("all", string(row.Name))
		if byName || byExtra {
			names = append(names, row.Name)
		}
	}
	return names
}

// wheelNames returns the names of a component's wheels for one CUDA major, without the versions that the table adds to some.
func wheelNames(name component.Name, major int) []string {
	var names []string
	for _, spec := range name.PackagesFrom(component.Pip, version.Version{Major: major, Minor: version.UnknownMinor}) {
		wheel, _, _ := strings.Cut(spec, "=")
		names = append(names, wheel)
	}
	return names
}
