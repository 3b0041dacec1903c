package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/object"
)

// Limits on a directory. A large Python environment has 100,000 entries, 15 levels deep.
const (
	maxEntries = 2_000_000
	maxDepth   = 64
)

// collect reads the compiled files at a path into c.units, and returns the kind of the whole.
func (c *checker) collect(path string) object.Kind {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		c.cannotRead(path, err)
	case info.IsDir():
		c.collection = true
		c.collectDirectory(path)
		return Directory
	case isWheel(path):
		c.collection = true
		c.collectWheel(path)
		return Wheel
	default:
		file, err := c.read(path)
		if file != nil {
			c.add(path, file, installedOwner(path))
			return file.Kind
		}
		if err == nil {
			err = explainOther(path)
		}
		c.cannotRead(path, err)
	}
	return Other
}

func (c *checker) add(path string, file *object.File, owner *owner) {
	u := &unit{path: path, file: file, owner: owner}
	c.units, owner.units = append(c.units, u), append(owner.units, u)
	if file.Kind == object.Library {
		for _, name := range slices.Compact([]string{filepath.Base(path), file.Soname}) {
			c.siblings[strings.ToLower(name)] = append(c.siblings[strings.ToLower(name)], u)
		}
	}
}

func (c *checker) cannotRead(path string, err error) {
	if err == nil || c.collection && errors.Is(err, fs.ErrNotExist) { // A build may remove files while we read.
		return
	}
	finding := Finding{ID: Damaged, Status: Failure, File: path, Summary: withoutPath(err)}
	if errors.Is(err, object.ErrDamaged) {
		finding.Fix = "download, install or build it again"
		owner := installedOwner(path)
		inPackage := filepath.ToSlash(strings.TrimPrefix(ldso.Absolute(path), owner.dir))
		if c.collection && owner.site != "" && strings.Contains(inPackage, "/tests/") {
			finding.Status = Warning // A package's tests may need a damaged file.
		}
	}
	c.problems = append(c.problems, finding)
}

func withoutPath(err error) string {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return "cannot be read: " + pathError.Err.Error()
	}
	return err.Error()
}

// read returns neither a file nor an error for a file that is not compiled code.
func (c *checker) read(path string) (*object.File, error) {
	file, err := c.loader.Read(path)
	if errors.Is(err, object.ErrUnknownFormat) {
		return nil, nil
	}
	return file, err
}

// explainOther returns an error for a file that the user named and that may well hold CUDA code, although we cannot read it.
func explainOther(path string) error {
	head := readStart(path, 512)
	for _, magic := range []string{"PK\x03\x04", "\x1f\x8b", "\xfd7zXZ", "\x28\xb5\x2f\xfd", "BZh", "\xed\xab\xee\xdb"} {
		if bytes.HasPrefix(head, []byte(magic)) || bytes.Contains(head, []byte("\x00ustar")) {
			return errors.New("is a package or a compressed file, and only wheels are opened: unpack it, and inspect the directory")
		}
	}
	switch {
	case len(head) == 0:
		return fmt.Errorf("%w: it is empty", object.ErrDamaged)
	case object.NamedAsBinary(path):
		return errors.New("is named like a compiled file, but is not one")
	}
	return nil
}

// readStart returns the first bytes of a regular file, or none if it cannot be read.
func readStart(path string, limit int64) []byte {
	file, size, err := binfile.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, min(size, limit))
	n, _ := file.ReadAt(data, 0)
	return data[:n]
}

// walker lists the files of a directory tree that may be compiled code.
type walker struct {
	*checker
	root  string          // With links resolved.
	seen  map[string]bool // Where links have led.
	files []string
}

func (c *checker) collectDirectory(dir string) {
	w := walker{checker: c, root: ldso.RealPath(dir), seen: map[string]bool{}}
	if err := w.walk(dir, 0); err != nil {
		c.cannotRead(dir, err)
		return
	}
	inParallel(w.files, func(path string) {
		if !isWheel(path) {
			_, _ = c.loader.Read(path) // The loader remembers the result, for the loop below.
		}
	})
	owners, added := map[string]*owner{}, map[*object.File]bool{}
	for _, path := range w.files {
		if isWheel(path) {
			c.collectWheel(path)
			continue
		}
		file, err := c.read(path)
		if file == nil || err != nil || added[file] {
			c.cannotRead(path, err)
			continue
		}
		owner := installedOwner(path)
		if owners[owner.dir] == nil {
			owners[owner.dir] = owner
		}
		added[file] = true
		c.add(path, file, owners[owner.dir])
	}
}

// walk returns an error only for a limit.
func (w *walker) walk(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	w.cannotRead(dir, err)
	if w.entries += len(entries); w.entries > maxEntries || depth > maxDepth {
		return fmt.Errorf("has more than %d entries or %d levels, which is the limit: inspect a part of it", maxEntries, maxDepth)
	}
	for _, entry := range entries {
		name, kind := entry.Name(), entry.Type()
		if kind.IsRegular() && !mayBeCompiled(name) || isSkippedDir(name) {
			continue
		}
		path := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + name // Join would clean "link/..".
		if kind&fs.ModeSymlink != 0 {
			kind = w.follow(path)
		}
		if kind.IsRegular() && mayBeCompiled(name) {
			w.files = append(w.files, path)
		} else if kind.IsDir() {
			if err := w.walk(path, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow returns the type of a link's target if the link leads out of the tree, as in an environment
// that uv or Nix made of links. What is inside the tree is listed under its own name.
// A linked directory counts only if it is for code, because others may lead to a data set or a home directory.
func (w *walker) follow(link string) fs.FileMode {
	info, err := os.Stat(link)
	target := ldso.RealPath(link)
	if err != nil || w.seen[target] || isWithin(target, w.root) || isWithin(w.root, target) {
		return fs.ModeSymlink
	}
	name := filepath.Base(link)
	forCode := slices.Contains([]string{"bin", "lib", "lib64", "site-packages"}, name) || strings.HasPrefix(name, "python3")
	if info.IsDir() && !forCode && installedOwner(link).site == "" {
		return fs.ModeSymlink
	}
	w.seen[target] = true
	return info.Mode().Type()
}

func isWithin(path, dir string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// isSkippedDir names directories whose files never run: link-time stubs, and CMake's test of the compiler,
// which is built for nvcc's default GPU.
func isSkippedDir(name string) bool {
	return name == "stubs" || name == "CompilerIdCUDA" || name == ".git" || name == "__pycache__"
}

// mayBeCompiled saves opening the sources and data that make up most of an environment.
func mayBeCompiled(name string) bool {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".py", ".pyc", ".pyi", ".pxd", ".pyx", ".h", ".hpp", ".cuh", ".inl", ".inc", ".c", ".cc", ".cpp", ".cu", ".cmake", ".txt",
		".md", ".rst", ".json", ".yaml", ".toml", ".xml", ".html", ".js", ".css", ".png", ".jpg", ".svg", ".csv", ".gz", ".debug":
		return false
	}
	return !strings.HasPrefix(name, "CMakeDetermineCompilerABI")
}
