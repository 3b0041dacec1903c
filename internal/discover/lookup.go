package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// lookup finds files of an installation.
type lookup struct {
	in   *Installation
	disk *disk.Disk
}

// missing is the error of a lookup. Its text is made only when it is shown, because the advice in it reads files.
type missing struct {
	in     *Installation
	what   string
	detail string
	add    component.Name // The component that has the file, or "".
}

func (m missing) Unwrap() error { return ErrNotFound }

func (m missing) Error() string {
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

func (l lookup) header(name string) (string, error) {
	dirs, row := l.in.IncludePaths, component.OfHeader(name)
	if row == nil {
		return l.firstIn("header", name, dirs, l.disk.CheckFile, "")
	}
	add := row.Name
	if row.HasTwin() {
		add = add.Dev()
	}
	if row.AddOn == nil {
		if l.in.Has(add) && !slices.Contains(row.Headers, name) { // The name only looks like one of that component's.
			add = ""
		}
		return l.firstIn("header", name, slices.Concat(dirs, l.places(row)), l.disk.CheckFile, add)
	}
	chosen, rejected, ok := l.addOn(row, false)
	switch {
	case ok && chosen.Include != "":
		return l.firstIn("header", name, []string{chosen.Include}, l.disk.CheckFile, "")
	case ok:
		rejected = []AddOn{chosen}
	case len(rejected) == 0: // Headers that are installed without their library.
		if file, err := l.firstIn("header", name, dirs, l.disk.CheckFile, ""); err == nil {
			return file, nil
		}
	}
	return "", l.noAddOn("header "+quote(name), add, rejected)
}

func (l lookup) tool(name string) (string, error) {
	d := l.disk
	if d.Equal(d.Program(name), d.Program("nvcc")) {
		if l.in.NVCC == "" {
			return "", missing{l.in, "working nvcc", "", component.NVCC}
		}
		return l.in.NVCC, nil
	}
	dirs, add := l.in.ToolPaths, component.Name("")
	if row := component.OfTool(strings.TrimSuffix(d.Fold(name), ".exe")); row != nil {
		add = row.Name
		if row.Name != component.NVCC { // A directory with only such a tool is not among BinPaths.
			dirs = disk.Unique(slices.Concat(dirs, l.in.Dirs.Bin, l.addOnBin(row), l.places(row)))
		}
		// Nsight Compute and Compute Sanitizer have batch files in bin on Windows.
		if file, err := l.firstIn("tool", name+".bat", l.in.Dirs.Bin, d.CheckFile, ""); d.Windows && err == nil {
			return file, nil
		}
	}
	return l.firstIn("tool", d.Program(name), dirs, d.CheckProgram, add)
}

func (l lookup) addOnBin(row *component.Row) []string {
	if row.AddOn != nil {
		if chosen, _, ok := l.addOn(row, false); ok {
			return []string{l.disk.Join(l.disk.Dir(l.disk.Dir(chosen.Library)), "bin")}
		}
	}
	return nil
}

// places expands a row's Places.
func (l lookup) places(row *component.Row) (dirs []string) {
	d := l.disk
	roots := []string{l.in.Root}
	if l.in.Traits.Rootless { // Each wheel has a root of its own.
		for _, bin := range l.in.Dirs.Bin {
			roots = append(roots, d.Dir(bin))
		}
	}
	for _, pattern := range row.Places {
		starts := roots
		if rest, ok := strings.CutPrefix(pattern, "{ProgramFiles}/"); ok && d.Windows {
			starts, pattern = []string{d.ProgramFiles()}, rest
		} else if pattern[0] == '/' && !d.Windows {
			starts, pattern = []string{"/"}, pattern[1:]
		}
		for _, start := range starts {
			dirs = append(dirs, slices.DeleteFunc(d.Glob(start, pattern), func(dir string) bool { return !d.IsDir(dir) })...)
		}
	}
	if row.AddOn == nil && len(row.Headers) > 0 { // A wheel with only this component's headers is not among IncludePaths.
		dirs = append(dirs, slices.DeleteFunc(slices.Clone(l.in.Dirs.Include), func(dir string) bool {
			_, err := cudafile.HeaderVersion(d, dir)
			return !disk.IsAbsent(err) || !d.IsDir(dir) || l.in.Traits.SharedRoot || slices.Contains(l.in.IncludePaths, dir)
		})...)
	}
	return dirs
}

func (l lookup) noAddOn(what string, add component.Name, rejected []AddOn) error {
	detail := fmt.Sprintf(", and none for CUDA %d is in %s_PATH, the active environments, the loader's lists or the usual places",
		l.in.Version.Major, add.Row().AddOn.Variables[0])
	if len(rejected) > 0 {
		detail = ": " + strings.Join(describeRejected(rejected, l.in.Version.Major), "; ")
	}
	return missing{l.in, what, detail, add}
}

func (l lookup) firstIn(kind, name string, dirs []string, check func(string) error, add component.Name) (string, error) {
	d := l.disk
	elements := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	if len(elements) == 0 || slices.Contains(elements, "..") || d.IsAbs(name) || kind != "header" && len(elements) > 1 {
		return "", fmt.Errorf("%w: %.200q is not the name of a %s in a toolkit", ErrInvalid, name, kind)
	}
	var fault error
	for _, dir := range dirs {
		file := d.Join(dir, name)
		err := check(file)
		if err == nil {
			return file, nil
		}
		if !disk.IsAbsent(err) {
			fault = cmp.Or(fault, cudafile.LibraryFault(file, err))
		}
	}
	return "", missing{l.in, kind + " " + quote(name), inDirs(dirs, fault), add}
}

func inDirs(dirs []string, fault error) string {
	text := " in " + cmp.Or(strings.Join(dirs, ", "), "any directory")
	if fault != nil {
		text += " (ignored " + fault.Error() + ")"
	}
	return text
}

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
	return missing{in, "libraries", "", component.CUDART}
}
