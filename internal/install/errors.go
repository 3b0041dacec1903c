package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

const otherSources = "set " + fetch.MirrorVariable + " to a mirror that has it, or add --from conda-forge"

// withAlternatives adds the other ways to install to the error for a file that the site did not give.
func withAlternatives(err error) error {
	switch {
	case errors.Is(err, fetch.ErrUnreachable):
		return fmt.Errorf("%w\nCheck the network and HTTPS_PROXY, or %s", err, otherSources)
	case errors.Is(err, fetch.ErrMissing):
		return fmt.Errorf("%w\nTo get it elsewhere, %s", err, otherSources)
	}
	return err
}

// cancelledOr prefers the reason for a cancellation to whatever error that caused.
func cancelledOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// noRelease is the error for a version that a source lacks.
func noRelease(s spec, from source) error {
	text := fmt.Sprintf("%s has no such release", from)
	list := "cuda-env install --list"
	if s.Source == store.CondaForge {
		list += " --from conda-forge"
	}
	switch known := redist.KnownReleases(redist.CUDA); {
	case s.Source == store.CondaForge && s.within.EndsBefore(firstCondaMajor):
		text += fmt.Sprintf(". Its toolkits start at CUDA %d.0: leave out --from", firstCondaMajor)
	case s.Source != store.CondaForge && slices.ContainsFunc(known, s.contains):
		text = fmt.Sprintf("%s has no manifest for it in cuda/redist. To get it elsewhere, %s", from, otherSources)
	case s.Source != store.CondaForge && s.within.EndsBefore(12):
		text += ". NVIDIA's archives start at CUDA " + redist.FirstRelease + ", and `" + list + "` shows them"
	default:
		text += ". `" + list + "` shows the releases"
	}
	return fmt.Errorf("%w %s: %s", ErrUnavailable, s, text)
}

func noComponent(name component.Name, from store.Source, release string) error {
	advice := "Install it with your package manager, or from NVIDIA's page for it"
	switch minor := minorOf(release); {
	case name.Row().FromDriver && !name.IsDev():
		advice = "It comes with the driver"
	case from == store.NVIDIA && minor.Major >= firstCondaMajor && len(packagesOf(name, minor)) > 0:
		advice = "Add --from conda-forge"
	case from == store.CondaForge && len(name.Row().Archive.Keys.For(minor)) > 0:
		advice = "Leave out --from"
	case name.Row().Archive.Keys != "":
		advice = "Ask for another version of CUDA"
	}
	return fmt.Errorf("%w %s: %s does not have it for CUDA %s. %s", ErrUnavailable, name, from, release, advice)
}

// noEntry is the error for a name that a manifest lacks.
func noEntry(s spec, name string, m *redist.Manifest, platform string) error {
	offered := strings.Join(m.Names(platform), ", ")
	if _, unknown := component.Parse([]component.Name{component.Name(name)}); slices.Contains(s.entries, name) && !m.Has(name) {
		return invalid("%v\nThe archives of CUDA %s can be named too: %s", unknown, m.Release, offered)
	}
	if offered == "" {
		return fmt.Errorf("%w CUDA %s: its manifest has nothing for %s", ErrUnavailable, m.Release, platform)
	}
	return fmt.Errorf("%w %s: the manifest of CUDA %s does not have it for %s. It has %s", ErrUnavailable, name, m.Release, platform, offered)
}
