package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/store"
)

const otherSources = "set " + fetch.MirrorVariable + " to a mirror that has it, or add --from conda-forge"

// invalid returns the error for a mistake in the user's request.
func invalid(format string, args ...any) error {
	return &discover.Error{Message: fmt.Sprintf(format, args...), Causes: []error{discover.ErrInvalid}}
}

// noManifest is the error of a download, and matches errNoRelease too.
type noManifest struct{ error }

func (n noManifest) Unwrap() []error { return []error{n.error, errNoRelease} }

// noFit is an error that matches errNoFit and ErrUnavailable too.
type noFit struct{ error }

func (n noFit) Unwrap() []error { return []error{n.error, errNoFit, ErrUnavailable} }

// withAlternatives adds the other ways to install to the error for a file that the site did not give.
func withAlternatives(err error) error {
	switch {
	case errors.Is(err, fetch.ErrRefused):
		return fmt.Errorf("%w\nCheck the user name and password, or the token, in %s. If they are right, the site may lack this file, "+
			"or a proxy may block it", err, fetch.MirrorVariable)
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
	case s.Source != store.CondaForge && slices.ContainsFunc(known, s.Allows):
		text = fmt.Sprintf("%s has no manifest for it in cuda/redist. To get it elsewhere, %s", from, otherSources)
	case s.Source != store.CondaForge && s.within.EndsBefore(12):
		text += ". NVIDIA's archives start at CUDA " + redist.FirstRelease + ", and `" + list + "` shows them"
	default:
		text += ". `" + list + "` shows the releases"
	}
	return fmt.Errorf("%w %s: %s", ErrUnavailable, s, text)
}

// noComponent is the error for a component that a release does not have.
func noComponent(name component.Name, catalog store.Catalog, release string) error {
	from := func(source store.Source) bool {
		catalog.Source = source
		return len(catalog.PartsOf(name)) > 0
	}
	source := catalog.Source
	advice := "Install it with your package manager, or from NVIDIA's page for it"
	switch row := name.Row(); {
	case row.FromDriver && !name.IsDev():
		advice = "It comes with the driver"
	case row.LinuxOnly && catalog.Platform.OS == "windows":
		advice = "It exists only for Linux"
	case catalog.CUDA.Major >= firstCondaMajor && from(store.CondaForge):
		advice = "Add --from conda-forge"
	case from(store.NVIDIA):
		advice = "Leave out --from"
	case row.Archive.Keys != "":
		advice = "Ask for another version of CUDA"
	}
	return fmt.Errorf("%w %s: cuda-env cannot get it from %s for CUDA %s. %s", ErrUnavailable, name, source, release, advice)
}

// noEntry is the error for a name that a manifest lacks.
func noEntry(s spec, name string, m *redist.Manifest, platform string) error {
	offered := strings.Join(m.Names(platform), ", ")
	if _, unknown := component.Parse([]component.Name{component.Name(name)}); slices.Contains(s.entries, name) && !m.Has(name) {
		return invalid("%v\nThe archives of CUDA %s can be named too: %s", unknown, m.Release, offered)
	}
	return fmt.Errorf("%w %s: the manifest of CUDA %s does not have it for %s. It has %s", ErrUnavailable, name, m.Release, platform, offered)
}
