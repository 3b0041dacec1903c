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

type requirements []pyenv.Requirement

// bring returns a requirement that installs a library, and prefers one that is not in an extra.
func (list requirements) bring(library needs.Identity, goos string) (best pyenv.Requirement, ok bool) {
	for _, r := range list {
		if r.AppliesTo(goos) && brings(r, library) && (!ok || r.OnlyWithExtra() == "") {
			best, ok = r, true
		}
	}
	return best, ok
}

func brings(r pyenv.Requirement, library needs.Identity) bool {
	if library.Row == nil {
		return false
	}
	// cuDNN's soname has its own major.
	if library.Row.Name == component.CuDNN && strings.Contains(r.Name, "cudnn") &&
		r.Major > 0 && len(library.Numbers) > 0 && r.Major != library.Numbers[0] {
		return false
	}
	majors := library.Majors()
	if len(majors) == 0 {
		majors = []int{11, 12, 13}
	}
	return slices.ContainsFunc(majors, func(major int) bool {
		return slices.Contains(component.WithNeeds(components(r, major)...), library.Row.Name)
	})
}

// components returns what the requirement installs of one CUDA major.
func components(r pyenv.Requirement, major int) (names []component.Name) {
	hasExtra := func(extras ...string) bool {
		return slices.ContainsFunc(r.Extras, func(extra string) bool { return slices.Contains(extras, extra) })
	}
	number := strconv.Itoa(major)
	if r.Name == "torch" || r.Name == "torchvision" ||
		r.Name == "tensorflow" && hasExtra("and-cuda") || r.Name == "jax" && hasExtra("cuda", "cuda"+number) {
		// From their METADATA. Each requires nearly all of these, and the wheel cannot tell which build pip will take.
		return []component.Name{
			component.CUDART, component.NVRTC, component.CUPTI, component.CuFFT, component.CuRAND, component.CuSOLVER,
			component.CuDNN, component.NCCL, "cusparselt", "cufile", "nvshmem", "nvtx",
		}
	}
	for i := range component.Table {
		row := &component.Table[i]
		packages := row.Name.PackagesFrom(component.Pip, version.Version{Major: major, Minor: version.UnknownMinor})
		byName := slices.ContainsFunc(packages, func(name string) bool {
			return strings.TrimSuffix(strings.TrimSuffix(name, "="), "-libs") == strings.TrimSuffix(r.Name, "-libs")
		})
		byExtra := r.Name == "cuda-toolkit" && (r.Major == 0 || r.Major == major) && row.AddOn == nil && hasExtra("all", string(row.Name))
		if byName || byExtra {
			names = append(names, row.Name)
		}
	}
	return names
}
