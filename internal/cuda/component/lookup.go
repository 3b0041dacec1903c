package component

import (
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

type tableLibrary struct {
	row     *Row
	library *Library
}

var byStem = sync.OnceValue(func() map[string]tableLibrary {
	libraries := make(map[string]tableLibrary, 2*len(Table))
	for i := range Table {
		for j := range Table[i].Libraries {
			library := &Table[i].Libraries[j]
			libraries[library.Stem()] = tableLibrary{&Table[i], library}
			if library.DLL != "" {
				libraries[library.DLL] = tableLibrary{&Table[i], library}
			}
		}
	}
	return libraries
})

var addOnsWithParts = sync.OnceValue(func() (rows []*Row) {
	for i := range Table {
		if row := &Table[i]; row.AddOn != nil && row.AddOn.PartPrefix != "" {
			rows = append(rows, row)
		}
	}
	return rows
})

// OfStem returns the library with this stem, and its component. Both are nil if the table lacks it.
// A part of an add-on that is newer than the table, such as a future "cudnn_next", is known by its prefix.
func OfStem(stem string) (*Row, *Library) {
	if found, ok := byStem()[stem]; ok {
		return found.row, found.library
	}
	for _, row := range addOnsWithParts() {
		// "cudnn_ops_static" and "cudnn_static_v9.a" are not shared libraries.
		if strings.HasPrefix(stem, row.AddOn.PartPrefix) && !strings.Contains(stem, "_static") && !strings.Contains(stem, ".") {
			return row, &Library{Name: stem, LoadFirst: []string{row.Libraries[1].Stem()}}
		}
	}
	return nil, nil
}

// OfLibraryFile returns the component of a shared library's file name, or nil.
func OfLibraryFile(file string) *Row {
	// This runs for each of the thousands of files in /usr/lib. Turn away those of other software before parsing their names.
	if stem, _, isShared := strings.Cut(file, ".so"); isShared {
		if row, _ := OfStem(strings.ToLower(strings.TrimPrefix(stem, "lib"))); row == nil {
			return nil
		}
	}
	name, ok := cudalib.Parse(file)
	if !ok {
		return nil
	}
	row, _ := OfStem(name.Stem)
	return row
}

// OfStatic returns the component of a static library, named as -l takes it, or nil.
func OfStatic(name string) *Row {
	return find(func(r *Row) bool { return slices.Contains(r.Static, name) })
}

// OfTool returns the component of a program, named without ".exe", or nil.
func OfTool(name string) *Row {
	return find(func(r *Row) bool { return slices.Contains(r.Tools, name) })
}

// OfHeader returns the component of a header, named as #include takes it, or nil.
func OfHeader(name string) *Row {
	if row := find(func(r *Row) bool { return slices.Contains(r.Headers, name) }); row != nil {
		return row
	}
	top, _, _ := strings.Cut(name, "/")
	hasThatDirectory := func(r *Row) bool {
		return slices.ContainsFunc(r.Headers, func(header string) bool { return strings.HasPrefix(header, top+"/") })
	}
	if row := find(hasThatDirectory); row != nil && top != name {
		return row
	}
	return OfFile(top)
}

// OfFile returns the component that an entry of an include or library directory is named after, or nil.
func OfFile(name string) *Row {
	var best *Row
	for i := range Table { // The longest stem wins: cusparseLt.h is not cuSPARSE's.
		if row := &Table[i]; row.OwnsFile(name) && (best == nil || len(row.Stem()) > len(best.Stem())) {
			best = row
		}
	}
	return best
}

func find(matches func(*Row) bool) *Row {
	for i := range Table {
		if matches(&Table[i]) {
			return &Table[i]
		}
	}
	return nil
}

// LoadFirst returns the stems that must be loaded before a library, in order.
func LoadFirst(stem string) []string {
	var order []string
	if _, library := OfStem(stem); library != nil {
		for _, needed := range library.LoadFirst {
			for _, earlier := range append(LoadFirst(needed), needed) {
				if !slices.Contains(order, earlier) {
					order = append(order, earlier)
				}
			}
		}
	}
	return order
}

// Fits reports whether a library of this name can belong to a CUDA major: libcufft.so.11 belongs to CUDA 12 only.
// The answer is yes for a library or a major that the table does not know.
func Fits(name cudalib.Name, major int) bool {
	_, library := OfStem(name.Stem)
	if library == nil || len(name.Numbers) == 0 || major == 0 {
		return true
	}
	number := name.Numbers[0]
	if library.FollowsMajor {
		// Some DLLs have the release without its dot: nvfatbin_120_0.dll is for 12.0.
		withoutDot := number/10 == major
		// The number in libcupti.so.2025.2.1 is a year, and says nothing about CUDA.
		dated := number > 2000
		// Before CUDA 11, only the sonames of cudart and NVRTC reliably had the CUDA major.
		beforeRule := major < 11 && !name.Release().Known()
		return number == major || withoutDot || dated || beforeRule
	}
	return slices.Contains(library.Sonames, Soname{major, number}) ||
		!slices.ContainsFunc(library.Sonames, func(s Soname) bool { return s.CUDA == major })
}
