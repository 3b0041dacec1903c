package view

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/store"
)

// listFile, at the top of a view, is a JSON object with each link's target and each text file's content.
// It tells our entries from any that the user has added.
const listFile = "cuda-env-view.json"

func (v *View) list() string {
	list := map[string]string{}
	for _, e := range slices.Backward(v.entries) { // Of two entries with one name, the first wins.
		for _, name := range e.names {
			list[path.Join(e.dir, name)] = e.source
			if e.kind == linkInto {
				list[path.Join(e.dir, name)] = filepath.Join(e.source, name)
			}
		}
	}
	text, _ := json.Marshal(list) // Marshal cannot fail for a map of strings.
	return string(text)
}

// RemoveAll removes the views of the installations in a directory, as far as it can. What the user has put into them stays.
// The directory may be given under several names, such as a link and its target.
func RemoveAll(home store.Store, dirs ...string) {
	leadsThere := func(target string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(target+"/", dir+"/") })
	}
	views, _ := os.ReadDir(home.ViewsDir())
	for _, entry := range views {
		dir := filepath.Join(home.ViewsDir(), entry.Name())
		if origin, err := os.Readlink(filepath.Join(dir, store.ViewOrigin)); err == nil && entry.IsDir() && leadsThere(origin) {
			remove(dir, leadsThere)
		}
	}
}

func remove(dir string, leadsToOrigin func(target string) bool) {
	var list map[string]string
	if text, err := os.ReadFile(filepath.Join(dir, listFile)); err == nil {
		_ = json.Unmarshal(text, &list) // A damaged list is like none.
	}
	isOurs := func(name string, entry fs.DirEntry) bool {
		written, isListed := list[name]
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			// A view that an older release made has no listFile. There, a link is ours if it leads into the
			// installation, or to another entry of the view.
			if list == nil {
				return leadsToOrigin(target) || !filepath.IsAbs(target)
			}
			return isListed && target == written
		}
		if !isListed || !entry.Type().IsRegular() {
			return name == listFile
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		return err == nil && string(content) == written
	}
	emptied := map[string]bool{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isOurs(name, entry) && os.Remove(filepath.Join(dir, name)) == nil {
			for parent := path.Dir(name); !emptied[parent]; parent = path.Dir(parent) {
				emptied[parent] = true
			}
		}
		return nil
	})
	deepestFirst := func(a, b string) int { return len(path.Join(dir, b)) - len(path.Join(dir, a)) }
	for _, name := range slices.SortedFunc(maps.Keys(emptied), deepestFirst) {
		_ = os.Remove(filepath.Join(dir, name)) // This fails if something of the user's is in it.
	}
}
