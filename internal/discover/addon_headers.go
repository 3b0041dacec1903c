package discover

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// splitLibraryDir cuts /usr/lib/x86_64-linux-gnu/nvshmem/12 into the prefix /usr and the build "nvshmem/12".
func splitLibraryDir(d *disk.Disk, dir string) (prefix string, build []string) {
	const maxDepth = 4
	for at := dir; len(build) < maxDepth && d.Dir(at) != at; at = d.Dir(at) {
		if d.Named(at, "lib", "lib64", "bin") {
			return d.Dir(at), slices.DeleteFunc(build, func(name string) bool { return name == d.Base(ldso.MultiarchDir(d)) || name == "x64" })
		}
		build = slices.Insert(build, 0, d.Base(at))
	}
	return "", nil
}

// findHeaders returns the directory of the headers that go with a library, and the version that they define.
// numbers are those in the library's real name.
func (s addOnSearch) findHeaders(row *component.Row, library string, numbers []int, at place) (dir, version string) {
	d := s.Disk
	var candidates []string
	// Where the library is a link, its real place comes first: apt's alternatives link one build into /usr/lib.
	for _, file := range disk.Unique([]string{d.Real(library), library}) {
		prefix, build := splitLibraryDir(d, d.Dir(file))
		if prefix == "" || slices.Contains(build, "site-packages") || slices.Contains(build, "dist-packages") { // That lib is Python's.
			continue
		}
		if _, sticky := d.IsShared(prefix); sticky { // Anyone could have put headers there.
			continue
		}
		include := d.Join(prefix, "include")
		candidates = append(candidates, d.Join(include, build...), d.Join(include, strings.Join(build, "_")), include)
		if prefix == "/usr" {
			candidates = append(candidates, d.Join(include, d.Base(ldso.MultiarchDir(d))))
		}
	}
	// Keep the name by which the toolkit lists a directory.
	for i, candidate := range candidates {
		if same := slices.IndexFunc(at.includes, func(dir string) bool { return d.Equal(d.Real(dir), d.Real(candidate)) }); same >= 0 {
			candidates[i] = at.includes[same]
		}
	}
	for _, dir := range disk.Unique(append(candidates, at.includes...)) {
		if d.CheckFile(d.Join(dir, row.Headers[0])) != nil {
			continue
		}
		defined := headerVersion(d, row.AddOn, dir)
		if n := min(2, len(defined), len(numbers)); slices.Equal(defined[:n], numbers[:n]) {
			return dir, joinNumbers(defined)
		}
	}
	return "", ""
}

func headerVersion(d *disk.Disk, addOn *component.AddOn, dir string) (numbers []int) {
	for _, header := range addOn.VersionHeaders {
		for _, macro := range addOn.VersionMacros {
			number, _ := d.Macro(d.Join(dir, header), macro)
			if number < 0 {
				break
			}
			numbers = append(numbers, number)
		}
		if len(numbers) > 0 {
			break
		}
	}
	return numbers
}

func joinNumbers(numbers []int) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.Itoa(number)
	}
	return strings.Join(texts, ".")
}

// findImports returns the directory of the import library that goes with a DLL, or "".
func (s addOnSearch) findImports(row *component.Row, dll string) string {
	d := s.Disk
	dirs := []string{d.Dir(dll)}
	if prefix, build := splitLibraryDir(d, d.Dir(dll)); prefix != "" {
		lib := d.Join(d.Join(prefix, "lib"), build...)
		dirs = []string{d.Join(lib, "x64"), lib, d.Join(prefix, "lib/x64"), d.Join(prefix, "lib")}
	}
	isImport := func(name string) bool { return strings.HasSuffix(name, ".lib") && row.OwnsFile(name) }
	for _, dir := range dirs {
		if len(d.Children(dir, isImport)) > 0 {
			return dir
		}
	}
	return ""
}
