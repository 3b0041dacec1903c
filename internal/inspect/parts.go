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

// checkParts looks for the files that NVRTC and cuDNN open at run time. No header lists them.
// Neither works at all without its first part. The others depend on what a program calls.
func (c *checker) checkParts(u *unit) {
	if u.file.Kind != object.Library {
		return
	}
	for i, name := range partsOf(u) {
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

// partsOf returns the file names of the parts of NVRTC or cuDNN, and none for another library.
func partsOf(u *unit) []string {
	id := needs.Identify(u.path)
	switch {
	case id.Stem == cudalib.NVRTC:
		return builtinsOf(u)
	case id.Stem == string(component.CuDNN) && len(id.Numbers) > 0:
		return cudnnParts(u, id.Numbers[0])
	}
	return nil
}

// builtinsOf reads the name of NVRTC's builtins from its constants. The name has the minor release, which the soname lacks.
func builtinsOf(u *unit) []string {
	file, _, err := binfile.Open(u.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	name, _ := binfile.Mention(file, []string{"lib" + cudalib.Builtins + ".so.", cudalib.Builtins + "64_"})
	switch {
	case name == "":
		return nil
	case u.file.OS == "windows":
		return []string{name + ".dll"}
	}
	return []string{name}
}

// cudnnParts returns the parts of cuDNN that the small library in front of them names, the one that all others need first.
func cudnnParts(u *unit, major int) []string {
	const maxFrontSize = 4 << 20
	var stems []string
	for _, match := range regexp.MustCompile(`(cudnn_[a-z_]+)(\.so|64_)`).FindAllSubmatch(readStart(u.path, maxFrontSize), -1) {
		stems = append(stems, string(match[1]))
	}
	slices.Sort(stems)
	stems = slices.Compact(stems)
	first := slices.IndexFunc(stems, func(stem string) bool { return stem == "cudnn_graph" || stem == "cudnn_ops_infer" }) // cuDNN 9, and 8.
	if first < 0 {
		return nil
	}
	stems[0], stems[first] = stems[first], stems[0]
	if stems[0] == "cudnn_graph" { // It opens the library with most of the kernels in turn.
		stems = append(stems, "cudnn_engines_precompiled")
	}
	format := "lib%s.so.%d"
	if u.file.OS == "windows" {
		format = "%s64_%d.dll"
	}
	names := make([]string, len(stems))
	for i, stem := range stems {
		names[i] = fmt.Sprintf(format, stem, major)
	}
	return names
}
