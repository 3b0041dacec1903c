package discover

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// sourceToolkit is the Source of an add-on that was installed with the toolkit.
const sourceToolkit = "toolkit"

// AddOn is one installed copy of a library that NVIDIA releases apart from the toolkit, such as cuDNN or NCCL.
// Its headers and libraries belong together.
type AddOn struct {
	Name    component.Name
	Version string // The add-on's own version, such as "9.10.2", or "" if its files do not tell.
	CUDA    int    // The CUDA major that it was built for, or 0 if its files do not tell.
	Source  string // The place in which it was found, such as "CUDNN_PATH".

	Library   string // The file of its main library. Its other libraries are in the same directory.
	Include   string // The directory of its headers, or "" if they are not installed.
	ImportDir string // On Windows, the directory of its import libraries, or "".

	// Inside means that it is in the toolkit's own directories.
	Inside bool
	// Fault says what is wrong with Library, or is "". A damaged copy has no version and no headers.
	Fault string

	byVariable bool // Source is a variable such as CUDNN_PATH, which build systems read too.
}

// Fits reports whether the copy can be used with a CUDA major. It does if either major is unknown (0).
func (c AddOn) Fits(major int) bool {
	return c.Fault == "" && (c.CUDA == 0 || major == 0 || c.CUDA == major)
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

// isPackaged reports whether the copy is where a package manager keeps its files, unlike an unpacked archive.
func (c AddOn) isPackaged(d *disk.Disk) bool {
	records := recordsDir(d, c.Name.Row(), d.Dir(d.Real(c.Library)))
	return records == dpkgRecords || records != "" && d.IsDir(records)
}

// part returns the file of another of the copy's libraries, such as "cudnn_graph", or "".
func (c AddOn) part(d *disk.Disk, stem string) string {
	for _, file := range cudafile.Libraries(d, d.Dir(c.Library), stem) {
		if sameSeries(d, file, c.Library) && d.CheckLibrary(file) == nil {
			return file
		}
	}
	return ""
}

// sameSeries reports whether two libraries can be of the same major version of an add-on. One directory may hold
// cuDNN 8 and 9, and libcudnn_ops.so.9 does not go with libcudnn.so.8. A name without a number goes with any.
func sameSeries(d *disk.Disk, a, b string) bool {
	x := cudafile.RealName(d, a).Numbers
	y := cudafile.RealName(d, b).Numbers
	return len(x) == 0 || len(y) == 0 || x[0] == y[0]
}

// addOnSearch finds add-ons for one toolkit.
type addOnSearch struct {
	disk    *disk.Disk
	toolkit layout.Dirs // The zero value searches only outside toolkits.
	release string      // The toolkit's CUDA release, such as "12.8". It decides between cuDNN's bin\12.6 and bin\12.8.
	// skipHeaders saves system calls for a caller that wants only each copy's CUDA major.
	skipHeaders bool
}

// copies yields each installed copy of an add-on, in the order of the search. That includes copies for other CUDA
// majors, and damaged ones. If everywhere is false, it looks only in the toolkit's own directories.
func (s addOnSearch) copies(row *component.Row, everywhere bool) iter.Seq[AddOn] {
	type seriesInDir struct {
		dir    string
		series int
	}
	return func(yield func(AddOn) bool) {
		d := s.disk
		seenFiles := map[string]bool{}
		// Wheels and zip files cannot hold links, so libcudnn.so and libcudnn.so.9 may be two regular files with the
		// same content. Files of one series in one directory therefore count as one copy.
		seenSeries := map[seriesInDir]bool{}
		for place := range s.places(row, everywhere) {
			for _, file := range cudafile.Libraries(d, place.dir, row.Stem()) {
				fault := d.CheckLibrary(file)
				if disk.IsAbsent(fault) {
					continue
				}
				realFile := d.Fold(d.Real(file))
				series := seriesInDir{d.Fold(d.Real(place.dir)), seriesOf(d, file)}
				isRepeat := seenFiles[realFile] || seenSeries[series]
				seenFiles[realFile] = true
				if fault == nil {
					seenSeries[series] = true
				}
				if !isRepeat && !yield(s.describe(row, file, fault, place)) {
					return
				}
			}
		}
	}
}

// seriesOf returns the series of a library, which is the add-on's own major version: 9 for libcudnn.so.9.1.0. A name
// without a number, such as libcudnn.so, gets the newest series in its directory. The result is -1 if no file there
// has a number.
func seriesOf(d *disk.Disk, file string) int {
	name := cudafile.RealName(d, file)
	if len(name.Numbers) == 0 {
		newest := cudafile.Libraries(d, d.Dir(file), name.Stem)[0]
		name = cudafile.RealName(d, newest)
	}
	if len(name.Numbers) == 0 {
		return -1
	}
	return name.Numbers[0]
}

// describe reads the versions of the copy whose main library is file, and finds its headers.
func (s addOnSearch) describe(row *component.Row, file string, fault error, at place) AddOn {
	d := s.disk
	c := AddOn{
		Name:       row.Name,
		Source:     at.source,
		Library:    file,
		Inside:     at.inside,
		Fault:      disk.Reason(fault),
		byVariable: at.byVariable,
	}
	if fault != nil {
		return c
	}
	numbers := cudafile.RealName(d, file).Numbers
	if !s.skipHeaders {
		c.Include, c.Version = s.findHeaders(row, file, numbers, at)
	}
	if d.Windows {
		c.ImportDir = s.findImports(row, file)
	}
	record := readRecords(d, row, file, numbers)
	if bundle := s.toolkit.Bundle; bundle != nil && at.inside {
		record.version = bundle.AddOns[string(row.Name)]
	}
	// A wheel's file is named only libcudnn.so.9, so take the full version from the package's record.
	if len(numbers) < 2 {
		c.Version = cmp.Or(c.Version, record.version)
	}
	c.Version = cmp.Or(c.Version, joinNumbers(numbers))
	if !row.AddOn.AnyCUDA {
		c.CUDA = cudaMajor(d, row, file, record)
	}
	return c
}
