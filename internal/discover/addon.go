package discover

import (
	"fmt"
	"iter"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// sourceToolkit is the Source of a copy among the toolkit's own files.
const sourceToolkit = "toolkit"

// AddOn is one installed copy of an add-on. Its headers and libraries belong together.
type AddOn struct {
	Name    component.Name
	Version string // Its own, or "" if its files do not tell.
	CUDA    int    // The major that it was built for, or 0 if its files do not tell.
	Source  string // What led to it.

	Library   string // The file of its main library. Its other libraries are in the same directory.
	Include   string // The directory of its headers, or "" if they are not installed.
	ImportDir string // On Windows, the directory of its import libraries, or "".

	// Inside means that it is in the toolkit's own directories.
	Inside bool
	// Fault says what is wrong with Library, or is "". Nothing else is known of a damaged copy.
	Fault string
}

// Fits reports whether the copy can be used with a CUDA major. An unknown major on either side is given the benefit of the doubt.
func (c AddOn) Fits(major int) bool {
	return c.Fault == "" && (c.CUDA == 0 || major == 0 || c.CUDA == major)
}

// isPackaged reports whether the copy is where a package manager keeps its files, unlike an unpacked archive.
func (c AddOn) isPackaged(d *disk.Disk) bool {
	records := recordsDir(d, c.Name.Row(), d.Dir(d.Real(c.Library)))
	return records == dpkgRecords || records != "" && d.IsDir(records)
}

// part returns the file of another of the copy's libraries, or "". One directory can hold two majors of an add-on.
func (c AddOn) part(d *disk.Disk, stem string) string {
	for _, file := range cudafile.Libraries(d, d.Dir(c.Library), stem) {
		if sameSeries(d, file, c.Library) && d.CheckLibrary(file) == nil {
			return file
		}
	}
	return ""
}

// sameSeries reports whether two libraries may be of one major of an add-on.
func sameSeries(d *disk.Disk, a, b string) bool {
	x, y := cudafile.RealName(d, a).Numbers, cudafile.RealName(d, b).Numbers
	return len(x) == 0 || len(y) == 0 || x[0] == y[0]
}

// String gives "cuDNN 9.10.2 for CUDA 12 at /usr/lib/libcudnn.so.9".
func (c AddOn) String() string {
	text := c.Name.Row().AddOn.Title
	if c.Version != "" {
		text += " " + c.Version
	}
	if c.CUDA > 0 {
		text += fmt.Sprintf(" for CUDA %d", c.CUDA)
	}
	return text + " at " + c.Library
}

// addOnSearch finds add-ons for one toolkit.
type addOnSearch struct {
	Disk *disk.Disk
	// Toolkit is the toolkit's directories. It may be the zero value.
	Toolkit layout.Dirs
	// Release is the toolkit's, such as "12.8". It picks between builds for several releases of one major.
	Release string
}

// Copies yields the copies of an add-on, for any CUDA major and damaged ones too, in the order of the search.
func (s addOnSearch) Copies(row *component.Row, everywhere bool) iter.Seq[AddOn] {
	return func(yield func(AddOn) bool) {
		d, seen := s.Disk, map[string]bool{}
		for place := range s.places(row, everywhere) {
			// One directory can have several sonames, such as cuDNN 8 and 9.
			for _, file := range cudafile.Libraries(d, place.dir, row.Stem()) {
				fault := d.CheckLibrary(file)
				if disk.IsAbsent(fault) {
					continue
				}
				key, series := d.Fold(d.Real(file)), d.Fold(d.Real(place.dir))+soname(d, file)
				isRepeat := seen[key] || seen[series]
				seen[key], seen[series] = true, seen[series] || fault == nil
				if !isRepeat && !yield(s.describe(row, file, fault, place)) {
					return
				}
			}
		}
	}
}

// soname is the same for the plain copies that wheels and zip files have in place of links.
func soname(d *disk.Disk, file string) string {
	name := cudafile.RealName(d, file)
	if len(name.Numbers) == 0 {
		name = cudafile.RealName(d, cudafile.Libraries(d, d.Dir(file), name.Stem)[0])
	}
	return fmt.Sprint("\x00", name.Numbers[:min(1, len(name.Numbers))])
}

// Choose returns the first copy that fits a CUDA major, and has headers if they are wanted.
// rejected are the copies before it, or all of them if none is found.
func (s addOnSearch) Choose(row *component.Row, major int, withHeaders bool) (chosen AddOn, rejected []AddOn, ok bool) {
	for c := range s.Copies(row, true) {
		// The linker would take the toolkit's library first, so another copy's headers cannot go with it.
		isHidden := !c.Inside && slices.ContainsFunc(rejected, func(r AddOn) bool { return r.Inside && r.Fits(major) })
		if !isHidden && c.Fits(major) && (!withHeaders || c.Include != "") {
			return c, rejected, true
		}
		rejected = append(rejected, c)
	}
	return AddOn{}, rejected, false
}

func (s addOnSearch) describe(row *component.Row, file string, fault error, at place) AddOn {
	d := s.Disk
	c := AddOn{Name: row.Name, Source: at.source, Library: file, Inside: at.inside, Fault: disk.Reason(fault)}
	if fault != nil {
		return c
	}
	numbers := cudafile.RealName(d, file).Numbers
	c.Include, c.Version = s.findHeaders(row, file, numbers, at)
	if d.Windows {
		c.ImportDir = s.findImports(row, file)
	}
	record := readRecords(d, row, file, numbers)
	if c.Version == "" && len(numbers) < 2 {
		c.Version = record.version
	}
	if c.Version == "" {
		c.Version = joinNumbers(numbers)
	}
	if !row.AddOn.AnyCUDA {
		c.CUDA = cudaMajor(d, row, file, record)
	}
	return c
}
