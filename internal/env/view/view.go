// Package view makes trees of links in the store, so that build systems find CUDA's files where they
// expect them. A view is named by its content and never changes: when its sources change, the next
// call makes another one, and shells that use the old one are not disturbed.
package view

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// A View lists the entries of a tree. Names are relative, with forward slashes. Of two entries with
// one name, the first wins.
type View struct{ entries []entry }

// An entry is the files of one directory that have the same source.
type entry struct {
	kind   kind
	dir    string
	names  []string
	source string // What it means depends on kind.
}

type kind byte

const (
	linkTo   kind = 'l' // source is the link's target.
	linkInto kind = 'i' // source is the directory of the target, which has the link's name.
	textFile kind = 'f' // source is the content.
)

// New starts a view of the installation at root.
func New(root string) *View {
	v := new(View)
	v.Link(store.ViewOrigin, root)
	return v
}

// Link adds a symbolic link.
func (v *View) Link(name, target string) {
	v.entries = append(v.entries, entry{linkTo, path.Dir(name), []string{path.Base(name)}, target})
}

// LinkEach adds to dir a link to each of the named files of the directory source.
func (v *View) LinkEach(dir, source string, names []string) {
	if len(names) > 0 {
		v.entries = append(v.entries, entry{linkInto, dir, names, source})
	}
}

// Write adds a text file.
func (v *View) Write(name, content string) {
	v.entries = append(v.entries, entry{textFile, path.Dir(name), []string{path.Base(name)}, content})
}

// Has reports whether there is an entry in a directory.
func (v *View) Has(dir string) bool {
	return slices.ContainsFunc(v.entries, func(e entry) bool { return e.dir == dir })
}

// Make returns the view's directory, whose name starts with label, and creates it unless it exists.
// The tree is built elsewhere and renamed into place, so no process ever sees a part of it.
func (v *View) Make(home store.Store, label string) (string, error) {
	dir := filepath.Join(home.ViewsDir(), label+"-"+v.digest())
	if v.isIntact(dir) {
		return dir, nil
	}
	if err := home.Create(); err != nil {
		return "", err
	}
	if err := v.create(dir); err != nil {
		return "", fmt.Errorf("%w: set %s to a writable directory that can hold symbolic links", err, store.HomeVariable)
	}
	return dir, nil
}

func (v *View) digest() string {
	hash := fnv.New64a()
	for _, e := range v.entries { // No name has a NUL or a slash.
		hash.Write([]byte(string(e.kind) + e.dir + "\x00" + e.source + "\x00" + strings.Join(e.names, "/") + "\x00"))
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// isIntact checks only the top of the tree, which is enough to notice an interrupted rm -r.
func (v *View) isIntact(dir string) bool {
	names, _ := host.Real().List(dir, func(string) bool { return true })
	for _, e := range v.entries {
		top, _, _ := strings.Cut(e.dir, "/")
		if top == "." {
			top = e.names[0]
		}
		if !slices.Contains(names, top) {
			return false
		}
	}
	return true
}

func (v *View) create(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), ".work-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }() // What is left is harmless: no search reads it.
	// Only its owner can read a temporary directory, but other users may share the store.
	tree := filepath.Join(work, "tree")
	if err := v.populate(tree); err != nil {
		return err
	}
	if _, err := os.Lstat(dir); err == nil && !v.isIntact(dir) { // Someone has deleted a part of it.
		_ = os.Rename(dir, filepath.Join(work, "damaged"))
	}
	if err := os.Rename(tree, dir); err != nil && !v.isIntact(dir) { // Another process may have been faster.
		return err
	}
	return nil
}

func (v *View) populate(tree string) error {
	for _, e := range v.entries {
		dir := filepath.Join(tree, e.dir)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		for _, name := range e.names {
			if err := e.create(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

func (e entry) create(file string) error {
	switch e.kind {
	case linkTo:
		return os.Symlink(e.source, file)
	case linkInto:
		return os.Symlink(filepath.Join(e.source, filepath.Base(file)), file)
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // O_EXCL never writes through a link.
	if err != nil {
		return err
	}
	_, err = out.WriteString(e.source)
	return errors.Join(err, out.Close())
}
