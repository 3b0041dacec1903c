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

// change is what must be done to one toolkit's directory.
type change struct {
	inventory
	fetch []store.Part
	from  source // Nil if there is nothing to fetch.
}

func (c change) isEmpty() bool { return len(c.fetch) == 0 && !c.needsRepair() }

// planChange works out which parts a toolkit must fetch for an order. If from is nil, it opens the toolkit's source when it needs it.
func (in *Installer) planChange(ctx context.Context, s spec, has inventory, from source) (c change, err error) {
	c = change{inventory: has, from: from}
	unknown := s.missing(has.catalog, has.names())
	for _, part := range has.parts {
		switch {
		case !in.Reinstall && !slices.Contains(has.damaged, part.Name):
		case has.tree.HasReceipt && (part.Path != "" || part.Build != ""):
			c.fetch = append(c.fetch, part)
		default: // The first release did not record an archive's address.
			unknown = append(unknown, part.Name)
		}
	}
	if len(unknown)+len(c.fetch) > 0 && c.from == nil {
		c.from, err = in.source(has.toolkit.Source)
	}
	if len(unknown) == 0 || err != nil {
		return c, err
	}
	chosen, err := c.from.choose(ctx, question{s, has.toolkit.Release, in.platform, unknown, has.parts})
	for _, part := range chosen {
		_, isOurs := findPart(has.parts, part.Name)
		present, isTheirs := findPart(has.theirs, part.Name)
		switch {
		case isTheirs && !has.tree.HasReceipt:
			// One of our packages depends on it, so it is ours after all. It must keep the version that its files have.
			c.fetch = append(c.fetch, present)
		case !isTheirs && (!isOurs || slices.Contains(unknown, part.Name)):
			c.fetch = append(c.fetch, part)
		}
	}
	return c, err
}

// stage unpacks the parts to fetch, and the toolkit's extras.
func (c change) stage(ctx context.Context, u *update) (staged []tree.Staged, err error) {
	if len(c.fetch) > 0 {
		if staged, err = c.from.stage(ctx, u, c.toolkit, c.fetch); err != nil {
			return nil, err
		}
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
		return []redist.Link{{Name: condaHistory}}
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

func (c change) plan() Plan {
	plan := Plan{Toolkit: c.toolkit, Repairs: c.needsRepair(), Changed: c.changed, change: c}
	for _, part := range c.fetch {
		plan.Downloads = append(plan.Downloads, Download{part.Name, part.Version, part.Size, part.SHA256, c.from.address(part)})
	}
	return plan
}
