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

// An entry is one link, one text file, or several links that lie in one directory and lead into one other directory.
type entry struct {
	kind   kind
	dir    string
	names  []string
	source string // A link's target, the directory of several targets, or a file's content: see kind.
}

type kind byte

const (
	linkTo   kind = 'l' // source is the link's target.
	linkInto kind = 'i' // The link NAME leads to source/NAME.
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

// Make returns the view's directory, whose name starts with label, and creates or repairs it unless it is intact.
func (v *View) Make(home store.Store, label string) (string, error) {
	dir := filepath.Join(home.ViewsDir(), label+"-"+v.digest())
	if v.isIntact(dir) {
		return dir, nil
	}
	if err := home.Create(home.ViewsDir()); err != nil {
		return "", err
	}
	if err := v.create(dir); err != nil {
		return "", fmt.Errorf("%w: set %s to a writable directory that can hold symbolic links", err, store.HomeVariable)
	}
	return dir, nil
}

func (v *View) digest() string {
	hash := fnv.New64a()
	// This changes the hash, so that we do not reuse a view that an older release made without a listFile.
	hash.Write([]byte(listFile))
	for _, e := range v.entries { // NUL and slash are safe separators, because no name contains them.
		hash.Write([]byte(string(e.kind) + e.dir + "\x00" + e.source + "\x00" + strings.Join(e.names, "/") + "\x00"))
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// isIntact reports whether a view has all its entries, and no text file that a power loss has emptied.
func (v *View) isIntact(dir string) bool {
	listings := map[string][]string{}
	for _, e := range v.entries {
		if listings[e.dir] == nil {
			listings[e.dir], _ = host.Real().List(filepath.Join(dir, e.dir), func(string) bool { return true })
		}
		for _, name := range e.names {
			_, exists := slices.BinarySearch(listings[e.dir], name)
			if !exists || e.isEmptied(filepath.Join(dir, e.dir), name) {
				return false
			}
		}
	}
	return true
}

func (e entry) isEmptied(dir, name string) bool {
	if e.kind != textFile || e.source == "" {
		return false
	}
	info, err := os.Lstat(filepath.Join(dir, name))
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// create builds the tree elsewhere and renames it into place, so no process ever sees a part of it.
// A view that exists may hold files of the user's, so its lost entries are restored in place.
func (v *View) create(dir string) error {
	views, err := os.Stat(filepath.Dir(dir))
	if err != nil {
		return err
	}
	if _, err := os.Lstat(dir); err == nil {
		return v.populate(dir, views)
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), ".work-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }() // If this fails, the leftover is harmless: no search reads it.
	// The view is one level down because MkdirTemp's directory has the mode 0700, and other users may share the store.
	tree := filepath.Join(work, "tree")
	if err := v.populate(tree, views); err != nil {
		return err
	}
	if err := os.Rename(tree, dir); err != nil && !v.isIntact(dir) { // Another process may have been faster.
		return err
	}
	return nil
}

// populate creates the entries that a tree lacks. They get the owner and the permissions of the store's directory of
// views, which views describes.
func (v *View) populate(tree string, views fs.FileInfo) error {
	for _, e := range append(slices.Clip(v.entries), entry{textFile, ".", []string{listFile}, v.list()}) {
		dir := filepath.Join(tree, e.dir)
		if err := makeDir(dir, views); err != nil {
			return err
		}
		for _, name := range e.names {
			file := filepath.Join(dir, name)
			if e.isEmptied(dir, name) {
				_ = os.Remove(file) // Another process may have been faster.
			}
			err := e.create(file)
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
			if err == nil && e.kind == textFile {
				store.Inherit(file, views)
			}
		}
	}
	return nil
}

func makeDir(dir string, views fs.FileInfo) error {
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && makeDir(filepath.Dir(dir), views) == nil {
		err = os.Mkdir(dir, 0o777)
	}
	if err == nil {
		store.Inherit(dir, views)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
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
