package snapshot

import (
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Node is a file, directory or link of a virtual file system. None of its methods follows a link.
type Node interface {
	Info() fs.FileInfo
	// Child and Names are called only on a directory.
	Child(name string) (Node, error)
	Names() ([]string, error)
	// Target is called only on a link.
	Target() (string, error)
	// Lines, Binary and Mention are called only on a regular file.
	Lines(limit int, keep func(line string) bool) ([]host.Line, error)
	Binary() (binfile.Info, error)
	Mention(prefixes []string) (string, error)
}

// Files implements host.Files on a tree of Nodes. It resolves links itself, so that no path or link can lead out of
// the tree into the real file system.
type Files struct {
	Paths ospath.Syntax
	// Root returns the top directory of a volume, and the volume's name as that file system spells it.
	// The only volume on Unix is "".
	Root func(volume string) (Node, string, error)
}

// splitPath returns the elements of a path, after its volume.
func splitPath(paths ospath.Syntax, path string) (volume string, elements []string) {
	volume, rest := paths.CutVolume(path)
	return volume, strings.FieldsFunc(rest, func(r rune) bool { return r == '/' })
}

// location is a node, with the directories that lead to it.
type location struct {
	volume string
	nodes  []Node // The volume's root comes first.
}

func (l location) node() Node { return l.nodes[len(l.nodes)-1] }

// walk finds an absolute path as a kernel would.
func (f Files) walk(path string, followLast bool) (at location, err error) {
	if !f.Paths.IsAbs(path) {
		return at, fs.ErrNotExist
	}
	var pending []string
	// enter queues the elements of the path or of a link's target.
	enter := func(path string) error {
		volume, elements := splitPath(f.Paths, path)
		pending = append(elements, pending...)
		if !f.Paths.IsAbs(path) {
			return nil
		}
		root, volume, err := f.Root(volume)
		at = location{volume, []Node{root}}
		return err
	}
	if err := enter(path); err != nil {
		return at, err
	}
	for links := 0; len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		if !at.node().Info().IsDir() {
			return at, syscall.ENOTDIR
		}
		if name == "." || name == ".." {
			if name == ".." && len(at.nodes) > 1 {
				at.nodes = at.nodes[:len(at.nodes)-1]
			}
			continue
		}
		next, err := at.node().Child(name)
		if err != nil {
			return at, err
		}
		if !isLink(next) || len(pending) == 0 && !followLast {
			at.nodes = append(at.nodes, next)
			continue
		}
		links++
		if links > host.MaxLinkDepth {
			return at, syscall.ELOOP
		}
		target, err := next.Target()
		if err == nil {
			err = enter(target)
		}
		if err != nil {
			return at, err
		}
	}
	return at, nil
}

func isLink(node Node) bool { return node.Info().Mode()&fs.ModeSymlink != 0 }

// visit calls do with the file that a path names. An error names the path as the caller wrote it, and not as
// resolved.
func visit[T any](f Files, path string, followLast bool, do func(location) (T, error)) (result T, err error) {
	at, err := f.walk(path, followLast)
	if err == nil {
		result, err = do(at)
	}
	if err != nil {
		err = &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return result, err
}

// visitRegular is visit for a file that will be opened, which a FIFO or a device must never be.
func visitRegular[T any](f Files, path string, do func(Node) (T, error)) (T, error) {
	return visit(f, path, true, func(at location) (none T, _ error) {
		if !at.node().Info().Mode().IsRegular() {
			return none, binfile.ErrNotRegular
		}
		return do(at.node())
	})
}

func (f Files) Stat(path string) (fs.FileInfo, error) {
	return visit(f, path, true, func(at location) (fs.FileInfo, error) { return at.node().Info(), nil })
}

func (f Files) Readlink(path string) (string, error) {
	return visit(f, path, false, func(at location) (string, error) {
		if !isLink(at.node()) {
			return "", fs.ErrInvalid
		}
		return at.node().Target()
	})
}

func (f Files) Resolve(path string) (string, error) {
	return visit(f, path, true, func(at location) (string, error) {
		var names []string
		for _, node := range at.nodes[1:] {
			names = append(names, node.Info().Name())
		}
		return at.volume + f.Paths.Separator() + strings.Join(names, f.Paths.Separator()), nil
	})
}

func (f Files) List(dir string, keep func(string) bool) ([]string, error) {
	return visit(f, dir, true, func(at location) ([]string, error) {
		if !at.node().Info().IsDir() {
			return nil, syscall.ENOTDIR
		}
		names, err := at.node().Names()
		names = slices.DeleteFunc(names, func(name string) bool { return !keep(name) })
		slices.Sort(names)
		return names, err
	})
}

func (f Files) Lines(path string, limit int, keep func(string) bool) ([]host.Line, error) {
	return visitRegular(f, path, func(node Node) ([]host.Line, error) { return node.Lines(limit, keep) })
}

func (f Files) Binary(path string) (binfile.Info, error) { return visitRegular(f, path, Node.Binary) }

func (f Files) Mention(path string, prefixes []string) (string, error) {
	return visitRegular(f, path, func(node Node) (string, error) { return node.Mention(prefixes) })
}
