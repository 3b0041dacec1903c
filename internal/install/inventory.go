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
	// theirs are the conda packages that the user has added to the toolkit, or has put in place of ours. They satisfy
	// an order like our own parts, but we never change or remove them.
	theirs []store.Part

	damaged   []string // The names of the parts that have lost files.
	changed   []string // The files that the user has changed.
	lostExtra bool     // Whether a file of the function extras is lost, such as the link lib64.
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
	// Without a receipt, has.theirs is a guess, and may include damaged packages that we installed. Leave it out, so
	// that those are fetched again.
	if !has.tree.HasReceipt {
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
		if has.partConflicts(part, s) {
			return true
		}
	}
	return false
}

func (has inventory) partConflicts(part store.Part, s spec) bool {
	if s.locked == nil {
		return part.Version != "" && has.catalog.CheckAddOn(part, s.components, s.Hardware.GPUs) != nil
	}
	locked, isLocked := findPart(s.locked, part.Name)
	if !isLocked {
		return false
	}
	isUsersPackage := has.tree.HasReceipt && slices.Contains(has.theirs, part) // We never checked its bytes.
	hasOtherChecksum := part.SHA256 != "" && part.SHA256 != locked.SHA256
	hasOtherVersion := part.Build != locked.Build || !versionsAgree(part.Version, locked.Version)
	return isUsersPackage || hasOtherChecksum || hasOtherVersion
}

func (has inventory) needsRepair() bool { return len(has.damaged) > 0 || has.lostExtra }

// archivesIn infers which archives a toolkit has, when its receipt is lost. Every archive has left a file
// licenses/NAME/LICENSE.
//
// For an add-on, it takes the version from the name of a library, such as libcudnn.so.9.10.2. DLLs have no such name.
// Other parts get no version, because the manifest of the CUDA release determines it.
func archivesIn(dir string, cuda version.Version) (parts []store.Part) {
	licences, _ := os.ReadDir(filepath.Join(dir, "licenses"))
	libraries, _ := os.ReadDir(filepath.Join(dir, "lib"))
	for _, licence := range licences {
		part := store.Part{Name: licence.Name()}
		if _, err := os.Lstat(filepath.Join(dir, "licenses", part.Name, "LICENSE")); err != nil {
			continue
		}
		row := addOnOf(part.Name, cuda)
		if row != nil && isNumberedLikeItsProduct(row) {
			for _, library := range libraries {
				suffix, found := strings.CutPrefix(library.Name(), "lib"+row.Libraries[0].Name+".so.")
				_, isVersion := version.Numbers(suffix)
				if found && isVersion && len(suffix) > len(part.Version) { // Prefer "9.10.2" to the soname's "9".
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
