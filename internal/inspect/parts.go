package inspect

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// checkParts looks for the libraries that NVRTC and cuDNN open with dlopen, which their ELF or PE headers do not list.
// The first that PartsOf returns is always needed, so its absence is a failure. The others are needed only for some
// calls, so their absence is a warning.
func (c *checker) checkParts(u *unit) {
	if u.file.Kind != object.Library {
		return
	}
	for i, name := range PartsOf(u.path, u.file) {
		if c.ownCopy(u, name) != "" || c.onAnotherMachine(u.nodes[0], name).Path != "" {
			continue
		}
		finding := Finding{
			ID: LibraryMissing, Status: Failure, File: tidy(u.path), Subject: name, certain: true,
			Summary: fmt.Sprintf("opens %s at run time, which does not come with it", name),
			Fix:     "copy " + name + " from the same release into the same directory",
		}
		if i > 0 {
			finding.Status, finding.doubt = Warning, true
		}
		u.findings = append(u.findings, finding)
	}
}

// PartsOf returns the file names of the parts that NVRTC or cuDNN opens with dlopen, and none for another library.
func PartsOf(path string, library *object.File) []string {
	id := needs.Identify(path)
	switch {
	case id.Stem == cudalib.NVRTC:
		return builtinsOf(path, library)
	case id.Stem == string(component.CuDNN) && len(id.Numbers) > 0:
		return cudnnParts(path, library, id.Numbers[0])
	}
	return nil
}

// builtinsOf reads the name of NVRTC's builtins from its constants. The name has the minor release, which the soname lacks.
func builtinsOf(path string, library *object.File) []string {
	file, _, err := binfile.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	name, _ := binfile.Mention(file, []string{"lib" + cudalib.Builtins + ".so.", cudalib.Builtins + "64_"})
	switch {
	case name == "":
		return nil
	case library.OS == "windows":
		return []string{name + ".dll"}
	}
	return []string{name}
}

// cudnnParts returns the file names of cuDNN's parts. path is the small main library, such as libcudnn.so.9, whose
// constants name the parts. The part that all the others need comes first in the result.
func cudnnParts(path string, library *object.File, major int) []string {
	const maxFrontSize = 4 << 20
	var stems []string
	partName := regexp.MustCompile(`(cudnn_[a-z_]+)(\.so|64_)`)
	for _, match := range partName.FindAllSubmatch(readStart(path, maxFrontSize), -1) {
		stems = append(stems, string(match[1]))
	}
	slices.Sort(stems)
	stems = slices.Compact(stems)
	// The part that all others need is cudnn_graph in cuDNN 9, and cudnn_ops_infer in cuDNN 8.
	first := slices.IndexFunc(stems, func(stem string) bool { return stem == "cudnn_graph" || stem == "cudnn_ops_infer" })
	if first < 0 {
		return nil
	}
	stems[0], stems[first] = stems[first], stems[0]
	if stems[0] == "cudnn_graph" {
		// The main library does not name the part with most of the kernels, because cudnn_graph opens that one.
		stems = append(stems, "cudnn_engines_precompiled")
	}
	format := "lib%s.so.%d"
	if library.OS == "windows" {
		format = "%s64_%d.dll"
	}
	names := make([]string, len(stems))
	for i, stem := range stems {
		names[i] = fmt.Sprintf(format, stem, major)
	}
	return names
}
