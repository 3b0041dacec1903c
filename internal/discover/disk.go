package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// disk is a machine's files as one search sees them. It asks nothing twice.
type disk struct {
	ospath.Syntax
	machine  host.Machine
	stats    memo[fs.FileInfo]
	resolved memo[string]
	listings memo[[]string]
	binaries memo[binfile.Info]
	headers  memo[version.Version]
}

func newDisk(machine host.Machine) *disk {
	return &disk{Syntax: host.Paths(machine), machine: machine}
}

type memo[T any] map[string]answer[T]

type answer[T any] struct {
	value T
	err   error
}

func (m *memo[T]) get(key string, ask func(string) (T, error)) (T, error) {
	known, ok := (*m)[key]
	if !ok {
		known.value, known.err = ask(key)
		if *m == nil {
			*m = memo[T]{}
		}
		(*m)[key] = known
	}
	return known.value, known.err
}

func (d *disk) stat(path string) (fs.FileInfo, error) { return d.stats.get(path, d.machine.Stat) }

func (d *disk) resolve(path string) (string, error) { return d.resolved.get(path, d.machine.Resolve) }

func (d *disk) binary(path string) (binfile.Info, error) {
	return d.binaries.get(path, d.machine.Binary)
}

// real is resolve for a path that is known to exist.
func (d *disk) real(path string) string {
	if resolved, err := d.resolve(path); err == nil {
		return resolved
	}
	return path
}

func (d *disk) isDir(path string) bool {
	info, err := d.stat(path)
	return err == nil && info.IsDir()
}

func (d *disk) exists(path string) bool {
	_, err := d.stat(path)
	return err == nil
}

// checkFile says why path is no non-empty regular file.
func (d *disk) checkFile(path string) error {
	info, err := d.stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return binfile.ErrNotRegular
	case info.Size() == 0:
		return binfile.ErrEmpty
	}
	return nil
}

var errNotExecutable = errors.New("the file is not executable")

// checkLoadable says why the loader could not use a file, or why it must not.
func (d *disk) checkLoadable(path string) error {
	info, err := d.binary(path)
	switch {
	case err != nil:
		return err
	case info.Stub:
		return ErrStub
	}
	return info.Check(d.machine.OS(), d.machine.Arch())
}

// checkLibrary refuses what is known to be bad. A format that we do not know may yet be good.
func (d *disk) checkLibrary(path string) error {
	if err := d.checkLoadable(path); !errors.Is(err, binfile.ErrNotBinary) {
		return err
	}
	return nil
}

// checkProgram says why path is no non-empty executable file.
func (d *disk) checkProgram(path string) error {
	if err := d.checkFile(path); err != nil {
		return err
	}
	if info, _ := d.stat(path); !d.Windows && info.Mode()&0o111 == 0 {
		return errNotExecutable
	}
	return nil
}

// program gives a tool's file name.
func (d *disk) program(name string) string {
	if d.Windows && !strings.HasSuffix(d.Fold(name), ".exe") {
		return name + ".exe"
	}
	return name
}

// landmarks are the entries by which layouts know a directory.
var landmarks = []string{
	"bin", "include", "lib", "lib64", "targets", "nvvm", "extras", "stubs", "conda-meta", "pyvenv.cfg", "math_libs", "compilers",
}

// notable lists a directory's landmarks, and the libraries in it that we know.
func (d *disk) notable(dir string) []string {
	names, _ := d.listing(dir)
	return names
}

// listing is notable, and an error if permissions may have hidden some of it.
func (d *disk) listing(dir string) ([]string, error) {
	return d.listings.get(dir, func(dir string) ([]string, error) {
		names, err := d.machine.List(dir, func(name string) bool {
			return slices.Contains(landmarks, d.Fold(name)) || isKnownLibrary(name)
		})
		if errors.Is(err, fs.ErrPermission) { // A directory may be open to enter, but not to list.
			return slices.DeleteFunc(slices.Clone(landmarks), func(name string) bool { return !d.exists(d.Join(dir, name)) }), err
		}
		return names, nil
	})
}

// has reports whether a directory holds a landmark.
func (d *disk) has(dir, landmark string) bool {
	return slices.ContainsFunc(d.notable(dir), func(name string) bool { return d.Fold(name) == landmark })
}

// holdsLibrary reports whether a directory has a file that is named like a library of this stem.
func (d *disk) holdsLibrary(dir, stem string) bool {
	return slices.ContainsFunc(d.notable(dir), func(file string) bool {
		name, ok := cudalib.Parse(file)
		return ok && name.Stem == stem
	})
}

// below joins each relative path to root, but for those whose first element is a landmark that root lacks.
func (d *disk) below(root string, relative ...string) []string {
	var paths []string
	for _, path := range relative {
		if first, _, _ := strings.Cut(path, "/"); !slices.Contains(landmarks, first) || d.has(root, first) {
			paths = append(paths, d.Join(root, path))
		}
	}
	return paths
}

// children returns the paths of the entries of dir whose folded names pass keep.
func (d *disk) children(dir string, keep func(name string) bool) []string {
	names, _ := d.machine.List(dir, func(name string) bool { return keep(d.Fold(name)) })
	for i, name := range names {
		names[i] = d.Join(dir, name)
	}
	return names
}

func startingWith(prefixes ...string) func(string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// named reports whether the last element of path is one of the given lower-case names.
func (d *disk) named(path string, names ...string) bool {
	return slices.Contains(names, d.Fold(d.Base(path)))
}

// absoluteEntries returns the usable entries of a list, cleaned.
func (d *disk) absoluteEntries(entries []string) []string {
	var dirs []string
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		if d.IsAbs(entry) {
			dirs = append(dirs, d.tidy(entry))
		}
	}
	return dirs
}

// tidy cleans a path. A ".." may follow a link, so only the file system can remove one.
func (d *disk) tidy(path string) string {
	if dir, name := splitLast(path); !d.Windows && strings.Contains(path, "/..") {
		if name == ".." {
			return d.real(path)
		}
		return d.Join(d.real(dir), name)
	}
	return d.Clean(path)
}

func splitLast(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:i+1], path[i+1:]
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// reason words an error alike on every system, so that a replay reads as the machine did.
func reason(err error) string {
	var pathError *fs.PathError
	switch {
	case isAbsent(err):
		return "does not exist"
	case errors.Is(err, fs.ErrPermission):
		return "permission denied"
	case errors.Is(err, syscall.ELOOP):
		return "too many links"
	case errors.As(err, &pathError):
		return pathError.Err.Error()
	}
	return fmt.Sprint(err)
}
