package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// lookup finds the files of an installation.
type lookup struct {
	in   *Installation
	disk *disk.Disk
}

// newLookup starts with an empty cache, because a process may keep an installation for hours while files change.
func (in *Installation) newLookup() lookup {
	return lookup{in, layout.NewDisk(in.Machine).KeepWholeListings()}
}

// missingError is the error for a file that an installation lacks. Its text is made only when it is
// shown, because working out the fix reads files, and most failed lookups are only tests.
type missingError struct {
	in     *Installation
	what   string         // What is missing, such as "header cublas_v2.h".
	detail string         // The rest of the sentence, which says where we looked.
	add    component.Name // The component that has the file, or "".
}

func (m missingError) Unwrap() error { return ErrNotFound }

func (m missingError) Error() string {
	text := fmt.Sprintf("%s has no %s%s", m.in, m.what, m.detail)
	if m.add != "" {
		text += ". " + m.in.Fix(m.add)
	}
	return text
}

// Header returns the file of a header such as "cuda_fp16.h" or "cub/cub.cuh".
func (in *Installation) Header(name string) (string, error) { return in.newLookup().header(name) }

// Tool returns the file of a program such as "ptxas".
func (in *Installation) Tool(name string) (string, error) { return in.newLookup().tool(name) }

// CheckHeaders returns an error for an installation that has no headers.
func (in *Installation) CheckHeaders() error {
	if in.Has(component.Headers) {
		return nil
	}
	return NotFound("%s has no headers (cuda.h and cuda_runtime_api.h). %s", in, in.Fix(in.Missing()...))
}

// CheckLibraries returns an error for an installation that has no shared library.
func (in *Installation) CheckLibraries() error {
	if len(in.LibraryPaths) > 0 {
		return nil
	}
	return missingError{in: in, what: "libraries", add: component.CUDART}
}

func (l lookup) header(name string) (string, error) {
	row := component.OfHeader(name)
	if row == nil {
		return l.firstIn(headerFile, name, l.in.IncludePaths, "")
	}
	add := row.Name
	if row.HasTwin() {
		add = add.Dev()
	}
	if row.AddOn != nil {
		return l.addOnHeader(name, add)
	}
	if l.in.Has(add) && !slices.Contains(row.Headers, name) {
		// The component is installed, and OfHeader matched the name only by a prefix, as it would match
		// "cuda_typo.h". Advise no installation, because it would not add the header.
		add = ""
	}
	return l.firstIn(headerFile, name, slices.Concat(l.in.IncludePaths, l.places(row)), add)
}

// addOnHeader looks only in the copy whose library Installation.Library gives, so that the two always match.
func (l lookup) addOnHeader(name string, add component.Name) (string, error) {
	choice := l.addOn(add.Base())
	reasons := choice.reasons()
	switch {
	case choice.found && choice.chosen.Include != "":
		return l.firstIn(headerFile, name, []string{choice.chosen.Include}, "")
	case choice.found:
		reasons = []string{l.objectionTo(choice.chosen, add)}
	case len(reasons) == 0: // No copy of the library exists, but the toolkit may have the headers alone.
		if file, err := l.firstIn(headerFile, name, l.in.IncludePaths, ""); err == nil {
			return file, nil
		}
	}
	return "", l.noAddOn("header "+quote(name), add, reasons)
}

func (l lookup) tool(name string) (string, error) {
	d, in := l.disk, l.in
	if d.Equal(d.Program(name), d.Program("nvcc")) {
		if in.NVCC == "" {
			return "", missingError{in: in, what: "working nvcc", add: component.NVCC}
		}
		return in.NVCC, nil
	}
	row := component.OfTool(strings.TrimSuffix(d.Fold(name), ".exe"))
	if row == nil {
		return l.firstIn(toolFile, d.Program(name), in.ToolPaths, "")
	}
	if d.Windows { // Nsight Compute and Compute Sanitizer have batch files in bin.
		if file, err := l.firstIn(toolFile, name+".bat", in.dirs.Bin, ""); err == nil {
			return file, nil
		}
	}
	dirs := in.ToolPaths
	// Add in.dirs.Bin, because ToolPaths has a bin directory only if nvcc or ptxas is in it.
	if row.Name != component.NVCC {
		dirs = disk.Unique(slices.Concat(l.expand(row.FirstPlaces), dirs, in.dirs.Bin, l.addOnBin(row), l.places(row)))
	}
	return l.firstIn(toolFile, d.Program(name), dirs, row.Name)
}

