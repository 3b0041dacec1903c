package needs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// Limits on a directory. A large Python environment has 100,000 entries, 15 levels deep.
const (
	maxEntries = 2_000_000
	maxDepth   = 64
)

// Files lists the files of a directory tree that may be compiled code. It calls unreadable for each directory
// that it cannot list, and goes on. It returns an error only for a tree that is past a limit.
func Files(dir string, unreadable func(dir string, err error)) ([]string, error) {
	w := walker{root: ldso.RealPath(dir), followed: map[string]bool{}, unreadable: unreadable}
	err := w.walk(dir, 0)
	return w.files, err
}

type walker struct {
	root       string          // With links resolved.
	followed   map[string]bool // The targets of the links that have been followed.
	unreadable func(dir string, err error)
	entries    int // The number of directory entries so far.
	files      []string
}

func (w *walker) walk(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		w.unreadable(dir, err)
	}
	w.entries += len(entries)
	if w.entries > maxEntries || depth > maxDepth {
		return fmt.Errorf("has more than %d entries or %d levels, which is the limit: name a part of it", maxEntries, maxDepth)
	}
	const separator = string(filepath.Separator)
	for _, entry := range entries {
		name, kind := entry.Name(), entry.Type()
		if kind.IsRegular() && !MayBeCompiled(name) || IsSkippedDir(name) {
			continue
		}
		path := strings.TrimSuffix(dir, separator) + separator + name // filepath.Join would clean "link/..".
		if kind&fs.ModeSymlink != 0 {
			kind = w.follow(path)
		}
		if kind.IsRegular() && MayBeCompiled(name) {
			w.files = append(w.files, path)
		} else if kind.IsDir() {
			if err := w.walk(path, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow returns the type of a link's target if the walk should visit it, and else fs.ModeSymlink.
//
// Only a link that leads out of the tree is followed, as in a Python environment that uv or Nix has made of links. A
// target inside the tree is visited anyway. A link to a directory is followed only if it is likely to hold code,
// because it is called "lib", for example, or lies in site-packages. Other links may lead to a huge data set.
func (w *walker) follow(link string) fs.FileMode {
	info, err := os.Stat(link)
	target := ldso.RealPath(link)
	if err != nil || w.followed[target] || IsWithin(target, w.root) || IsWithin(w.root, target) {
		return fs.ModeSymlink
	}
	name := filepath.Base(link)
	_, site := pyenv.PackageOf(ldso.Absolute(link))
	forCode := slices.Contains([]string{"bin", "lib", "lib64", "site-packages"}, name) || strings.HasPrefix(name, "python3") || site != ""
	if info.IsDir() && !forCode {
		return fs.ModeSymlink
	}
	w.followed[target] = true
	return info.Mode().Type()
}

// IsWithin reports whether path is dir, or below it. It looks at the text alone.
func IsWithin(path, dir string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// IsSkippedDir reports whether a directory's files never run: link-time stubs, and CMake's test of the compiler,
// which is built for nvcc's default GPU.
func IsSkippedDir(name string) bool {
	return name == "stubs" || name == "CompilerIdCUDA" || name == ".git" || name == "__pycache__"
}

// MayBeCompiled reports false for the names of the sources and data that make up most of an environment.
func MayBeCompiled(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".py", ".pyc", ".pyi", ".pxd", ".pyx", ".h", ".hpp", ".cuh", ".inl", ".inc", ".c", ".cc", ".cpp", ".cu", ".cmake", ".txt",
		".md", ".rst", ".json", ".yaml", ".toml", ".xml", ".html", ".js", ".css", ".png", ".jpg", ".svg", ".csv", ".gz", ".debug":
		return false
	}
	return !strings.HasPrefix(name, "CMakeDetermineCompilerABI")
}
