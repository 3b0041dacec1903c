package layout

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// matchNix recognizes a path in a Nix store: a merged tree of links, or one of a toolkit's split outputs.
func matchNix(d *disk.Disk, dir, _ string) []Dirs {
	if d.Windows || !d.Named(d.Dir(dir), "store") || !strings.Contains(d.Base(dir), "-") {
		return nil
	}
	_, release := parseStoreName(d.Base(dir))
	if release == "" {
		return []Dirs{Prefix(d, dir, Nix)}
	}
	// Only their names tie the outputs together. Their contents are still verified.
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

// outputRank puts the compiler first, as the root. Of several builds of it, the one where the search began wins.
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

// parseStoreName reads HASH-cuda_cudart-12.4.127-lib and HASH-cuda12.8-libcublas-12.8.4.1.
// The release is "" for anything but a split output of a toolkit.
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
	if isLibrary := component.Name(strings.TrimPrefix(fields[0], "lib")).Row() != nil; !strings.HasPrefix(fields[0], "cuda_") && (release == "" || !isLibrary) {
		return "", ""
	}
	if numbers := strings.SplitN(fields[1], ".", 3); release == "" && len(numbers) >= 2 {
		release = numbers[0] + "." + numbers[1]
	}
	return fields[0], release
}

func nixInstaller(*disk.Disk, Dirs) advice.Installer { return advice.Installer{Manager: advice.Nix} }
