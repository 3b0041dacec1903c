package fakefs

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero/mem"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/host"
)

// tree is a file system of afero's in-memory files, with the links, permissions and Windows
// names that those lack. It takes them from afero/mem, because package afero itself
// imports net/http, whose start-up costs more than a whole search.
type tree struct {
	ospath.Syntax
	volumes node // Its children are the roots.
	size    int
}

type node struct {
	*entry
	file     *mem.FileData
	parent   *node
	children map[string]*node // By folded name.
}

func newTree(s *snapshot) (*tree, error) {
	t := &tree{Syntax: s.paths()}
	if !t.Windows {
		t.attach(&t.volumes, "", nil)
	}
	for _, e := range s.entries {
		if err := t.add(e); err != nil {
			return nil, &FormatError{Line: e.line, Problem: err.Error()}
		}
	}
	return t, nil
}

// elements takes a path apart. The first is its volume.
func (t *tree) elements(path string) []string {
	volume, rest := t.CutVolume(path)
	return append([]string{volume}, strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })...)
}

// add puts an entry in its place, and makes the directories above it.
func (t *tree) add(e *entry) error {
	at := &t.volumes
	elements := t.elements(e.path)
	for i, name := range elements {
		next, last := at.children[t.Fold(name)], i == len(elements)-1
		switch {
		case next == nil && last && i > 0:
			t.attach(at, name, e)
			return nil
		case next == nil:
			next = t.attach(at, name, nil)
		case next.kind == kindLink && !last:
			return fmt.Errorf("%s is a link: write the path that it leads to", t.pathOf(next))
		case next.kind != kindDir && !last:
			return fmt.Errorf("%s is no directory", t.pathOf(next))
		}
		if at = next; t.size > maxEntries {
			return errTooManyEntries
		}
	}
	if at.kind != kindDir || e.kind != kindDir {
		return fmt.Errorf("%s is there already", e.path)
	}
	at.entry = e
	return nil
}

// attach makes a node. Without an entry it is a plain directory.
func (t *tree) attach(parent *node, name string, e *entry) *node {
	if e == nil {
		e = &entry{kind: kindDir, access: kindDir.defaultAccess()}
	}
	n := &node{entry: e, parent: parent, file: newFile(name, e)}
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	parent.children[t.Fold(name)] = n
	t.size++
	return n
}

func newFile(name string, e *entry) *mem.FileData {
	file, mode := mem.CreateFile(name), fs.FileMode(0o444)
	switch e.kind {
	case kindDir:
		file, mode = mem.CreateDir(name), mode|fs.ModeDir
	case kindSpecial:
		mode |= fs.ModeNamedPipe
	case kindFile, kindScript, kindBinary:
		_, _ = mem.NewFileHandle(file).WriteString(strings.Join(e.lines, "\n") + "\n") // Memory takes every write.
	case kindEmpty, kindLink:
	}
	if e.access.execute {
		mode |= 0o111
	}
	mem.SetMode(file, mode)
	return file
}

func (t *tree) pathOf(n *node) string {
	var names []string
	for ; n.parent != &t.volumes; n = n.parent {
		names = append(names, n.file.Name())
	}
	slices.Reverse(names)
	return n.file.Name() + t.Separator() + strings.Join(names, t.Separator())
}

// walk finds the node at an absolute path, as a kernel would.
func (t *tree) walk(path string, followLast bool) (*node, error) {
	fail := func(cause error) (*node, error) { return nil, &fs.PathError{Op: "open", Path: path, Err: cause} }
	if !t.IsAbs(path) {
		return fail(fs.ErrNotExist)
	}
	at, pending := &t.volumes, t.elements(path)
	for links := 0; len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		next := at.children[t.Fold(name)]
		switch {
		case at == &t.volumes:
		case at.kind != kindDir:
			return fail(syscall.ENOTDIR)
		case !at.access.execute:
			return fail(fs.ErrPermission)
		case name == ".", name == ".." && at.parent == &t.volumes:
			next = at
		case name == "..":
			next = at.parent
		}
		if next == nil {
			return fail(fs.ErrNotExist)
		}
		if next.kind != kindLink || len(pending) == 0 && !followLast {
			at = next
			continue
		}
		if links++; links > host.MaxLinkDepth {
			return fail(syscall.ELOOP)
		}
		if target := t.elements(next.target); t.IsAbs(next.target) {
			at, pending = &t.volumes, append(target, pending...)
		} else {
			pending = append(target[1:], pending...)
		}
	}
	return at, nil
}

func (t *tree) Stat(path string) (fs.FileInfo, error) {
	n, err := t.walk(path, true)
	if err != nil {
		return nil, err
	}
	return mem.GetFileInfo(n.file), nil
}

func (t *tree) Readlink(path string) (string, error) {
	n, err := t.walk(path, false)
	if err != nil {
		return "", err
	}
	if n.kind != kindLink {
		return "", &fs.PathError{Op: "readlink", Path: path, Err: fs.ErrInvalid}
	}
	return n.target, nil
}

func (t *tree) Resolve(path string) (string, error) {
	n, err := t.walk(path, true)
	if err != nil {
		return "", err
	}
	return t.pathOf(n), nil
}

func (t *tree) List(dir string, keep func(string) bool) ([]string, error) {
	n, err := t.walk(dir, true)
	switch {
	case err != nil:
		return nil, err
	case n.kind != kindDir:
		return nil, &fs.PathError{Op: "open", Path: dir, Err: syscall.ENOTDIR}
	case !n.access.read:
		return nil, &fs.PathError{Op: "open", Path: dir, Err: fs.ErrPermission}
	}
	var names []string
	for _, child := range n.children {
		if name := child.file.Name(); keep(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

func (t *tree) openRegular(path string) (*node, error) {
	n, err := t.walk(path, true)
	switch {
	case err != nil:
		return nil, err
	case n.kind == kindDir || n.kind == kindSpecial:
		return nil, &fs.PathError{Op: "open", Path: path, Err: binfile.ErrNotRegular}
	case !n.access.read:
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}
	}
	return n, nil
}

func (t *tree) Lines(path string, limit int, keep func(string) bool) ([]host.Line, error) {
	n, err := t.openRegular(path)
	if err != nil {
		return nil, err
	}
	return host.ScanLines(mem.NewReadOnlyFileHandle(n.file), limit, keep)
}

func (t *tree) Binary(path string) (binfile.Info, error) {
	n, err := t.openRegular(path)
	switch {
	case err != nil:
		return binfile.Info{}, err
	case n.kind == kindBinary:
		return n.binary, nil
	case n.kind == kindScript:
		return binfile.Info{Format: binfile.Script}, nil
	case n.kind == kindEmpty:
		return binfile.Info{Format: binfile.Empty}, nil
	}
	return binfile.Info{Format: binfile.Other}, nil
}
