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
	site  *fetch.Site
	index *redist.Index
}

func manifestPlatform(platform store.Platform) string {
	return redist.Platform(platform.OS, platform.Arch)
}

func openNVIDIA(in *Installer) (source, error) {
	site, err := in.site()
	if err != nil {
		return nil, invalid("%v", err)
	}
	site.OnRetry = sync.OnceFunc(func() { in.report().Status("A download failed or stalled: trying again") })
	return nvidia{in, site, redist.NewIndex(site)}, nil
}

func (n nvidia) String() string { return n.site.URL("") }

func (n nvidia) address(part store.Part) string { return n.site.URL(part.Path) }

func (n nvidia) releases(ctx context.Context, s spec, onlyCertain bool) ([]string, error) {
	if s.within.EndsBefore(12) && !slices.ContainsFunc(redist.KnownReleases(redist.CUDA), s.Allows) {
		return nil, nil // The site has manifests from before redist.FirstRelease, but they list no compiler.
	}
	releases, listed := []string{s.release}, false
	if s.release == "" {
		var err error
		if releases, listed, err = n.index.Releases(ctx, redist.CUDA); err != nil {
			return nil, err
		}
	}
	if listed || !onlyCertain {
		return releases, nil
	}
	var present []string
	var refused error
	for _, release := range releases {
		if !s.Allows(release) {
			continue
		}
		_, err := n.index.Load(ctx, redist.CUDA, release)
		switch {
		case err == nil:
			present = append(present, release)
		case !errors.Is(err, redist.ErrNoManifest):
			return nil, err
		case errors.Is(err, fetch.ErrRefused):
			refused = err
		}
	}
	if len(present) == 0 {
		return nil, refused
	}
	return present, nil
}

func (n nvidia) choose(ctx context.Context, q question) (parts []store.Part, err error) {
	platform, cuda := manifestPlatform(q.platform), minorOf(q.release)
	if platform == "" {
		return nil, fmt.Errorf("%w CUDA: NVIDIA has no toolkit for this system, only for Linux and Windows on 64-bit processors", ErrUnavailable)
	}
	manifest, err := n.index.Load(ctx, redist.CUDA, q.release)
	if errors.Is(err, redist.ErrNoManifest) {
		return nil, noManifest{err}
	}
	if err != nil {
		return nil, err
	}
	for _, name := range q.names {
		var archive redist.Archive
		found := true
		if row := addOnOf(name, cuda); row != nil {
			archive, err = n.chooseAddOn(ctx, q, row, name)
		} else {
			archive, found, err = manifest.Archive(name, platform, cuda.Major)
		}
		_, isInstalled := findPart(q.keep, name)
		switch {
		case err != nil:
			return nil, err
		case found:
			parts = append(parts, store.Part{Name: name, Version: archive.Version, Path: archive.Path, Size: archive.Size, SHA256: archive.SHA256})
		case !isInstalled || !manifest.Has(name) && slices.Contains(q.entries, name):
			return nil, noEntry(q.spec, name, manifest, platform)
		}
		// Otherwise archivesIn has taken a directory of the user's for an archive's licence.
	}
	return parts, nil
}

// addOnOf returns the add-on whose manifests have an entry, or nil for an entry of the toolkit's own manifest.
func addOnOf(entry string, cuda version.Version) *component.Row {
	for i := range component.Table {
		if row := &component.Table[i]; row.Archive.Product != "" && slices.Contains(row.Archive.Keys.For(cuda), entry) {
			return row
		}
	}
	return nil
}

// chooseAddOn returns the newest archive of an add-on for the toolkit's major, or the version that is installed.
func (n nvidia) chooseAddOn(ctx context.Context, q question, row *component.Row, entry string) (redist.Archive, error) {
	product, platform, major := row.Archive.Product, manifestPlatform(q.platform), minorOf(q.release).Major
	installed, _ := findPart(q.keep, entry)
	releases, _, err := n.index.Releases(ctx, product)
	if err != nil {
		return redist.Archive{}, err
	}
	var refused error
	for _, release := range releases {
		if !versionsAgree(release, installed.Version) {
			continue
		}
		manifest, err := n.index.Load(ctx, product, release)
		if errors.Is(err, redist.ErrNoManifest) {
			if errors.Is(err, fetch.ErrRefused) {
				refused = err
			}
			continue
		}
		if err != nil {
			return redist.Archive{}, err
		}
		archive, found, err := manifest.Archive(entry, platform, major)
		// Since CUDA 13 came out, manifests have one archive for each major. An entry with a single archive is older.
		if err != nil || found && (archive.HasVariants || major < 13) {
			return archive, err
		}
	}
	if refused != nil {
		return redist.Archive{}, refused
	}
	return redist.Archive{}, fmt.Errorf("%w %s: %s has no release for CUDA %d on %s. To get it elsewhere, %s",
		ErrUnavailable, product, n.site.URL(product+"/redist/"), major, platform, otherSources)
}

// versionsAgree reports whether one version starts with the numbers of the other, as 9.10.2.21 does with 9.10.
func versionsAgree(a, b string) bool {
	x, _ := version.Numbers(a)
	y, _ := version.Numbers(b)
	common := min(len(x), len(y))
	return slices.Equal(x[:common], y[:common])
}
