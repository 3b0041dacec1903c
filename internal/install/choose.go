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

// alreadyInstalled reports whether an installed toolkit has everything for an order, and needs no repair. If so, plan
// names that toolkit and has no changes.
func (in *Installer) alreadyInstalled(s spec) (plan Plan, done bool, err error) {
	has, found, err := in.covering(s)
	if !found || in.Reinstall || strings.HasSuffix(has.toolkit.Dir, store.PreviousSuffix) {
		return Plan{}, false, err
	}
	toolkit := change{inventory: has, lacksChecksums: in.lacksChecksums(s, has)}
	done = toolkit.isEmpty() && in.compilerIsReady(s, has.catalog.CUDA)
	return planOf(toolkit), done, nil
}

// covering returns the best installed toolkit that has every part for an order. It may need a repair.
func (in *Installer) covering(s spec) (has inventory, found bool, err error) {
	candidates, err := in.candidates(s)
	for _, toolkit := range candidates {
		// Skip a toolkit whose receipt cannot be read. If no other toolkit fits, planRelease reports that error.
		if has, err := in.takeInventory(toolkit); err == nil && has.covers(s) {
			return has, true, nil
		}
	}
	return inventory{}, false, err
}

func (in *Installer) plan(ctx context.Context, s spec) (Plan, error) {
	toolkit, err := in.planToolkit(ctx, s)
	if err != nil {
		return Plan{}, err
	}
	compiler, err := in.planCompiler(ctx, s, toolkit.catalog.CUDA)
	if err != nil {
		return Plan{}, err
	}
	return planOf(toolkit, compiler...), nil
}

// planToolkit chooses a toolkit for an order. To keep downloads small, it prefers one that has every part and needs at
// most a repair, then one that lacks some parts, and only then a new one.
func (in *Installer) planToolkit(ctx context.Context, s spec) (change, error) {
	has, found, err := in.covering(s)
	if err != nil {
		return change{}, err
	}
	if found {
		return in.planChange(ctx, s, has, nil, nil)
	}
	if s.Lock != nil {
		return in.planRelease(ctx, s, nil, s.Lock.Release)
	}
	candidates, err := in.candidates(s)
	if err != nil {
		return change{}, err
	}
	s.Source = cmp.Or(s.Source, store.NVIDIA)
	from, err := in.source(s.Source)
	if err != nil {
		return change{}, err
	}
	for _, toolkit := range candidates {
		_, lacks := in.catalog(toolkit).Lacks(s.components)
		if lacks || toolkit.Source != s.Source {
			continue
		}
		c, err := in.planRelease(ctx, s, from, toolkit.Release)
		if !errors.Is(err, errNoRelease) && !errors.Is(err, errNoFit) {
			return c, err
		}
	}
	try := func(release string) (change, error) { return in.planRelease(ctx, s, from, release) }
	return bestRelease(ctx, s, from, in.platform, try)
}

// bestRelease calls try with each release that fits an order, the best first, and returns the first result. It goes on
// to the next release only if try's error matches errNoRelease or errNoFit.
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
		switch {
		case errors.Is(err, errNoFit):
			lacking = cmp.Or(lacking, err)
		case !errors.Is(err, errNoRelease):
			return result, err
		case errors.Is(err, fetch.ErrRefused):
			refused = cmp.Or(refused, err)
		}
	}
	return none, cmp.Or(lacking, refused, noRelease(s, from))
}

// planRelease plans to add the order's parts to the first variant of a release that does not conflict with the order. A
// variant conflicts if it has another version of a wanted part. If all do, planRelease plans a new variant, because
// replacing that part would break the projects that use it.
func (in *Installer) planRelease(ctx context.Context, s spec, from source, release string) (change, error) {
	installed, err := in.variants(release, s.Source)
	if err != nil {
		return change{}, err
	}
	for i, has := range installed {
		if has.conflictsWith(s) {
			continue
		}
		others := slices.Concat(installed[:i], installed[i+1:])
		c, err := in.planChange(ctx, s, has, from, others)
		// conda may find no solution that keeps this variant's builds, although it has one for an empty directory. Then
		// go on to another variant.
		if s.Source != store.CondaForge || !errors.Is(err, errNoFit) {
			return c, err
		}
	}
	// Variants are numbered 0, 2, 3 and so on: see store.Toolkit.
	for variant := 0; ; variant = max(variant+1, 2) {
		place := in.Store.Variant(release, s.Source, variant)
		if slices.ContainsFunc(installed, func(has inventory) bool { return has.toolkit.Variant == variant }) {
			continue
		}
		has, err := in.takeInventory(place)
		if err != nil {
			return change{}, err
		}
		if !has.conflictsWith(s) { // An uninstalled directory may still hold parts, which can conflict too.
			return in.planChange(ctx, s, has, from, installed)
		}
	}
}

// variants returns the inventories of all the installed directories of one release. The release may be that of a host
// compiler, such as "gxx13".
func (in *Installer) variants(release string, source store.Source) (variants []inventory, err error) {
	list := in.Store.Installed
	if store.IsCompilerRelease(release) {
		list = in.Store.InstalledCompilers
	}
	all, err := list()
	for _, toolkit := range all {
		if toolkit.Release != release || toolkit.Source != source {
			continue
		}
		has, err := in.takeInventory(toolkit)
		if err != nil {
			return nil, err
		}
		variants = append(variants, has)
	}
	return variants, err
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
	if s.Lock != nil {
		isNotLocked := func(t store.Toolkit) bool { return t.Source != s.Lock.Source || t.Release != s.Lock.Release }
		return slices.DeleteFunc(all, isNotLocked), nil
	}
	wantedSource := s.Source
	// The order names a patch release, such as 12.4.1. A toolkit from conda-forge is only known to be 12.4, so it
	// counts only if the order asks for that source.
	if s.release != "" {
		wantedSource = cmp.Or(s.Source, store.NVIDIA)
	}
	all = slices.DeleteFunc(all, func(t store.Toolkit) bool {
		// If the order is for a PyTorch built with CUDA 12.4, skip an installed 12.9, so that 12.4 gets downloaded.
		isOtherMinor := s.within.Contains(s.Framework) && !minorOf(t.Release).Agrees(s.Framework)
		isOtherSource := wantedSource != "" && t.Source != wantedSource
		return isOtherMinor || isOtherSource
	})
	releases := make([]string, len(all))
	for i, toolkit := range all {
		releases[i] = toolkit.Release
	}
	// Rank fails if no installed release suits the hardware. That is no error here, because the source may have one
	// that does.
	ranked, _ := s.Rank(releases)
	all = slices.DeleteFunc(all, func(t store.Toolkit) bool { return !slices.Contains(ranked, t.Release) })
	slices.SortStableFunc(all, func(a, b store.Toolkit) int {
		return cmp.Compare(slices.Index(ranked, a.Release), slices.Index(ranked, b.Release))
	})
	return all, nil
}
