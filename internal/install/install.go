// Package install puts CUDA toolkits into the store, and removes them. It needs no root.
package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/store"
)

// ErrUnavailable is matched by the error for a release or a component that the source does not have.
var ErrUnavailable = errors.New("cannot install")

// Installer changes one store.
type Installer struct {
	Store store.Store
	// Site gives NVIDIA's site or its mirror. It is called only when something must be fetched from there.
	Site     func() (*fetch.Site, error)
	Platform string // As NVIDIA's manifests name it.
	Report   Reporter
}

// Reporter tells the user what is happening. No text that it gets contains a path.
type Reporter interface {
	Status(line string)
	// Progress starts a download of total bytes. Many goroutines may call advance.
	Progress(total int64) (advance func(bytes int), finish func())
}

// source is a place that toolkits come from.
type source interface {
	// releases returns those that the source may have, the newest first. If exact, it has them all.
	releases(ctx context.Context, s spec, exact bool) ([]string, error)
	// plan works out how to add parts to a toolkit. The error for a release that turns out
	// not to exist is errNoRelease.
	plan(ctx context.Context, s spec, toolkit store.Toolkit, parts []string) (Plan, error)
	fmt.Stringer
}

var errNoRelease = errors.New("no such release")

func (in *Installer) source(name store.Source) (source, error) {
	if name == store.CondaForge {
		return findConda(in)
	}
	return openNVIDIA(in)
}

// Plan works out what Install would do, and changes nothing. It uses the network only if the store lacks something.
func (in *Installer) Plan(ctx context.Context, request Request) (Plan, error) {
	s, err := request.parse()
	if err != nil {
		return Plan{}, err
	}
	plan, err := in.plan(ctx, s)
	return plan, withAlternatives(err)
}

// Install adds what the store lacks of a request, and returns what it added.
func (in *Installer) Install(ctx context.Context, request Request) (Plan, error) {
	s, err := request.parse()
	if err != nil {
		return Plan{}, err
	}
	in.tidy()
	installed, err := in.candidates(s)
	if err != nil {
		return Plan{}, err
	}
	// This needs no lock, so it works in a read-only store, and while another toolkit is being installed.
	if toolkit, ok := s.satisfiedBy(installed); ok && !strings.HasSuffix(toolkit.Dir, store.PreviousSuffix) {
		return Plan{Toolkit: toolkit}, nil
	}
	u, err := in.beginUpdate(ctx)
	if err != nil {
		return Plan{}, err
	}
	defer u.end()
	// Plan under the lock: whoever had it before may have installed the same.
	plan, err := in.plan(ctx, s)
	if err != nil || plan.apply == nil {
		return plan, withAlternatives(err)
	}
	in.Report.Status(fmt.Sprintf("Installing CUDA %s from %s: %s", plan.Toolkit.Release, plan.Toolkit.Source, plan.Summary()))
	in.Report.Status(plan.Licence())
	if err := plan.apply(ctx, u); err != nil {
		return Plan{}, fmt.Errorf("nothing was installed: %w", withAlternatives(cancelledOr(ctx, err)))
	}
	return plan, nil
}

// Releases returns the releases of a source that fit a request's version and hardware, the newest first.
func (in *Installer) Releases(ctx context.Context, request Request) ([]string, error) {
	s, err := request.parse()
	if err != nil {
		return nil, err
	}
	from, err := in.source(s.Source)
	if err != nil {
		return nil, err
	}
	all, err := from.releases(ctx, s, true)
	if err != nil {
		return nil, withAlternatives(err)
	}
	fitting, err := s.rank(all)
	if err == nil && len(fitting) == 0 {
		err = noRelease(s, from)
	}
	return slices.DeleteFunc(all, func(release string) bool { return !slices.Contains(fitting, release) }), err
}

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
