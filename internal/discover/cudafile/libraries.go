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

// Libraries returns the files of one library in a directory, the best first. For the stem "cudart", the order is
// libcudart.so.13, libcudart.so.13.0.96, libcudart.so.12, and last libcudart.so, which may be a stale link.
func Libraries(d *disk.Disk, dir, stem string) []string {
	row, _ := component.OfStem(stem)
	var files []string
	if row != nil {
		files = d.Entries(dir)
	} else {
		// d.Entries has only the libraries that the table of components knows, so list the directory again.
		files, _ = d.Machine.List(dir, func(file string) bool {
			_, ok := numbersOf(d, file, stem)
			return ok
		})
	}
	type candidate struct {
		file    string
		numbers []int
		first   int // The first number, or -1 for the bare name.
	}
	var candidates []candidate
	// sonames[12] is true if some file's name could be the soname of series 12: it has at most two numbers.
	sonames := map[int]bool{}
	for _, file := range files {
		numbers, ok := numbersOf(d, file, stem)
		if !ok {
			continue
		}
		c := candidate{file, numbers, -1}
		if len(numbers) > 0 {
			c.first = numbers[0]
		}
		sonames[c.first] = sonames[c.first] || len(numbers) <= 2
		candidates = append(candidates, c)
	}
	// A file's version need not start with its soname's number: libcupti.so.12 links to libcupti.so.2025.2.1.
	// That 2025 must not make the file look newer than its soname, so it sorts after all sonames.
	series := func(c candidate) int {
		if row != nil && !component.IsCore(row.Name) && !sonames[c.first] {
			return -1
		}
		return c.first
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(
			series(b)-series(a),
			b.first-a.first,
			len(a.numbers)-len(b.numbers), // The soname before the longer names.
			slices.Compare(b.numbers, a.numbers),
		)
	})
	paths := make([]string, len(candidates))
	for i, c := range candidates {
		paths[i] = d.Join(dir, c.file)
	}
	return paths
}

// numbersOf returns the version numbers in a file's name, if that is a name of this library on the machine's system.
func numbersOf(d *disk.Disk, file, stem string) (numbers []int, ok bool) {
	// Most files are of other libraries, and comparing the start of the name is much cheaper than parsing it.
	rest := strings.TrimPrefix(file, "lib")
	if len(rest) < len(stem) || !strings.EqualFold(rest[:len(stem)], stem) {
		return nil, false
	}
	name, ok := cudalib.Parse(file)
	isDLL := strings.HasSuffix(d.Fold(file), ".dll")
	return name.Numbers, ok && name.Stem == stem && isDLL == d.Windows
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

// PickLibrary returns the first usable file of a library in a directory whose name fits a CUDA major. A major of 0
// accepts every name. If no file is usable, the error says what is wrong with the first. If there is no file at all,
// it returns "" and no error.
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

// LibraryFault returns an error that names a file and says what is wrong with it. The file's name must come from a
// directory listing, so that "does not exist" can only mean a broken link.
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
