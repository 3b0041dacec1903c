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

// change is what must be done to one directory of the store.
type change struct {
	inventory
	fetch  []store.Part
	from   source // Nil if there is nothing to fetch.
	shared []sharedPart
	// lacksChecksums is set if a lock needs the receipt to be written again, because the first release wrote it.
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

// planChange works out which parts a directory must get for an order. others are the other variants of its release.
// If from is nil, it opens the directory's source, but only if something must be fetched.
func (in *Installer) planChange(ctx context.Context, s spec, has inventory, from source, others []inventory) (c change, err error) {
	c = change{inventory: has, from: from, lacksChecksums: in.lacksChecksums(s, has)}
	q := question{spec: s, release: has.toolkit.Release, platform: in.platform, keep: has.parts}
	names := s.missing(has.catalog, has.names())
	for _, part := range has.parts {
		if (in.Reinstall || slices.Contains(has.damaged, part.Name)) && !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
	}
	if len(has.parts) == 0 && len(others) > 0 && s.locked == nil && s.packages == nil {
		names, q.keep = inherit(s, names, others[0])
	}
	for _, name := range names {
		locked, isLocked := findPart(s.locked, name)
		known, _ := findPart(q.keep, name)
		switch {
		case isLocked:
			c.fetch = append(c.fetch, locked)
		case known.Path != "" || known.Build != "" && has.tree.HasReceipt:
			c.fetch = append(c.fetch, known)
		default: // It is new, or the first release installed it and did not record its address.
			q.names = append(q.names, name)
		}
	}
	if len(names) > 0 && c.from == nil {
		if c.from, err = in.source(has.toolkit.Source); err != nil {
			return c, err
		}
	}
	if len(q.names) > 0 {
		if err := c.fetchAnswer(ctx, q); err != nil {
			return c, err
		}
	}
	if has.toolkit.Source == store.NVIDIA && !in.Reinstall { // conda's files name their prefix, and it has a cache of its own.
		c.shareFrom(others)
	}
	return c, nil
}

// inherit adds the parts of a release's first directory to the names for a new variant, except those that conflict with
// the order. So a variant made for another cuDNN still has nvcc. keep are the parts whose versions must stay the same.
func inherit(s spec, names []string, first inventory) (all []string, keep []store.Part) {
	for _, part := range first.parts {
		isDependency := part.Build != "" && !isComponentPackage(part.Name, first.catalog)
		if isDependency || first.catalog.CheckAddOn(part, s.components, s.Hardware.GPUs) != nil {
			continue
		}
		if !slices.Contains(names, part.Name) {
			names = append(names, part.Name)
		}
		if part.Build == "" { // conda must be free to choose other builds.
			keep = append(keep, part)
		}
	}
	return names, keep
}

// fetchAnswer asks the source for the parts whose addresses we do not know.
func (c *change) fetchAnswer(ctx context.Context, q question) error {
	chosen, err := c.from.choose(ctx, q)
	for _, part := range chosen {
		_, isPlanned := findPart(c.fetch, part.Name)
		_, isOurs := findPart(c.parts, part.Name)
		present, isTheirs := findPart(c.theirs, part.Name)
		switch {
		case isPlanned:
		case isTheirs && !c.tree.HasReceipt:
			// One of our packages depends on it, so it is ours after all. It must keep the version that its files have.
			c.fetch = append(c.fetch, present)
		case !isTheirs && (!isOurs || slices.Contains(q.names, part.Name)):
			c.fetch = append(c.fetch, part)
		}
	}
	return err
}

func (c *change) shareFrom(others []inventory) {
	c.fetch = slices.DeleteFunc(c.fetch, func(part store.Part) bool {
		at := slices.IndexFunc(others, func(other inventory) bool { return other.tree.CanShare(part) })
		if at >= 0 {
			c.shared = append(c.shared, sharedPart{part, others[at].tree})
		}
		return at >= 0
	})
}

// stage unpacks the parts that the directory is to get, and its extras.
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

// extras returns the files that we add to those of the archives or packages. One without a target is an empty file.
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
