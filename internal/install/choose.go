package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/store"
)

// alreadyInstalled returns the plan that does nothing, if a sound toolkit in the store has all that the order asks for.
func (in *Installer) alreadyInstalled(s spec) (plan Plan, done bool, err error) {
	candidates, err := in.candidates(s)
	if err != nil || in.Reinstall {
		return Plan{}, false, err
	}
	for _, toolkit := range candidates {
		has, err := in.takeInventory(toolkit)
		if err == nil && has.covers(s) {
			isSound := !has.needsRepair() && !strings.HasSuffix(toolkit.Dir, store.PreviousSuffix)
			return change{inventory: has}.plan(), isSound, nil
		}
	}
	return Plan{}, false, nil
}

// plan chooses a toolkit for an order. To keep downloads small, it prefers one that has every part and needs at most a
// repair, then one that lacks some parts, and only then a new one.
func (in *Installer) plan(ctx context.Context, s spec) (Plan, error) {
	candidates, err := in.candidates(s)
	if err != nil {
		return Plan{}, err
	}
	for _, toolkit := range candidates {
		has, err := in.takeInventory(toolkit)
		if err == nil && has.covers(s) {
			c, err := in.planChange(ctx, s, has, nil)
			return c.plan(), err
		}
	}
	s.Source = cmp.Or(s.Source, store.NVIDIA)
	from, err := in.source(s.Source)
	if err != nil {
		return Plan{}, err
	}
	for _, toolkit := range candidates {
		if _, lacks := in.catalog(toolkit).Lacks(s.components); lacks || toolkit.Source != s.Source {
			continue
		}
		if plan, err := in.planRelease(ctx, s, from, toolkit.Release); !errors.Is(err, errNoRelease) {
			return plan, err
		}
	}
	return bestRelease(ctx, s, from, in.platform, func(release string) (Plan, error) { return in.planRelease(ctx, s, from, release) })
}

// bestRelease calls try with the releases that fit an order and have its components, the best first, until one exists.
func bestRelease[T any](ctx context.Context, s spec, from source, platform store.Platform, try func(release string) (T, error)) (T, error) {
	var none T
	all, err := from.releases(ctx, s, false)
	if err != nil {
		return none, err
	}
	ranked, err := s.Rank(all)
	if err != nil {
		return none, fmt.Errorf("%w %s from %s: %w", ErrUnavailable, s, from, err)
	}
	var refused, lacking error
	for _, release := range ranked {
		catalog := store.Catalog{Source: s.Source, Platform: platform, CUDA: minorOf(release)}
		if name, lacks := catalog.Lacks(s.components); lacks {
			lacking = cmp.Or(lacking, noComponent(name, catalog, release))
			continue
		}
		result, err := try(release)
		if !errors.Is(err, errNoRelease) {
			return result, err
		}
		if errors.Is(err, fetch.ErrRefused) {
			refused = cmp.Or(refused, err)
		}
	}
	return none, cmp.Or(refused, lacking, noRelease(s, from))
}

func (in *Installer) planRelease(ctx context.Context, s spec, from source, release string) (Plan, error) {
	has, err := in.takeInventory(in.Store.Toolkit(release, s.Source))
	if err != nil {
		return Plan{}, err
	}
	c, err := in.planChange(ctx, s, has, from)
	return c.plan(), err
}

func (in *Installer) catalog(toolkit store.Toolkit) store.Catalog {
	return store.Catalog{Source: toolkit.Source, Platform: in.platform, CUDA: minorOf(toolkit.Release)}
}

// candidates returns the installed toolkits that fit an order, whatever their components. The best is first.
func (in *Installer) candidates(s spec) ([]store.Toolkit, error) {
	all, err := in.Store.Installed()
	if err != nil {
		return nil, err
	}
	wantedSource := s.Source
	if s.release != "" { // conda-forge's toolkits have no patch number, so they are not known to be this release.
		wantedSource = cmp.Or(s.Source, store.NVIDIA)
	}
	all = slices.DeleteFunc(all, func(t store.Toolkit) bool {
		// With PyTorch for 12.4, an installed 12.9 must not keep us from asking the source for 12.4.
		isOtherMinor := s.within.Contains(s.Framework) && !minorOf(t.Release).Agrees(s.Framework)
		return isOtherMinor || wantedSource != "" && t.Source != wantedSource
	})
	releases := make([]string, len(all))
	for i, toolkit := range all {
		releases[i] = toolkit.Release
	}
	ranked, _ := s.Rank(releases) // If none suits the hardware, the source may have one that does.
	all = slices.DeleteFunc(all, func(t store.Toolkit) bool { return !slices.Contains(ranked, t.Release) })
	slices.SortStableFunc(all, func(a, b store.Toolkit) int {
		return cmp.Compare(slices.Index(ranked, a.Release), slices.Index(ranked, b.Release))
	})
	return all, nil
}
