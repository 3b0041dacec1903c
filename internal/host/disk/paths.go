package disk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// Named reports whether the last element of path is one of the given lower-case names.
func (d *Disk) Named(path string, names ...string) bool {
	return slices.Contains(names, d.Fold(d.Base(path)))
}

// Program returns the file name of a program.
func (d *Disk) Program(name string) string {
	if d.Windows && !strings.HasSuffix(d.Fold(name), ".exe") {
		return name + ".exe"
	}
	return name
}

// Tidy cleans a path. On Unix it resolves a path that contains ".." through the file system: if /a/link is a symbolic
// link, /a/link/.. is the parent of the link's target, and need not be /a.
func (d *Disk) Tidy(path string) string {
	if d.Windows || !strings.Contains(path, "/..") {
		return d.Clean(path)
	}
	slash := strings.LastIndexByte(path, '/')
	if name := path[slash+1:]; name != ".." {
		return d.Join(d.Real(path[:slash+1]), name)
	}
	return d.Real(path)
}

// Absolute returns the absolute entries of a list, cleaned.
func (d *Disk) Absolute(entries []string) []string {
	var dirs []string
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		if d.IsAbs(entry) {
			dirs = append(dirs, d.Tidy(entry))
		}
	}
	return dirs
}

// Distinct returns the directories that exist, each once however many links lead to it.
// A single directory is returned unchecked, to save a call.
func (d *Disk) Distinct(dirs []string) []string {
	if len(dirs) < 2 {
		return dirs
	}
	var kept []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		if resolved, err := d.Resolve(dir); err == nil && !seen[d.Fold(resolved)] {
			seen[d.Fold(resolved)] = true
			kept = append(kept, dir)
		}
	}
	return kept
}

// Glob expands the elements of pattern, below dir, that end in "*". They match in any letter case, and
// the highest version comes first. Other elements are joined without a check that they exist.
func (d *Disk) Glob(dir, pattern string) []string {
	if dir == "" {
		return nil
	}
	paths := []string{dir}
	for element := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, path := range paths {
			prefix, isPattern := strings.CutSuffix(strings.ToLower(element), "*")
			if !isPattern {
				next = append(next, d.Join(path, element))
				continue
			}
			matches := d.Children(path, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), prefix) })
			slices.SortStableFunc(matches, func(a, b string) int { return slices.Compare(numbersIn(d.Base(b)), numbersIn(d.Base(a))) })
			next = append(next, matches...)
		}
		paths = next
	}
	return paths
}

func numbersIn(name string) []int {
	numbers, _ := version.Numbers(strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' }), "."))
	return numbers
}

// HasPrefix returns a filter for names that start with one of the prefixes.
func HasPrefix(prefixes ...string) func(string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// Unique drops repeats, and keeps the order.
func Unique[T comparable](values []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}

// Unquote removes the quotes and white space that shells and configuration files leave around a value.
func Unquote(value string) string { return version.Trim(value) }

// VariableDir returns a path below the directory that a variable names, or "" if it names none.
func (d *Disk) VariableDir(name, below string) string {
	if dir := Unquote(d.Machine.Getenv(name)); d.IsAbs(dir) {
		return d.Join(d.Tidy(dir), below)
	}
	return ""
}

// VariableDirs returns the absolute entries of a variable such as PATH.
func (d *Disk) VariableDirs(name string) []string {
	return d.Absolute(host.Lists(d.Machine).Split(d.Machine.Getenv(name)))
}

// Home returns a path below the user's home directory, or "" if the environment names none.
func (d *Disk) Home(below string) string {
	if d.Windows {
		return d.VariableDir("USERPROFILE", below)
	}
	return d.VariableDir("HOME", below)
}

// ProgramFiles returns where Windows installs 64-bit programs.
func (d *Disk) ProgramFiles() string {
	return cmp.Or(d.VariableDir("ProgramW6432", ""), d.VariableDir("ProgramFiles", ""), `C:\Program Files`)
}

// OnPath searches PATH for programs.
func (d *Disk) OnPath() pathsearch.Search {
	return pathsearch.Search{Syntax: host.Lists(d.Machine), Program: true, Getenv: d.Machine.Getenv, Stat: d.Stat}
}
