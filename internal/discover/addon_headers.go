package discover

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// splitLibraryDir cuts /usr/lib/x86_64-linux-gnu/nvshmem/12 into the prefix /usr and the build "nvshmem/12".
func splitLibraryDir(d *disk.Disk, dir string) (prefix string, build []string) {
	const maxDepth = 4
	for at := dir; len(build) < maxDepth && d.Dir(at) != at; at = d.Dir(at) {
		if d.Named(at, "lib", "lib64", "bin") {
			return d.Dir(at), slices.DeleteFunc(build, func(name string) bool { return name == d.Base(ldso.MultiarchDir(d)) || name == cudafile.WindowsArch(d) })
		}
		build = slices.Insert(build, 0, d.Base(at))
	}
	return "", nil
}

// findHeaders returns the directory of the headers that go with a library, and the version that they define.
// numbers are those in the library's real name.
func (s addOnSearch) findHeaders(row *component.Row, library string, numbers []int, at place) (dir, version string) {
	d := s.disk
	var candidates []string
	// If the library is a link, the headers beside its target come first. apt's alternatives link one of
	// several builds into /usr/lib, and each build has its own headers, such as /usr/include/nvshmem_12.
	for _, file := range disk.Unique([]string{d.Real(library), library}) {
		prefix, build := splitLibraryDir(d, d.Dir(file))
		// In PREFIX/lib/python3.12/site-packages/tensorrt_libs, the lib is Python's, and PREFIX/include is unrelated.
		inPython := slices.Contains(build, "site-packages") || slices.Contains(build, "dist-packages")
		if prefix == "" || inPython {
			continue
		}
		if _, sticky := d.IsShared(prefix); sticky { // For a library in /tmp/lib, any user could have made /tmp/include.
			continue
		}
		include := d.Join(prefix, "include")
		candidates = append(candidates, d.Join(include, build...), d.Join(include, strings.Join(build, "_")), include)
		if prefix == "/usr" {
			candidates = append(candidates, d.Join(include, d.Base(ldso.MultiarchDir(d))))
		}
	}
	// If the toolkit has the same directory under another name, through a link, report that name.
	for i, candidate := range candidates {
		if same := indexOfDir(d, at.includes, candidate); same >= 0 {
			candidates[i] = at.includes[same]
		}
	}
	for _, dir := range disk.Unique(append(candidates, at.includes...)) {
		if d.CheckFile(d.Join(dir, row.Headers[0])) != nil {
			continue
		}
		defined := headerVersion(d, row.AddOn, dir)
		n := min(2, len(defined), len(numbers)) // Compare the major and the minor, as far as both sides have them.
		if slices.Equal(defined[:n], numbers[:n]) {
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
	d := s.disk
	dirs := []string{d.Dir(dll)}
	if prefix, build := splitLibraryDir(d, d.Dir(dll)); prefix != "" {
		lib := d.Join(d.Join(prefix, "lib"), build...)
		arch := cudafile.WindowsArch(d)
		dirs = []string{d.Join(lib, arch), lib, d.Join(prefix, "lib", arch), d.Join(prefix, "lib")}
	}
	isImport := func(name string) bool { return strings.HasSuffix(name, ".lib") && row.OwnsFile(name) }
	for _, dir := range dirs {
		if len(d.Children(dir, isImport)) > 0 {
			return dir
		}
	}
	return ""
}
