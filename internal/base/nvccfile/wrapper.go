package nvccfile

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// maxLookups limits how many variables are looked up for one script, since each lookup reads the script again.
const maxLookups = 32

// Wrapper is a shell script that is installed in place of nvcc.
type Wrapper struct {
	File string
	// Lines returns the script's lines for which keep is true, by line number. The caller may limit how many it
	// returns. A long script still works, because keep accepts only the lines that can lead to nvcc.
	Lines  func(keep func(line string) bool) map[int]string
	Getenv func(name string) string
}

// Targets returns the absolute paths of the compilers that the script may run, not cleaned and not
// verified. It knows quotes, variables, defaults, the script's own directory and a changed PATH.
func (w Wrapper) Targets() []string {
	r := reader{Wrapper: w}
	var targets []string
	lines := w.Lines(func(line string) bool { return line[0] != '#' && strings.Contains(line, "nvcc") })
	for _, number := range slices.Sorted(maps.Keys(lines)) {
		for _, found := range cmdline.Script.Words(lines[number]) {
			word := found.Written
			if name, value, assigns := strings.Cut(word, "="); assigns && cmdline.IsName(name) {
				word = value
			}
			if !strings.Contains(word, "nvcc") {
				continue
			}
			switch file := r.expand(word, number); {
			case file == "nvcc":
				targets = append(targets, r.onChangedPath(number)...)
			case path.IsAbs(file) && strings.Contains(path.Base(file), "nvcc"):
				targets = append(targets, file)
			}
		}
	}
	return targets
}

// unknown is the value of something that only running the script could tell, such as a command's output.
// No file name can hold a NUL byte, so a path that is built from it leads to no file.
const unknown = "\x00"

type reader struct {
	Wrapper
	lookups int
}

// onChangedPath returns nvcc in each directory that the script itself puts on PATH.
func (r *reader) onChangedPath(line int) []string {
	var files []string
	word, number, _ := r.assignment("PATH", line+1)
	word = strings.NewReplacer("${PATH}", "", "$PATH", "").Replace(word)
	for dir := range strings.SplitSeq(r.expand(word, number), ":") {
		if path.IsAbs(dir) {
			files = append(files, dir+"/nvcc")
		}
	}
	return files
}

// assignment finds the last word that sets a variable above a line.
func (r *reader) assignment(name string, above int) (value string, number int, ok bool) {
	r.lookups++
	if r.lookups > maxLookups {
		return unknown, 0, true
	}
	assigned := func(line string) (string, bool) {
		if line[0] != '#' && strings.Contains(line, name+"=") {
			for _, word := range slices.Backward(cmdline.Script.Words(line)) {
				if value, ok := strings.CutPrefix(word.Written, name+"="); ok {
					return value, true
				}
			}
		}
		return "", false
	}
	for at, line := range r.Lines(func(line string) bool { _, ok := assigned(line); return ok }) {
		if at < above && at > number {
			value, ok = assigned(line)
			number = at
		}
	}
	return value, number, ok
}

func (r *reader) variable(name string, line int) string {
	if name == "0" || strings.HasPrefix(name, "BASH_SOURCE") {
		return r.File
	}
	if !cmdline.IsName(name) {
		return unknown
	}
	if word, number, ok := r.assignment(name, line); ok {
		return r.expand(word, number)
	}
	return r.Getenv(name)
}

// expand gives the value of a word on a line.
func (r *reader) expand(word string, line int) string {
	if strings.HasPrefix(word, "~/") {
		word = "$HOME" + word[1:]
	}
	return cmdline.Expand(word, func(token string) string { return r.substitute(token, line) })
}

// substitute gives the value of $NAME, ${...}, $(...) or `...`.
func (r *reader) substitute(token string, line int) string {
	if token[0] == '`' || strings.HasPrefix(token, "$(") {
		// The one command that wrappers commonly use is some spelling of "my own directory".
		namesScript := strings.Contains(token, "$0") || strings.Contains(token, "{0}") || strings.Contains(token, "BASH_SOURCE")
		if namesScript && strings.Contains(token, "dirname") {
			// The first dirname gives the script's directory. Each further one, and each "/..", goes up one level.
			levelsUp := strings.Count(token, "dirname") - 1 + strings.Count(token, "/..")
			return path.Dir(r.File) + strings.Repeat("/..", levelsUp)
		}
		return unknown
	}
	inner := strings.TrimSuffix(strings.TrimPrefix(token[1:], "{"), "}")
	if name, ok := strings.CutSuffix(inner, "%/*"); ok {
		return path.Dir(r.variable(name, line))
	}
	if end := strings.IndexAny(inner, "-="); end > 0 {
		if value := r.variable(strings.TrimSuffix(inner[:end], ":"), line); value != "" {
			return value
		}
		return r.expand(inner[end+1:], line)
	}
	return r.variable(inner, line)
}
