package install

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// change describes what must be added to one directory of the store, which holds a toolkit or a host compiler.
type change struct {
	inventory // What the directory has now.

	fetch  []store.Part // The parts to download.
	from   source       // Where to download them. It may be nil if fetch is empty.
	shared []sharedPart
	// lacksChecksums is set if the order has a lock file, and the receipt does not list its checksums where store.Holds
	// looks for them. Receipts from the first version of cuda-env do not, so they must be written again.
	lacksChecksums bool
}

// sharedPart is a part that need not be downloaded, because another variant of the release has it.
type sharedPart struct {
	part store.Part
	from *tree.Tree
}

func (c change) isEmpty() bool {
	return len(c.fetch)+len(c.shared) == 0 && !c.needsRepair() && !c.lacksChecksums
}

func (in *Installer) lacksChecksums(s spec, has inventory) bool {
	return s.locked != nil && !in.Store.Holds(has.toolkit, s.locked)
}

// planChange works out which parts a directory must get to satisfy the order s. has is that directory's inventory, and
// others are those of the other variants of the same release.
//
// from may be nil. planChange then opens the directory's source itself, but only if a part must be downloaded.
func (in *Installer) planChange(ctx context.Context, s spec, has inventory, from source, others []inventory) (c change, err error) {
	c = change{inventory: has, from: from, lacksChecksums: in.lacksChecksums(s, has)}
	q := question{spec: s, release: has.toolkit.Release, platform: in.platform, keep: has.parts}
	names := s.missing(has.catalog, has.names())
	for _, part := range has.parts {
		mustFetchAgain := in.Reinstall || slices.Contains(has.damaged, part.Name)
		if mustFetchAgain && !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
	}
	isNewVariant := len(has.parts) == 0 && len(others) > 0
	if isNewVariant && s.locked == nil && s.packages == nil {
		names, q.keep = inherit(s, names, others[0])
	}
	for _, name := range names {
		locked, isLocked := findPart(s.locked, name)
		known, _ := findPart(q.keep, name)
		isKnownArchive := known.Path != ""
		isKnownPackage := known.Build != "" && has.tree.HasReceipt
		switch {
		case isLocked:
			c.fetch = append(c.fetch, locked)
		case isKnownArchive, isKnownPackage:
			c.fetch = append(c.fetch, known)
		default:
			// Ask the source. Either the part is new, or its receipt is from the first version of cuda-env, which did
			// not record the paths of archives.
			q.names = append(q.names, name)
		}
	}
	if len(names) > 0 && c.from == nil {
		if c.from, err = in.source(has.toolkit.Source); err != nil {
			return c, err
		}
	}
	if len(q.names) > 0 {
		if err := c.askSource(ctx, q); err != nil {
			return c, err
		}
	}
	// Only NVIDIA's archives can be shared. conda writes the directory's path into its files, and its own cache already
	// saves a second download.
	if has.toolkit.Source == store.NVIDIA && !in.Reinstall {
		c.shareFrom(others)
	}
	return c, nil
}

// inherit makes a new variant as complete as first, the release's first directory. For example, a variant that is made
// for another cuDNN still gets nvcc.
//
// It returns names, followed by the names of first's parts, except for add-ons whose version conflicts with the order.
// keep are the inherited parts whose versions must not change.
func inherit(s spec, names []string, first inventory) (all []string, keep []store.Part) {
	for _, part := range first.parts {
		isDependency := part.Build != "" && !isComponentPackage(part.Name, first.catalog)
		conflicts := first.catalog.CheckAddOn(part, s.components, s.Hardware.GPUs) != nil
		if isDependency || conflicts {
			continue
		}
		if !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
		if part.Build == "" { // Keep only archives. conda may need other builds of its packages.
			keep = append(keep, part)
		}
	}
	return names, keep
}

// askSource has the source choose exact archives or packages for q.names, and adds those that the directory needs to
// c.fetch.
func (c *change) askSource(ctx context.Context, q question) error {
	chosen, err := c.from.choose(ctx, q)
	for _, part := range chosen {
		_, isPlanned := findPart(c.fetch, part.Name)
		_, isOurs := findPart(c.parts, part.Name)
		present, isTheirs := findPart(c.theirs, part.Name)
		switch {
		case isPlanned:
		case isTheirs && !c.tree.HasReceipt:
			// Without a receipt, we guessed that the user had added this package. But one of our packages depends on
			// it, so we installed it. Fetch the build that is present, so that its files match.
			c.fetch = append(c.fetch, present)
		case !isTheirs && (!isOurs || slices.Contains(q.names, part.Name)):
			c.fetch = append(c.fetch, part)
		}
	}
	return err
}

// shareFrom moves each part that another variant has intact from c.fetch to c.shared.
func (c *change) shareFrom(others []inventory) {
	c.fetch = slices.DeleteFunc(c.fetch, func(part store.Part) bool {
		at := slices.IndexFunc(others, func(other inventory) bool { return other.tree.CanShare(part) })
		if at >= 0 {
			c.shared = append(c.shared, sharedPart{part, others[at].tree})
		}
		return at >= 0
	})
}

// stage prepares every file that the directory is to get, in temporary directories: the shared parts, the downloaded
// parts, and the files from extras.
func (c change) stage(ctx context.Context, u *update) (staged []tree.Staged, err error) {
	for _, shared := range c.shared {
		dir, err := u.workDir()
		if err != nil {
			return nil, err
		}
		s, err := shared.from.Share(ctx, shared.part, dir)
		if err != nil {
			return nil, err
		}
		staged = append(staged, s)
	}
	if len(c.fetch) > 0 {
		fetched, err := c.from.stage(ctx, u, c.toolkit, c.fetch)
		if err != nil {
			return nil, err
		}
		staged = append(staged, fetched...)
	}
	dir, err := u.workDir()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, extra := range extras(c.catalog) {
		names = append(names, extra.Name)
		if err := createExtra(filepath.Join(dir, extra.Name), extra.Target); err != nil {
			return nil, err
		}
	}
	ours, err := tree.Stage(ctx, store.Part{}, dir, names)
	return append(staged, ours), err
}

// extras returns the files that we create ourselves, because no archive or package has them. For NVIDIA's archives
// these are links such as lib64. For conda it is the file conda-meta/history. An empty Target means an empty file.
func extras(catalog store.Catalog) []redist.Link {
	if catalog.Source == store.CondaForge {
		return []redist.Link{{Name: store.CondaHistory}}
	}
	return redist.Links(manifestPlatform(catalog.Platform))
}

func createExtra(path, target string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if target == "" {
		return os.WriteFile(path, nil, 0o666)
	}
	return os.Symlink(target, path)
}
