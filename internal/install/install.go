// Package install puts CUDA toolkits into the store, and removes them. It needs no root.
package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
