package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

// nvidia is NVIDIA's site of redistributable archives, or a mirror of it.
type nvidia struct {
	*Installer
	site *fetch.Site
}

func openNVIDIA(in *Installer) (source, error) {
	if in.Platform == "" {
		return nil, fmt.Errorf("%w CUDA: NVIDIA has no toolkit for this system, only for Linux and Windows on 64-bit processors", ErrUnavailable)
	}
	site, err := in.Site()
	if err != nil {
		return nil, invalid("%v", err)
	}
	site.OnRetry = sync.OnceFunc(func() { in.Report.Status("A download failed or stalled: trying again") })
	return nvidia{in, site}, nil
}

func (n nvidia) String() string { return n.site.URL("") }

func (n nvidia) releases(ctx context.Context, s spec, exact bool) ([]string, error) {
	if !slices.ContainsFunc(redist.KnownReleases(redist.CUDA), s.contains) && s.within.EndsBefore(12) {
		return nil, nil // Older manifests exist, but hold no toolkit.
	}
	releases, listed := []string{s.release}, false
	if s.release == "" {
		var err error
		if releases, listed, err = redist.Releases(ctx, n.site, redist.CUDA); err != nil {
			return nil, err
		}
	}
	if listed || !exact {
		return releases, nil
	}
	var present []string
	for _, release := range slices.DeleteFunc(releases, func(release string) bool { return !s.contains(release) }) {
		if _, err := redist.Load(ctx, n.site, redist.CUDA, release); err == nil {
			present = append(present, release)
		} else if !errors.Is(err, fetch.ErrMissing) {
			return nil, err
		}
	}
	return present, nil
}

func (n nvidia) plan(ctx context.Context, s spec, toolkit store.Toolkit, parts []string) (Plan, error) {
	manifest, err := redist.Load(ctx, n.site, redist.CUDA, toolkit.Release)
	if errors.Is(err, fetch.ErrMissing) {
		return Plan{}, errNoRelease
	} else if err != nil {
		return Plan{}, err
	}
	plan, release := Plan{Toolkit: toolkit}, minorOf(toolkit.Release)
	archives := make([]redist.Archive, len(parts))
	for i, part := range parts {
		found := true
		if product := productOf(part, release); product != "" {
			archives[i], err = n.addOn(ctx, product, part, release.Major)
		} else {
			archives[i], found, err = manifest.Archive(part, n.Platform, release.Major)
		}
		if err != nil {
			return Plan{}, err
		} else if !found {
			return Plan{}, noEntry(s, part, manifest, n.Platform)
		}
		a := archives[i]
		plan.Downloads = append(plan.Downloads, Download{a.Name, a.Version, a.Size, a.SHA256, n.site.URL(a.Path)})
	}
	plan.apply = func(ctx context.Context, u update) error { return n.addArchives(ctx, u, toolkit, archives) }
	return plan, nil
}

// productOf returns the add-on whose manifests have an entry, or "" for an entry of the toolkit's manifest.
func productOf(entry string, release version.Version) string {
	for _, row := range component.Table {
		if slices.Contains(row.Archive.Keys.For(release), entry) {
			return row.Archive.Product
		}
	}
	return ""
}

// addOn returns the newest archive of an add-on for a CUDA major. The newest release may have dropped an old major.
func (n nvidia) addOn(ctx context.Context, product, entry string, major int) (redist.Archive, error) {
	releases, _, err := redist.Releases(ctx, n.site, product)
	if err != nil {
		return redist.Archive{}, err
	}
	for _, release := range releases {
		manifest, err := redist.Load(ctx, n.site, product, release)
		if errors.Is(err, fetch.ErrMissing) {
			continue
		} else if err != nil {
			return redist.Archive{}, err
		}
		// Archives with no variant for each major date from before CUDA 13.
		if archive, found, err := manifest.Archive(entry, n.Platform, major); err != nil || found && (archive.HasVariants || major < 13) {
			return archive, err
		}
	}
	return redist.Archive{}, fmt.Errorf("%w %s: %s has no release for CUDA %d on %s. To get it elsewhere, %s",
		ErrUnavailable, product, n.site.URL(product+"/redist/"), major, n.Platform, otherSources)
}
