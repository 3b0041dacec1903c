package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// inventory is what a toolkit's directory holds now. The directory need not exist.
type inventory struct {
	toolkit store.Toolkit
	catalog store.Catalog
	tree    *tree.Tree

	// parts are those that we installed. If the receipt is lost, they are inferred from the names of files.
	parts []store.Part
	// theirs are the conda packages that the user has added or replaced. They count as present, and we leave them alone.
	theirs []store.Part

	damaged   []string // The names of the parts that have lost files.
	changed   []string // The files that the user has changed.
	lostExtra bool     // Whether one of the files from extras is lost.
}

func (in *Installer) takeInventory(toolkit store.Toolkit) (inventory, error) {
	t, err := tree.Open(toolkit.Dir)
	if err != nil {
		return inventory{}, err
	}
	has := inventory{toolkit: toolkit, catalog: in.catalog(toolkit), tree: t}
	switch {
	case toolkit.Source == store.CondaForge:
		has.sortOutPackages()
	case !t.HasReceipt:
		has.parts = archivesIn(toolkit.Dir, has.catalog.CUDA)
	}
	if !t.HasReceipt {
		has.damaged = store.NamesOf(has.parts)
		return has, nil
	}
	for _, part := range t.Parts {
		has.parts = append(has.parts, part.Part)
	}
	faults := t.Check()
	has.damaged, has.changed = faults.Damaged, faults.Changed
	has.lostExtra = slices.ContainsFunc(extras(has.catalog), func(e redist.Link) bool { return t.HasLost(e.Name) })
	return has, nil
}

// names returns the names of all the parts that are present, damaged or not.
func (has inventory) names() []string {
	if !has.tree.HasReceipt { // Without a receipt, has.theirs may include damaged packages that we installed.
		return store.NamesOf(has.parts)
	}
	return store.NamesOf(slices.Concat(has.parts, has.theirs))
}

// covers reports whether the toolkit has every part for an order. Some may be damaged.
func (has inventory) covers(s spec) bool {
	_, lacks := has.catalog.Lacks(s.components)
	return !lacks && len(s.missing(has.catalog, has.names())) == 0 && !has.conflictsWith(s)
}

// conflictsWith reports whether the toolkit has a part in another version than the order needs.
func (has inventory) conflictsWith(s spec) bool {
	for _, part := range slices.Concat(has.parts, has.theirs) {
		locked, isLocked := findPart(s.locked, part.Name)
		switch {
		case s.locked == nil && part.Version != "" && has.catalog.CheckAddOn(part, s.components, s.Hardware.GPUs) != nil:
			return true
		case !isLocked:
		case has.tree.HasReceipt && slices.Contains(has.theirs, part):
			return true
		case part.SHA256 != "" && part.SHA256 != locked.SHA256:
			return true
		case part.Build != locked.Build || !versionsAgree(part.Version, locked.Version):
			return true
		}
	}
	return false
}

func (has inventory) needsRepair() bool { return len(has.damaged) > 0 || has.lostExtra }

// archivesIn infers the archives of a toolkit whose receipt is lost: each has left its licence. An add-on's version
// is in the name of its library, except on Windows. The versions of the others follow from the release.
func archivesIn(dir string, cuda version.Version) (parts []store.Part) {
	licences, _ := os.ReadDir(filepath.Join(dir, "licenses"))
	libraries, _ := os.ReadDir(filepath.Join(dir, "lib"))
	for _, licence := range licences {
		part := store.Part{Name: licence.Name()}
		if _, err := os.Lstat(filepath.Join(dir, "licenses", part.Name, "LICENSE")); err != nil {
			continue
		}
		if row := addOnOf(part.Name, cuda); row != nil && isNumberedLikeItsProduct(row) {
			for _, library := range libraries {
				suffix, found := strings.CutPrefix(library.Name(), "lib"+row.Libraries[0].Name+".so.")
				if _, isVersion := version.Numbers(suffix); found && isVersion && len(suffix) > len(part.Version) {
					part.Version = suffix
				}
			}
		}
		parts = append(parts, part)
	}
	return parts
}

func findPart(parts []store.Part, name string) (store.Part, bool) {
	at := slices.IndexFunc(parts, func(p store.Part) bool { return p.Name == name })
	if at < 0 {
		return store.Part{}, false
	}
	return parts[at], true
}
