package layout

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// matchNix recognizes a directory in a Nix store. Nix has toolkits in two forms. A "merged" one is a single tree of
// links. A "split" one has a directory in the store, called an output, for each package such as cuda_nvcc.
func matchNix(d *disk.Disk, dir, _ string) []Dirs {
	if d.Windows || !d.Named(d.Dir(dir), "store") || !strings.Contains(d.Base(dir), "-") {
		return nil
	}
	_, release := parseStoreName(d.Base(dir))
	if release == "" {
		return []Dirs{Prefix(d, dir, Nix)}
	}
	// Each package of a split toolkit has a store path of its own. Nothing links them,
	// so collect those whose names have the same release. Verification checks their content.
	outputs := d.Children(d.Dir(dir), func(name string) bool {
		_, other := parseStoreName(name)
		return other == release
	})
	slices.SortStableFunc(outputs, func(a, b string) int { return outputRank(d, a, dir) - outputRank(d, b, dir) })
	if len(outputs) == 0 {
		outputs = []string{dir} // The store may not be listable.
	}
	dirs := Dirs{Root: outputs[0], Layout: Nix}
	for _, output := range outputs {
		dirs.addPrefix(d, output)
	}
	return []Dirs{dirs}
}

// outputRank orders the outputs of a split toolkit, the lowest first. The first becomes the root, so an output with
// nvcc leads. If the store has several builds of nvcc, the one at start, where the search began, leads.
func outputRank(d *disk.Disk, output, start string) int {
	name, _ := parseStoreName(d.Base(output))
	switch {
	case name == "cuda_nvcc" && d.Has(output, "bin") && output == start:
		return 0
	case name == "cuda_nvcc" && d.Has(output, "bin"):
		return 1
	case name == "cuda_cudart":
		return 2
	}
	return 3
}

// parseStoreName returns the package and the CUDA release in a name such as HASH-cuda_cudart-12.4.127-lib or
// HASH-cuda12.8-libcublas-12.8.4.1. The release is "" if the name is not that of a split toolkit's output.
func parseStoreName(base string) (name, release string) {
	if !strings.Contains(base, "-cuda") || strings.HasSuffix(base, ".drv") {
		return "", ""
	}
	fields := strings.Split(base, "-")[1:]
	if prefix := strings.TrimPrefix(fields[0], "cuda"); isRelease(prefix) {
		release, fields = prefix, fields[1:]
	}
	if len(fields) < 2 {
		return "", ""
	}
	// A library such as libcufft has version numbers of its own. Its CUDA release is known only from a prefix such as
	// "cuda12.8-".
	isLibrary := release != "" && component.Name(strings.TrimPrefix(fields[0], "lib")).Row() != nil
	if !strings.HasPrefix(fields[0], "cuda_") && !isLibrary {
		return "", ""
	}
	if numbers := strings.SplitN(fields[1], ".", 3); release == "" && len(numbers) >= 2 {
		release = numbers[0] + "." + numbers[1]
	}
	return fields[0], release
}

func nixInstaller(*disk.Disk, Dirs) advice.Installer { return advice.Installer{Manager: advice.Nix} }
