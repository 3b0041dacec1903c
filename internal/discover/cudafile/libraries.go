package cudafile

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Libraries returns the files in a directory that are named like one library, best first: the newest
// soname, then its longer names, and last the bare name, which may be stale.
func Libraries(d *disk.Disk, dir, stem string) []string {
	type candidate struct {
		file    string
		numbers []int
		series  int
	}
	parse := func(file string) (cudalib.Name, bool) {
		// Comparing first saves parsing each file's name for each stem.
		if rest := strings.TrimPrefix(file, "lib"); len(rest) < len(stem) || !strings.EqualFold(rest[:len(stem)], stem) {
			return cudalib.Name{}, false
		}
		name, ok := cudalib.Parse(file)
		return name, ok && name.Stem == stem && d.Windows == strings.HasSuffix(d.Fold(file), ".dll")
	}
	var files []string
	row, _ := component.OfStem(stem)
	if row != nil {
		files = d.Entries(dir)
	} else { // The cached listing has only the table's libraries.
		files, _ = d.Machine.List(dir, func(file string) bool { _, ok := parse(file); return ok })
	}
	var candidates []candidate
	for _, file := range files {
		if name, ok := parse(file); ok {
			candidates = append(candidates, candidate{file: file, numbers: append(name.Numbers, -1)})
		}
	}
	// A file's version need not start with its soname's number: libcufile.so.0 is libcufile.so.1.14.1,
	// and libcupti.so.12 is libcupti.so.2025.2.1. So such a file comes after the sonames.
	series := func(c candidate) int {
		const sonameLength = 3 // At most two numbers, and the -1.
		if row != nil && !component.IsCore(row.Name) && !slices.ContainsFunc(candidates, func(other candidate) bool {
			return other.numbers[0] == c.numbers[0] && len(other.numbers) <= sonameLength
		}) {
			return -1
		}
		return c.numbers[0]
	}
	for i := range candidates {
		candidates[i].series = series(candidates[i])
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(b.series-a.series, b.numbers[0]-a.numbers[0], len(a.numbers)-len(b.numbers), slices.Compare(b.numbers, a.numbers))
	})
	paths := make([]string, len(candidates))
	for i, c := range candidates {
		paths[i] = d.Join(dir, c.file)
	}
	return paths
}

// HasLibrary reports whether a directory has a file that is named like one of the table's libraries, on any system.
func HasLibrary(d *disk.Disk, dir, stem string) bool {
	return slices.ContainsFunc(d.Entries(dir), func(file string) bool {
		name, ok := cudalib.Parse(file)
		return ok && name.Stem == stem
	})
}

// RealName parses the name of the file behind a library's links, if that is still a name of the same library.
// The link's own name can mislead: people link libcudart.so.12 to version 11.
func RealName(d *disk.Disk, file string) cudalib.Name {
	name, _ := cudalib.Parse(d.Base(file))
	if target, ok := cudalib.Parse(d.Base(d.Real(file))); ok && target.Stem == name.Stem && len(target.Numbers) > 0 {
		return target
	}
	return name
}

// PickLibrary returns the first good file of a library in a directory that can belong to a CUDA major, which
// may be 0. If there is none, the error is the fault of the first bad file, or nil.
func PickLibrary(d *disk.Disk, dir, stem string, major int) (string, error) {
	var fault error
	for _, file := range Libraries(d, dir, stem) {
		name, _ := cudalib.Parse(d.Base(file))
		if len(name.Numbers) == 0 {
			name = RealName(d, file)
		}
		if !component.Fits(name, major) {
			continue
		}
		err := d.CheckLibrary(file)
		if err == nil {
			return file, nil
		}
		// A development package leaves its bare link dangling until the library is installed.
		if !disk.IsAbsent(err) || len(name.Numbers) > 0 {
			fault = cmp.Or(fault, LibraryFault(file, err))
		}
	}
	return "", fault
}

// LibraryFault describes what is wrong with a file that a listing showed.
func LibraryFault(file string, err error) error {
	if disk.IsAbsent(err) {
		return errors.New(file + ": the link is broken")
	}
	return errors.New(file + ": " + disk.Reason(err))
}

// StaticName returns the file name of a static library, or on Windows of an import library.
func StaticName(d *disk.Disk, name string) string {
	if d.Windows {
		return name + ".lib"
	}
	return "lib" + strings.TrimPrefix(name, "lib") + ".a"
}