// addOnBin returns the bin directory beside an add-on's libraries, where TensorRT keeps trtexec.
func (l lookup) addOnBin(row *component.Row) []string {
	if row.AddOn == nil {
		return nil
	}
	choice := l.addOn(row.Name)
	if !choice.found {
		return nil
	}
	libraryDir := l.disk.Dir(choice.chosen.Library)
	return []string{l.disk.Join(l.disk.Dir(libraryDir), "bin")}
}

// expand returns the directories that match patterns from a row's Places.
func (l lookup) expand(patterns []string) (dirs []string) {
	d, in := l.disk, l.in
	roots := []string{in.Root}
	// The wheels before CUDA 13 have no common root, so try the directory of each wheel.
	if in.Traits.Rootless {
		for _, bin := range in.dirs.Bin {
			roots = append(roots, d.Dir(bin))
		}
	}
	for _, pattern := range patterns {
		starts := roots
		if rest, ok := strings.CutPrefix(pattern, "{ProgramFiles}/"); ok && d.Windows {
			starts, pattern = []string{d.ProgramFiles()}, rest
		} else if pattern[0] == '/' && !d.Windows {
			starts, pattern = []string{"/"}, pattern[1:]
		}
		for _, start := range starts {
			dirs = append(dirs, filter(d.Glob(start, pattern), d.IsDir)...)
		}
	}
	return dirs
}

// places returns the directories outside the installation's lists in which a component's headers or tools may be.
func (l lookup) places(row *component.Row) []string {
	d, in := l.disk, l.in
	dirs := l.expand(row.Places)
	if row.AddOn == nil && len(row.Headers) > 0 && !in.Traits.SharedRoot {
		// IncludePaths leaves out a wheel that has only this component's headers, so try the include directories that
		// it left out. Skip those with a cuda.h: they were left out because they are of another CUDA version.
		for _, dir := range in.dirs.Include {
			_, err := cudafile.HeaderVersion(d, dir)
			if disk.IsAbsent(err) && d.IsDir(dir) && !slices.Contains(in.IncludePaths, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// noAddOn returns the error for a file of an add-on that has no usable copy. reasons say why each copy was rejected.
func (l lookup) noAddOn(what string, add component.Name, reasons []string) error {
	detail := ": " + strings.Join(reasons, "; ")
	if len(reasons) == 0 {
		detail = fmt.Sprintf(", and none for CUDA %d is in %s_PATH, the active environments, the loader's lists or the usual places",
			l.in.Version.Major, add.Row().AddOn.Variables[0])
	}
	return missingError{l.in, what, detail, add}
}

// fileKind is a kind of file that can be looked up.
type fileKind struct {
	noun   string
	check  func(*disk.Disk, string) error
	nested bool // Its name may have directories in it, as "cub/cub.cuh" does.
}

var (
	headerFile = fileKind{"header", (*disk.Disk).CheckFile, true}
	toolFile   = fileKind{"tool", (*disk.Disk).CheckProgram, false}
	sharedFile = fileKind{"library", (*disk.Disk).CheckLibrary, false}
	staticFile = fileKind{"library", (*disk.Disk).CheckFile, false}
)

// firstIn returns the first good file with this name in dirs. add is the component that the error advises, or "".
func (l lookup) firstIn(kind fileKind, name string, dirs []string, add component.Name) (string, error) {
	d := l.disk
	elements := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	leavesToolkit := slices.Contains(elements, "..") || d.IsAbs(name)
	if len(elements) == 0 || leavesToolkit || len(elements) > 1 && !kind.nested {
		return "", fmt.Errorf("%w: %.200q is not the name of a %s in a toolkit", ErrInvalid, name, kind.noun)
	}
	var fault error
	for _, dir := range dirs {
		file := d.Join(dir, name)
		err := kind.check(d, file)
		if err == nil {
			return file, nil
		}
		if !disk.IsAbsent(err) {
			fault = cmp.Or(fault, cudafile.LibraryFault(file, err))
		}
	}
	return "", missingError{l.in, kind.noun + " " + quote(name), describeSearch(dirs, fault), add}
}

// describeSearch gives " in DIR, DIR (ignored FILE: REASON)". fault may be nil.
func describeSearch(dirs []string, fault error) string {
	text := " in " + cmp.Or(strings.Join(dirs, ", "), "any directory")
	if fault != nil {
		text += " (ignored " + fault.Error() + ")"
	}
	return text
}
