package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/env/view"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/store"
)

// errNotInstalled is matched by the error for a version that the store does not have.
var errNotInstalled = errors.New("is not in the store")

// maxKept limits Removal.Kept, because a large disk may be mounted inside the toolkit.
const maxKept = 100

// Removal is a toolkit that has been uninstalled.
type Removal struct {
	Toolkit store.Toolkit
	// Kept are up to maxKept files that remain in the toolkit's directory, because the user has added or changed them.
	Kept []string
	// Unlisted is set if the receipt was damaged and could not be restored, and says why not. We then had no list of
	// our files, so only the receipt was removed.
	Unlisted error
	// Unverified is set if Kept includes files that the user may or may not have changed. Their receipt had no
	// checksums, and Unverified says why they could not be compared with a new download.
	Unverified error
}

// Uninstall removes one release from the store, with all its variants and their views (see package view). text is a
// version that must match exactly one installed release, or "gxx" for all the host compilers. If source is not empty,
// only toolkits from that source match.
func (in *Installer) Uninstall(ctx context.Context, text string, source store.Source) ([]Removal, error) {
	if version.Trim(text) == "" {
		return nil, invalid("the version is empty")
	}
	in.tidy(ctx)
	// Check this before beginUpdate too, because beginUpdate creates the store if there is none.
	if _, err := in.toRemove(text, source); err != nil {
		return nil, err
	}
	u, err := in.beginUpdate(ctx)
	if err != nil {
		return nil, in.explain(spec{}, err)
	}
	defer u.end()
	toolkits, err := in.toRemove(text, source)
	if err != nil {
		return nil, err
	}
	var removals []Removal
	for _, toolkit := range toolkits {
		removal, err := in.remove(ctx, u, toolkit)
		if err != nil {
			return removals, in.explain(spec{}, err)
		}
		removals = append(removals, removal)
	}
	return removals, nil
}

func (in *Installer) remove(ctx context.Context, u *update, toolkit store.Toolkit) (Removal, error) {
	removal := Removal{Toolkit: toolkit}
	if err := u.prepare(ctx, toolkit); err != nil {
		return removal, err
	}
	has, err := in.takeInventory(toolkit)
	if err != nil {
		return removal, err
	}
	realDir := host.RealPath(host.Real(), toolkit.Dir)
	if !has.tree.HasReceipt {
		in.report().Status("The toolkit's receipt is damaged: fetching its parts, to learn which files to remove")
		removal.Unlisted = in.learnFiles(ctx, u, has, store.NamesOf(has.parts))
	} else if parts := has.tree.UnverifiedParts(); len(parts) > 0 {
		in.report().Status("An earlier version installed this toolkit without checksums: fetching " + strings.Join(parts, ", ") +
			" again, to learn whether you changed any file")
		removal.Unverified = in.learnFiles(ctx, u, has, parts)
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case removal.Unlisted != nil:
		err = os.Remove(filepath.Join(toolkit.Dir, store.ReceiptFile))
	default:
		err = tree.Remove(ctx, toolkit.Dir)
	}
	if err == nil {
		view.RemoveAll(in.Store, toolkit.Dir, realDir)
	}
	removal.Kept = tree.Remaining(toolkit.Dir, maxKept)
	return removal, err
}

// learnFiles downloads some parts of a toolkit again, and records their files in its receipt. It changes no other file.
// When the receipt cannot tell our files from the user's, only the archives or packages themselves can.
func (in *Installer) learnFiles(ctx context.Context, u *update, has inventory, parts []string) error {
	has.damaged = parts // planChange fetches the damaged parts.
	nothingMore := spec{Order: resolve.Order{RuntimeOnly: true}}
	c, err := in.planChange(ctx, nothingMore, has, nil, nil)
	if err != nil {
		return err
	}
	staged, err := c.stage(ctx, u)
	if err != nil {
		return err
	}
	return has.tree.Adopt(ctx, staged)
}

func (in *Installer) toRemove(text string, source store.Source) ([]store.Toolkit, error) {
	if strings.EqualFold(version.Trim(text), string(component.GXX)) {
		compilers, err := in.Store.InstalledCompilers()
		if err == nil && len(compilers) == 0 {
			err = fmt.Errorf("%s %w %s", component.GXX, errNotInstalled, in.Store.Dir)
		}
		return compilers, err
	}
	s, err := parseOrder(resolve.Order{Version: text, Source: source})
	if err != nil {
		return nil, err
	}
	return in.onlyRelease(s)
}

// onlyRelease returns the installed toolkits that fit a version, if they are all of one release and source.
func (in *Installer) onlyRelease(s spec) ([]store.Toolkit, error) {
	installed, err := in.Store.Installed()
	if err != nil {
		return nil, err
	}
	matches := slices.DeleteFunc(slices.Clone(installed), func(t store.Toolkit) bool {
		isOtherPatch := s.release != "" && s.release != t.Release
		isOtherSource := s.Source != "" && t.Source != s.Source
		return !s.Allows(t.Release) || isOtherPatch || isOtherSource
	})
	releases := describe(matches)
	switch len(releases) {
	case 0:
		has := "no toolkit"
		if len(installed) > 0 {
			has = strings.Join(describe(installed), ", ")
		}
		return nil, fmt.Errorf("%s %w %s, which has %s. Only a toolkit that cuda-env installed can be uninstalled",
			s, errNotInstalled, in.Store.Dir, has)
	case 1:
		return matches, nil
	default:
		return nil, invalid("%s matches %s: name one by its full release number, or with --from", s, strings.Join(releases, ", "))
	}
}

// describe returns a text such as "12.4.1 from nvidia" for each release. The variants of a release get only one.
func describe(toolkits []store.Toolkit) []string {
	names := make([]string, len(toolkits))
	for i, toolkit := range toolkits {
		names[i] = fmt.Sprintf("%s from %s", toolkit.Release, toolkit.Source)
	}
	return slices.Compact(names)
}
