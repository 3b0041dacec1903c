package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// GPU is one device. A GPU that the user gave with --gpu has no Name, and only such a GPU can have Suffix or WithPTX.
type GPU struct {
	Name       string
	Capability Capability
	Suffix     Suffix // As in "90a".
	WithPTX    bool   // As in "8.6+PTX": build PTX too, which the driver can compile for later GPUs.
}

// String gives "NVIDIA H100 (compute capability 9.0)", or "compute capability 9.0".
func (g GPU) String() string {
	if g.Name == "" {
		return "compute capability " + g.Capability.String() + string(g.Suffix)
	}
	return fmt.Sprintf("%s (compute capability %s)", g.Name, g.Capability)
}

// ParseGPUs reads the value of --gpu: a list such as "8.6+PTX, sm_90a", separated by commas, semicolons or spaces.
// The result is sorted, and has each capability and suffix once.
func ParseGPUs(list string) ([]GPU, error) {
	var gpus []GPU
	isSeparator := func(r rune) bool { return strings.ContainsRune(",; \t\r\n\"'", r) }
	for field := range strings.FieldsFuncSeq(list, isSeparator) {
		gpu, err := parseGPU(field)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(gpus, func(other GPU) bool { return other.compare(gpu) == 0 })
		if at < 0 {
			gpus = append(gpus, gpu)
		} else if gpu.WithPTX {
			gpus[at].WithPTX = true
		}
	}
	slices.SortFunc(gpus, GPU.compare)
	return gpus, nil
}

func (g GPU) compare(other GPU) int {
	return cmp.Or(g.Capability.Compare(other.Capability), cmp.Compare(g.Suffix, other.Suffix))
}

// parseGPU reads "8.6", "86", "sm_86" or "compute_86" in any letter case. A suffix and "+PTX" may follow.
func parseGPU(text string) (GPU, error) {
	var gpu GPU
	bare := strings.ToLower(text)
	for _, prefix := range []string{"sm_", "sm", "compute_"} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	bare, gpu.WithPTX = strings.CutSuffix(bare, "+ptx")
	bare, gpu.Suffix = cutSuffix(bare)
	switch numbers, _ := version.Numbers(bare); len(numbers) {
	case 1:
		gpu.Capability = FromNumber(numbers[0])
	case 2:
		gpu.Capability = Capability{numbers[0], numbers[1]}
	}
	// The lower bound also refuses a lone major, such as "12", which would otherwise be read as 1.2.
	if c := gpu.Capability; c.Major < 3 || c.Major > 99 || c.Minor > 9 {
		return GPU{}, fmt.Errorf("%.40q is not a GPU's compute capability: write it as 8.6 or sm_86, or as 8.6+PTX or 90a", text)
	}
	if oldest, _ := gpu.Suffix.introduced(); gpu.Capability.Compare(oldest) < 0 {
		return GPU{}, fmt.Errorf("%.40q is not a target: the suffix %q exists only from compute capability %s", text, gpu.Suffix, oldest)
	}
	return gpu, nil
}

// JoinGPUs writes a list that ParseGPUs reads: "8.6+PTX, 9.0a".
func JoinGPUs(gpus []GPU) string {
	names := make([]string, len(gpus))
	for i, gpu := range gpus {
		names[i] = gpu.Capability.String() + string(gpu.Suffix)
		if gpu.WithPTX {
			names[i] += "+PTX"
		}
	}
	return strings.Join(names, ", ")
}

// cutSuffix splits "90a" into "90" and its suffix.
func cutSuffix(name string) (rest string, suffix Suffix) {
	for _, suffix := range []Suffix{ArchSpecific, FamilyWide} {
		if rest, found := strings.CutSuffix(name, string(suffix)); found {
			return rest, suffix
		}
	}
	return name, NoSuffix
}

// introduced returns the oldest capability that can have the suffix, and the first release that accepts it. The
// source is what the real nvcc accepts, and the tests compare these values with it.
func (s Suffix) introduced() (Capability, version.Version) {
	switch s {
	case ArchSpecific:
		return Capability{9, 0}, version.Version{Major: 12, Minor: 0}
	case FamilyWide:
		return Capability{10, 0}, version.Version{Major: 12, Minor: 9}
	}
	return Capability{}, version.Unknown()
}

// checkSuffix returns an error unless the toolkit can compile for a GPU's suffix. An older target cannot
// stand in for one with a suffix, because the source uses instructions that only this target has.
func (t Toolkit) checkSuffix(gpu GPU) error {
	if gpu.Suffix == NoSuffix {
		return nil
	}
	_, first := gpu.Suffix.introduced()
	isTooOld := t.Version.Exact() && t.Version.Compare(first) < 0
	if fit := t.FitGPU(gpu.Capability).Fit; isTooOld || fit == GPUOlderCubin || fit == GPUOnlyPTX {
		return fmt.Errorf("%s is too new for it", gpu)
	}
	return nil
}
