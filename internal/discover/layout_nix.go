package discover

import (
	"slices"
	"strings"
)

// nixShapes is a path in a Nix store: a merged tree of links, or one of a toolkit's split outputs.
func nixShapes(d *disk, dir, _ string) []shape {
	if !d.isStorePath(dir) {
		return nil
	}
	_, family := parseStoreName(d.Base(dir))
	if family == "" {
		return []shape{d.prefixShape(dir, Nix)}
	}
	// Nothing but their names ties the outputs together. Their contents are still verified.
	outputs := d.children(d.Dir(dir), func(name string) bool {
		_, other := parseStoreName(name)
		return other == family
	})
	slices.SortStableFunc(outputs, func(a, b string) int { return d.outputRank(a, dir) - d.outputRank(b, dir) })
	if len(outputs) == 0 {
		outputs = []string{dir} // The store may not be listed.
	}
	s := shape{root: outputs[0], layout: Nix}
	for _, output := range outputs {
		d.addPrefix(&s, output)
	}
	return []shape{s}
}

func (d *disk) isStorePath(dir string) bool {
	return !d.Windows && d.named(d.Dir(dir), "store") && strings.Contains(d.Base(dir), "-")
}

// outputRank puts the compiler first, as the root. A store may hold several builds of it: then the lead's.
func (d *disk) outputRank(output, lead string) int {
	name, _ := parseStoreName(d.Base(output))
	switch {
	case name == "cuda_nvcc" && d.has(output, "bin") && output == lead:
		return 0
	case name == "cuda_nvcc" && d.has(output, "bin"):
		return 1
	case name == "cuda_cudart":
		return 2
	}
	return 3
}

// parseStoreName reads HASH-cuda_cudart-12.4.127-lib and HASH-cuda12.8-libcublas-12.8.4.1. The
// family is the toolkit's release, or "" for what is no split output of a toolkit.
func parseStoreName(base string) (name, family string) {
	if !strings.Contains(base, "-cuda") || strings.HasSuffix(base, ".drv") {
		return "", ""
	}
	fields := strings.Split(base, "-")[1:]
	if release := strings.TrimPrefix(fields[0], "cuda"); isRelease(release) {
		family, fields = release, fields[1:]
	}
	if len(fields) < 2 || !strings.HasPrefix(fields[0], "cuda_") && (family == "" || !isKnownStem(strings.TrimPrefix(fields[0], "lib"))) {
		return "", ""
	}
	if numbers := strings.SplitN(fields[1], ".", 3); family == "" && len(numbers) >= 2 {
		family = numbers[0] + "." + numbers[1]
	}
	return fields[0], family
}
