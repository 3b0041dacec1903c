package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/store"
)

func (in *Installer) plan(ctx context.Context, s spec) (Plan, error) {
	installed, err := in.candidates(s)
	if err != nil {
		return Plan{}, err
	}
	if toolkit, ok := s.satisfiedBy(installed); ok {
		return Plan{Toolkit: toolkit}, nil
	}
	if s.Source == "" {
		s.Source = store.NVIDIA
	}
	from, err := in.source(s.Source)
	if err != nil {
		return Plan{}, err
	}
	// Adding to an installed toolkit is less to download than a new one.
	for _, toolkit := range installed {
		if _, lacks := s.unavailable(partsIn(toolkit)); toolkit.Source == s.Source && !lacks {
			if plan, err := in.planRelease(ctx, s, from, toolkit.Release); !errors.Is(err, errNoRelease) {
				return plan, err
			}
		}
	}
	return in.planBest(ctx, s, from)
}

// planBest takes the best release that the source has, among those with every component.
func (in *Installer) planBest(ctx context.Context, s spec, from source) (Plan, error) {
	all, err := from.releases(ctx, s, false)
	if err != nil {
		return Plan{}, err
	}
	ranked, err := s.rank(all)
	if err != nil {
		return Plan{}, fmt.Errorf("%w %s from %s: %w", ErrUnavailable, s, from, err)
	}
	var lacking error
	for _, release := range ranked {
		if name, lacks := s.unavailable(partsIn(in.Store.Toolkit(release, s.Source))); lacks {
			if lacking == nil {
				lacking = noComponent(name, s.Source, release)
			}
		} else if plan, err := in.planRelease(ctx, s, from, release); !errors.Is(err, errNoRelease) {
			return plan, err
		}
	}
	if lacking != nil {
		return Plan{}, lacking
	}
	return Plan{}, noRelease(s, from)
}

func (in *Installer) planRelease(ctx context.Context, s spec, from source, release string) (Plan, error) {
	toolkit := in.Store.Toolkit(release, s.Source)
	parts, err := s.missingFrom(toolkit)
	if err != nil || len(parts) == 0 {
		return Plan{Toolkit: toolkit}, err
	}
	return from.plan(ctx, s, toolkit, parts)
}

// candidates returns the installed toolkits that fit a spec, whatever their components. The best is first.
func (in *Installer) candidates(s spec) (fitting []store.Toolkit, err error) {
	all, err := in.Store.Installed()
	all = slices.DeleteFunc(all, func(t store.Toolkit) bool {
		// Only NVIDIA's toolkits are of one exact release.
		otherSource := s.Source != "" && t.Source != s.Source || s.Source == "" && s.release != "" && t.Source != store.NVIDIA
		// For a framework, another minor will do only if the source has none that is nearer.
		return otherSource || s.within.Contains(s.Framework) && !minorOf(t.Release).Agrees(s.Framework)
	})
	releases := make([]string, len(all))
	for i, toolkit := range all {
		releases[i] = toolkit.Release
	}
	ranked, _ := s.rank(releases) // If none suits the hardware, the source may have one that does.
	for _, release := range ranked {
		fitting = append(fitting, all[slices.Index(releases, release)])
	}
	return fitting, err
}

// satisfiedBy returns the first toolkit that has every component.
func (s spec) satisfiedBy(toolkits []store.Toolkit) (store.Toolkit, bool) {
	for _, toolkit := range toolkits {
		_, lacks := s.unavailable(partsIn(toolkit))
		if missing, err := s.missingFrom(toolkit); err == nil && !lacks && len(missing) == 0 {
			return toolkit, true
		}
	}
	return store.Toolkit{}, false
}

// missingFrom returns the parts that a toolkit lacks, and those that have lost files. It need not be installed.
func (s spec) missingFrom(toolkit store.Toolkit) ([]string, error) {
	r, err := readReceipt(toolkit.Dir)
	if err != nil {
		return nil, err
	}
	intact, damaged := r.check(toolkit.Dir)
	s.components = append(componentsOf(s.entries, minorOf(toolkit.Release)), s.components...)
	missing := s.missingParts(partsIn(toolkit), intact)
	for _, part := range slices.Concat(s.entries, damaged) {
		if !slices.Contains(intact, part) && !slices.Contains(missing, part) {
			missing = append(missing, part)
		}
	}
	return missing, nil
}

func partsIn(toolkit store.Toolkit) partsFunc {
	release := minorOf(toolkit.Release)
	if toolkit.Source == store.CondaForge {
		return func(name component.Name) []string { return packagesOf(name, release) }
	}
	return func(name component.Name) []string { return name.Row().Archive.Keys.For(release) }
}

// componentsOf returns the components that manifest entries stand for, so that their dependencies come too.
func componentsOf(entries []string, release version.Version) (names []component.Name) {
	for _, row := range component.Table {
		if keys := row.Archive.Keys.For(release); len(keys) > 0 && slices.Contains(entries, keys[0]) {
			names = append(names, row.Name)
		}
	}
	return names
}
