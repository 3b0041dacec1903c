// Package unpack extracts archives that are not trusted. Nothing that it writes leads out of its directory.
package unpack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ErrBadArchive is matched by every error that is the fault of an archive's content.
var ErrBadArchive = errors.New("bad archive")

// Options say where an archive's files go, and how many it may have.
type Options struct {
	// Place maps a file's name below the archive's one top directory to its name in the result.
	// Both use slashes. The empty name leaves the file out.
	Place      func(name string) string
	MaxBytes   int64
	MaxEntries int
}

// entry is a member of an archive of either format.
type entry struct {
	name     string
	mode     fs.FileMode
	size     int64
	target   string // Where a symbolic or hard link leads.
	hardLink bool
	content  io.Reader
}

// writer writes entries below a directory.
type writer struct {
	Options
	root    *os.Root
	top     string
	bytes   int64
	entries int
	dirs    map[string]bool
	links   []entry
	buffer  []byte
}

// extract creates dir, and fills it with what read passes to add.
func extract(dir string, options Options, read func(add func(entry) error) error) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	w := writer{Options: options, root: root, dirs: map[string]bool{".": true}, buffer: make([]byte, 256<<10)}
	if err := read(w.add); err != nil {
		return err
	}
	// Create the symbolic links last, so that no file is written through one of them.
	for _, link := range w.links {
		if err := root.Symlink(filepath.FromSlash(link.target), link.name); err != nil {
			return conflict(link.name, err)
		}
	}
	return nil
}

func bad(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrBadArchive, fmt.Errorf(format, args...))
}

// conflict turns a "file exists" error into ErrBadArchive, because the directory was empty, so the archive must have
// the name twice. It returns other errors unchanged.
func conflict(name string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return bad("it has %.200q twice", name)
	}
	return err
}

func (w *writer) add(e entry) error {
	w.entries++
	if w.entries > w.MaxEntries {
		return bad("it has more than the limit of %d entries", w.MaxEntries)
	}
	if e.size < 0 || e.size > w.MaxBytes-w.bytes {
		return bad("it unpacks to more than the limit of %d bytes", w.MaxBytes)
	}
	w.bytes += e.size
	kind := e.mode.Type()
	if kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink {
		return bad("%.200q is a device or another special file", e.name)
	}
	name, err := w.locate(e.name, kind == fs.ModeDir)
	if err != nil || name == "" {
		return err
	}
	if dir := path.Dir(name); !w.dirs[dir] {
		if err := w.root.MkdirAll(dir, 0o777); err != nil {
			return conflict(dir, err)
		}
		w.dirs[dir] = true
	}
	switch {
	case kind == fs.ModeSymlink:
		if !staysInside(name, e.target) {
			return bad("the link %.200q to %.200q may lead outside the toolkit", e.name, e.target)
		}
		w.links = append(w.links, entry{name: name, target: e.target})
		return nil
	case e.hardLink:
		target, err := w.locate(e.target, false)
		if err != nil {
			return err
		}
		if info, err := w.root.Lstat(target); err != nil || !info.Mode().IsRegular() {
			return bad("%.200q is a hard link to %.200q, which is not an earlier file", e.name, e.target)
		}
		return conflict(name, w.root.Link(target, name))
	}
	return w.writeFile(name, e)
}

// locate checks an entry's name, and returns its name in the result, or "" if it is to be left out. Directories are
// always left out: add creates the parents of each file itself.
func (w *writer) locate(name string, isDir bool) (string, error) {
	clean := strings.TrimSuffix(strings.TrimPrefix(name, "./"), "/")
	if isDir && (name == "./" || name == ".") {
		return "", nil
	}
	if _, err := filepath.Localize(clean); err != nil {
		return "", bad("the path %.200q may lead outside the toolkit", name)
	}
	top, rest, _ := strings.Cut(clean, "/")
	if w.top == "" {
		w.top = top
	}
	switch {
	case top != w.top || rest == "" && !isDir:
		return "", bad("%.200q is outside the archive's one top directory", name)
	case isDir:
		return "", nil
	}
	return w.Place(rest), nil
}

// staysInside reports whether a link's target is some ".." steps that stay in the directory, followed by plain names.
// "../lib/x" passes for "bin/x". "a/../x" does not, because "a" may itself be a link to anywhere.
func staysInside(link, target string) bool {
	if target == "" || path.IsAbs(target) || strings.ContainsAny(target, "\\:\x00") {
		return false
	}
	steps := slices.DeleteFunc(strings.Split(target, "/"), func(step string) bool { return step == "" || step == "." })
	for depth := strings.Count(link, "/"); depth > 0 && len(steps) > 0 && steps[0] == ".."; depth-- {
		steps = steps[1:]
	}
	return !slices.Contains(steps, "..")
}

// writeFile keeps only the executable bit of the mode: nothing is read-only or setuid.
func (w *writer) writeFile(name string, e entry) error {
	mode := fs.FileMode(0o666)
	if e.mode&0o111 != 0 {
		mode = 0o777
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return conflict(name, err)
	}
	// io.CopyBuffer would ignore our large buffer if it saw that *os.File has a ReadFrom method.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, contentReader{e.content}, w.buffer)
	return errors.Join(err, file.Close())
}

// contentReader wraps errors from reading an archive in ErrBadArchive. After io.Copy, that tells a damaged archive from
// a failed write, such as a full disk.
type contentReader struct{ io.Reader }

func (c contentReader) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is the end.
		err = bad("%w", err)
	}
	return n, err
}
