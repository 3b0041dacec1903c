// Package bundlefile reads and writes the file that marks a bundle: the CUDA files that a program carries with it.
//
// Users ship that file, so every later release must read format 1:
//
//	cuda-env bundle 1
//	cuda 12.4
//	libraries cuda/lib
//	addon cudnn 9.14.0
//	file SHA256 cuda/lib/libcudnn.so.9
//
// Paths have forward slashes, and are relative to the program's directory: the one that holds [Dir].
// A reader ignores a line whose first word it does not know. A program may be older than the cuda-env that made its
// bundle, so the number rises only for a change that an older reader would misunderstand.
package bundlefile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

const (
	// Dir is the name of a bundle's directory.
	Dir = "cuda"
	// Marker is the file in Dir by which the search recognizes a bundle. It exists only while the bundle is whole.
	Marker = "cuda-env-bundle"
	// Unfinished replaces Marker while a bundle is being changed. It lists both the old files and the new.
	Unfinished = Marker + ".unfinished"

	header = "cuda-env bundle "
	format = 1
)

// Record is the content of a Marker.
type Record struct {
	CUDA      version.Version
	Libraries string            // The directory of the shared libraries. On Windows that is the program's own.
	AddOns    map[string]string // The version of each add-on, which its soname does not give in full.
	// The files that the bundle command copied, and may replace or remove.
	Files []File
}

// File is a file as it was copied.
type File struct {
	Path   string
	SHA256 string // In hexadecimal.
}

// IsDescription reports whether a line of a Marker describes the bundle as a whole, and is not a "file" line. A marker
// can have thousands of "file" lines, which the search for a toolkit does not need.
func IsDescription(line string) bool { return !strings.HasPrefix(line, "file ") }

// Parse reads the lines of a Marker.
func Parse(lines []string) (Record, error) {
	if err := checkHeader(lines); err != nil {
		return Record{}, err
	}
	record := Record{CUDA: version.Unknown(), AddOns: map[string]string{}}
	for _, line := range lines[1:] {
		if !record.add(strings.TrimSpace(line)) {
			return Record{}, fmt.Errorf("is damaged: it has the line %.100q", line)
		}
	}
	if record.Libraries == "" {
		return Record{}, errors.New("is damaged: it does not say where the libraries are")
	}
	return record, nil
}

func checkHeader(lines []string) error {
	var first string
	if len(lines) > 0 {
		first = strings.TrimSpace(strings.TrimPrefix(lines[0], "\ufeff"))
	}
	digits, hasHeader := strings.CutPrefix(first, header)
	number, err := strconv.Atoi(digits)
	switch {
	case !hasHeader || err != nil || number < 1:
		return fmt.Errorf("is damaged: it does not start with %q", header+strconv.Itoa(format))
	case number > format:
		return fmt.Errorf("has format %d, and this release reads up to %d", number, format)
	}
	return nil
}

// add reads one line, and reports whether it is valid.
func (r *Record) add(line string) (ok bool) {
	keyword, rest, _ := strings.Cut(line, " ")
	first, second, _ := strings.Cut(rest, " ")
	switch keyword {
	case "cuda":
		r.CUDA, ok = version.Parse(rest)
		return ok
	case "libraries":
		r.Libraries = rest
		return IsValidPath(rest)
	case "addon":
		r.AddOns[first] = second
		return second != ""
	case "file":
		r.Files = append(r.Files, File{Path: second, SHA256: first})
		return len(first) == 64 && IsValidPath(second)
	}
	return true
}

// IsValidPath reports whether a Record can hold a path. It must fit on a line, and stay inside the program's
// directory on every system.
func IsValidPath(path string) bool {
	return fs.ValidPath(path) && !strings.ContainsAny(path, "\\:\r\n") && path == strings.TrimSpace(path)
}

// Text returns the content of the file.
func (r Record) Text() []byte {
	text := fmt.Appendf(nil, "%s%d\n", header, format)
	if r.CUDA.Known() {
		text = fmt.Appendf(text, "cuda %s\n", r.CUDA)
	}
	text = fmt.Appendf(text, "libraries %s\n", r.Libraries)
	for _, name := range slices.Sorted(maps.Keys(r.AddOns)) {
		text = fmt.Appendf(text, "addon %s %s\n", name, r.AddOns[name])
	}
	for _, file := range r.Files {
		text = fmt.Appendf(text, "file %s %s\n", file.SHA256, file.Path)
	}
	return text
}
