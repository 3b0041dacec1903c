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
	"github.com/cudaenv/cudaenv/internal/install/tree"
	"github.com/cudaenv/cudaenv/internal/store"
)

// invalid returns the error for a mistake in the user's request.
func invalid(format string, args ...any) error {
	return &discover.Error{Message: fmt.Sprintf(format, args...), Causes: []error{discover.ErrInvalid}}
}

// noManifest wraps the error from downloading a manifest that the site does not have, so that it matches errNoRelease.
type noManifest struct{ error }

func (n noManifest) Unwrap() []error { return []error{n.error, errNoRelease} }

// noFit wraps an error, so that it also matches errNoFit and ErrUnavailable.
type noFit struct{ error }

func (n noFit) Unwrap() []error { return []error{n.error, errNoFit, ErrUnavailable} }

// advised attaches advice that names the cuda-env command or its flags to an error. The advice is not in the error's
// text. Installer.explain appends it, unless Installer.InLibrary is set.
type advised struct {
	error
	advice string
}

func (a advised) Unwrap() error { return a.error }

// unsolvable is the error for packages that conda cannot install together. conda's own report may have many lines,
// so a warning shows only the summary.
type unsolvable struct {
	summary string
	report  error
}

func (u unsolvable) Error() string { return u.summary + "\n" + u.report.Error() }
func (u unsolvable) Unwrap() error { return u.report }

// summaryOf returns the text of an error, without conda's report if it is an unsolvable error.
func summaryOf(err error) string {
	if u, ok := errors.AsType[unsolvable](err); ok {
		return u.summary
	}
	return err.Error()
}

const (
	useAMirror    = "To get it elsewhere, set " + fetch.MirrorVariable + " to a mirror that has it."
	useCondaForge = "Or add --from conda-forge."
)

// explain adds to an error what the user can do about it. s is the order that has failed. If in.InLibrary is set,
// the advice names neither the cuda-env command nor its flags. explain returns nil for a nil error.
func (in *Installer) explain(s spec, err error) error {
	var forEveryone, forCommandUsers string
	_, isPermission := errors.AsType[tree.PermissionError](err)
	switch {
	case isPermission:
		forEveryone = "Or set " + in.Store.Setting + " to a directory of your own."
	case errors.Is(err, fetch.ErrRefused):
		forEveryone = "Check the user name and password, or the token, in " + fetch.MirrorVariable +
			". If they are right, the site may lack this file, or a proxy may block it."
	case errors.Is(err, fetch.ErrUnreachable):
		forEveryone = "Check the network and HTTPS_PROXY. " + useAMirror
		forCommandUsers = useCondaForge
	case errors.Is(err, fetch.ErrMissing):
		forEveryone = useAMirror
		forCommandUsers = useCondaForge
	case errors.Is(err, fetch.ErrMismatch) && s.Lock != nil:
		forEveryone = "Either the source has changed the file, or " + s.Lock.File + " was edited."
		forCommandUsers = "If you trust the source's file, run: cuda-env lock --upgrade"
	}
	if s.Lock != nil && forCommandUsers == useCondaForge {
		forCommandUsers = "" // A lock file names its source, so --from would be refused.
	}
	separator := "\n"
	if own, ok := errors.AsType[advised](err); ok {
		forCommandUsers = own.advice
		if !strings.Contains(err.Error(), "\n") {
			separator = ". " // A CI service's summary, or grep, may show only the line with the problem.
		}
	}
	if in.InLibrary {
		forCommandUsers = ""
	}
	advice := strings.TrimSpace(forEveryone + " " + forCommandUsers)
	if advice == "" {
		return err
	}
	return fmt.Errorf("%w%s%s", err, separator, advice)
}

// cancelledOr returns the cause of ctx's cancellation if it is cancelled, and otherwise err. After Ctrl-C, err is only
// a side effect, such as "signal: killed".
func cancelledOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// noRelease is the error for a version that a source lacks.
func noRelease(s spec, from source) error {
	text := fmt.Sprintf("%s has no such release", from)
	advice := "`cuda-env install --list` shows the releases."
	switch isConda := s.Source == store.CondaForge; {
	case isConda && s.within.EndsBefore(firstCondaMajor):
		text += fmt.Sprintf(". Its toolkits start at CUDA %d.0", firstCondaMajor)
		advice = "Leave out --from."
	case isConda:
		advice = "`cuda-env install --list --from conda-forge` shows the releases."
	case slices.ContainsFunc(redist.KnownReleases(redist.CUDA), s.Allows):
		text = fmt.Sprintf("%s has no manifest for it in cuda/redist. %s", from, useAMirror)
		advice = useCondaForge
	case s.within.EndsBefore(12):
		text += ". NVIDIA's archives start at CUDA " + redist.FirstRelease
	}
	return advised{fmt.Errorf("%w %s: %s", ErrUnavailable, s, text), advice}
}

// noComponent is the error for a component that a release does not have.
func noComponent(name component.Name, catalog store.Catalog, release string) error {
	isOfferedBy := func(source store.Source) bool {
		catalog.Source = source
		return len(catalog.PartsOf(name)) > 0
	}
	err := fmt.Errorf("%w %s from %s for CUDA %s", ErrUnavailable, name, catalog.Source, release)
	switch row := name.Row(); {
	case row.FromDriver && !name.IsDev():
		return fmt.Errorf("%w: it comes with the driver", err)
	case row.LinuxOnly && catalog.Platform.OS == "windows":
		return fmt.Errorf("%w: it exists only for Linux", err)
	case catalog.CUDA.Major >= firstCondaMajor && isOfferedBy(store.CondaForge):
		return advised{fmt.Errorf("%w: conda-forge has it", err), "Add --from conda-forge."}
	case isOfferedBy(store.NVIDIA):
		return advised{fmt.Errorf("%w: NVIDIA has it", err), "Leave out --from."}
	case row.Archive.Keys != "":
		return fmt.Errorf("%w: it exists only for another version of CUDA", err)
	}
	return fmt.Errorf("%w: install it with your package manager, or from NVIDIA's page for it", err)
}

// noEntry returns the error for a name that a manifest has no archive for, on this platform.
func noEntry(s spec, name string, m *redist.Manifest, platform string) error {
	offered := strings.Join(m.Names(platform), ", ")
	if slices.Contains(s.entries, name) && !m.Has(name) {
		// The user typed a name that is neither a component nor an entry. Parse's error suggests components.
		_, unknown := component.Parse([]component.Name{component.Name(name)})
		return invalid("%v\nThe archives of CUDA %s can be named too: %s", unknown, m.Release, offered)
	}
	return fmt.Errorf("%w %s: the manifest of CUDA %s does not have it for %s. It has %s", ErrUnavailable, name, m.Release, platform, offered)
}
