package snapshot

import (
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/host"
)

// treeNode is a snapshot's entry as a Node, and as its own fs.FileInfo.
type treeNode struct {
	*entry
	name     string
	paths    ospath.Syntax
	children map[string]*treeNode // By folded name.
}

// buildTree arranges a snapshot's entries, and adds the directories that they imply.
// The children of the result are the volumes' roots.
func buildTree(s *Snapshot) (*treeNode, error) {
	volumes, count := &treeNode{paths: s.paths()}, 0
	if !volumes.paths.Windows {
		volumes.attach("", nil)
	}
	for _, e := range s.entries {
		added, err := volumes.add(e)
		count += added
		if err == nil && count > maxEntries {
			err = errTooManyEntries
		}
		if err != nil {
			return nil, &FormatError{Line: e.line, Problem: err.Error()}
		}
	}
	return volumes, nil
}

// add inserts an entry into the tree, with any parent directories that are missing. n is the node whose children are
// the volumes. It returns the number of new nodes.
func (n *treeNode) add(e *entry) (added int, err error) {
	volume, elements := splitPath(n.paths, e.path)
	at := n
	for i, name := range append([]string{volume}, elements...) {
		next, last := at.children[n.paths.Fold(name)], i == len(elements)
		switch {
		case next == nil && last && i > 0:
			at.attach(name, e)
			return added + 1, nil
		case next == nil:
			next = at.attach(name, nil)
			added++
		case next.kind == kindLink && !last:
			return added, fmt.Errorf("%s is a link: write the path of its target instead", next.path)
		case next.kind != kindDir && !last:
			return added, fmt.Errorf("%s is not a directory", next.path)
		}
		at = next
	}
	if at.kind != kindDir || e.kind != kindDir {
		return added, fmt.Errorf("%s already exists", e.path)
	}
	at.entry = e
	return added, nil
}

// attach adds a child. Without an entry, it is an ordinary directory.
func (n *treeNode) attach(name string, e *entry) *treeNode {
	if e == nil {
		e = &entry{kind: kindDir, access: kindDir.defaultAccess()}
	}
	if n.children == nil {
		n.children = map[string]*treeNode{}
	}
	child := &treeNode{entry: e, name: name, paths: n.paths}
	n.children[n.paths.Fold(name)] = child
	return child
}

// root returns the top directory of a volume, as Files.Root requires. n is the node whose children are the volumes.
func (n *treeNode) root(volume string) (Node, string, error) {
	if root, ok := n.children[n.paths.Fold(volume)]; ok {
		return root, root.name, nil
	}
	return nil, "", fs.ErrNotExist
}

func (n *treeNode) Info() fs.FileInfo       { return n }
func (n *treeNode) Target() (string, error) { return n.target, nil }

func (n *treeNode) Child(name string) (Node, error) {
	if !n.access.execute {
		return nil, fs.ErrPermission
	}
	if child, ok := n.children[n.paths.Fold(name)]; ok {
		return child, nil
	}
	return nil, fs.ErrNotExist
}

func (n *treeNode) Names() ([]string, error) {
	if !n.access.read {
		return nil, fs.ErrPermission
	}
	names := make([]string, 0, len(n.children))
	for _, child := range n.children {
		names = append(names, child.name)
	}
	return names, nil
}

func (n *treeNode) Lines(limit int, keep func(string) bool) ([]host.Line, error) {
	if !n.access.read {
		return nil, fs.ErrPermission
	}
	return host.ScanLines(strings.NewReader(strings.Join(n.lines, "\n")), limit, keep)
}

func (n *treeNode) Mention(prefixes []string) (string, error) {
	if !n.access.read {
		return "", fs.ErrPermission
	}
	return binfile.FirstMention([]byte(strings.Join(n.lines, "\n")), prefixes, true), nil
}

func (n *treeNode) Binary() (binfile.Info, error) {
	switch {
	case !n.access.read:
		return binfile.Info{}, fs.ErrPermission
	case n.kind == kindBinary:
		return n.binary, nil
	case n.kind == kindScript:
		return binfile.Info{Format: binfile.Script}, nil
	case n.kind == kindEmpty:
		return binfile.Info{Format: binfile.Empty}, nil
	}
	return binfile.Info{Format: binfile.Other}, nil
}

func (n *treeNode) Name() string       { return n.name }
func (n *treeNode) IsDir() bool        { return n.kind == kindDir }
func (n *treeNode) ModTime() time.Time { return time.Time{} }
func (n *treeNode) Sys() any           { return nil }

// Size is that of the recorded lines. A snapshot tells only whether the real file was empty.
func (n *treeNode) Size() int64 {
	if n.kind == kindEmpty {
		return 0
	}
	size := 1
	for _, line := range n.lines {
		size += len(line) + 1
	}
	return int64(size)
}

func (n *treeNode) Mode() fs.FileMode {
	mode := fs.FileMode(0o444)
	if n.access.execute {
		mode |= 0o111
	}
	if n.access.worldWritable {
		mode |= 0o222
	}
	if n.access.sticky {
		mode |= fs.ModeSticky
	}
	switch n.kind {
	case kindDir:
		mode |= fs.ModeDir
	case kindLink:
		mode |= fs.ModeSymlink
	case kindSpecial:
		mode |= fs.ModeNamedPipe
	case kindFile, kindScript, kindBinary, kindEmpty:
	}
	return mode
}
