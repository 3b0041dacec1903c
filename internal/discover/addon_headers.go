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

// splitLibraryDir splits a directory of libraries at its lib, lib64 or bin. prefix is the directory above that one.
// build is the elements below it, without the one that names the processor. For example,
// /usr/lib/x86_64-linux-gnu/nvshmem/12 gives "/usr" and ["nvshmem", "12"]. prefix is "" if there is no such
// directory.
func splitLibraryDir(d *disk.Disk, dir string) (prefix string, build []string) {
	const maxDepth = 4
	namesProcessor := func(name string) bool {
		return name == d.Base(ldso.MultiarchDir(d)) || name == cudafile.WindowsArch(d)
	}
	for at := dir; len(build) < maxDepth && d.Dir(at) != at; at = d.Dir(at) {
		if d.Named(at, "lib", "lib64", "bin") {
			return d.Dir(at), slices.DeleteFunc(build, namesProcessor)
		}
		build = slices.Insert(build, 0, d.Base(at))
	}
	return "", nil
}

// findHeaders returns the directory of the headers that go with a library, and the version that they define. numbers
// is the version in the library's file name after links are resolved: [9, 1, 0] for libcudnn.so.9.1.0.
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
		// For a library in /tmp/lib, any user could have made /tmp/include.
		_, sticky := d.IsShared(prefix)
		if sticky {
			continue
		}
		include := d.Join(prefix, "include")
		candidates = append(candidates, d.Join(include, build...), d.Join(include, strings.Join(build, "_")), include)
		if prefix == "/usr" {
			candidates = append(candidates, d.Join(include, d.Base(ldso.MultiarchDir(d))))
		}
	}
	// Use the toolkit's own name for a directory that is reached through a link. For example, report ROOT/include
	// instead of ROOT/targets/x86_64-linux/include, so that IncludePaths does not list one directory twice.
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

// headerVersion returns the version that an add-on's headers in dir define, such as [9, 10, 2], or none.
func headerVersion(d *disk.Disk, addOn *component.AddOn, dir string) []int {
	for _, header := range addOn.VersionHeaders {
		for _, macros := range addOn.VersionMacros {
			if numbers := definedNumbers(d, d.Join(dir, header), macros); len(numbers) > 0 {
				return numbers
			}
		}
	}
	return nil
}

// definedNumbers returns the values of the macros, up to the first that the header does not define as a number.
func definedNumbers(d *disk.Disk, header string, macros [3]string) (numbers []int) {
	for _, macro := range macros {
		number, _ := d.Macro(header, macro)
		if number < 0 {
			break
		}
		numbers = append(numbers, number)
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
