package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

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

// visualStudioEntry is the archive with CUDA's rules for MSBuild. CMake's default generator on Windows cannot build
// CUDA code without them.
const visualStudioEntry = "visual_studio_integration"

func (n nvidia) choose(ctx context.Context, q question) (parts []store.Part, err error) {
	platform := manifestPlatform(q.platform)
	cuda := minorOf(q.release)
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
	offered := manifest.Names(platform)
	// For some platforms, a release has only the driver or the profilers. Without the CUDA runtime there is no toolkit.
	if !slices.Contains(offered, "cuda_cudart") {
		return nil, noFit{fmt.Errorf("%w CUDA %s: %w %s", ErrUnavailable, q.release, errNoPlatform, platform)}
	}
	names := q.names
	needsIntegration := slices.Contains(names, "cuda_nvcc") && slices.Contains(offered, visualStudioEntry)
	if needsIntegration && !slices.Contains(names, visualStudioEntry) {
		names = append(slices.Clip(names), visualStudioEntry)
	}
	for _, name := range names {
		if row := addOnOf(name, cuda); row != nil {
			part, err := n.chooseAddOn(ctx, q, row, name)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
			continue
		}
		archive, found, err := manifest.Archive(name, platform, cuda.Major)
		kept, isKept := findPart(q.keep, name)
		// After the loss of a receipt, archivesIn guesses names from the directories in licenses/. If the manifest lacks
		// such a name, the directory is the user's own, and is skipped.
		isGuess := isKept && kept.Version == "" && !slices.Contains(q.entries, name)
		switch {
		case err != nil:
			return nil, err
		case found:
			parts = append(parts, partOf(archive))
		case !isGuess:
			return nil, noEntry(q.spec, name, manifest, platform)
		}
	}
	return parts, nil
}

func partOf(archive redist.Archive) store.Part {
	return store.Part{Name: archive.Name, Version: archive.Version, Path: archive.Path, Size: archive.Size, SHA256: archive.SHA256}
}
