package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/store"
)

type climbResult struct {
	entries []*entry
	problem problem
	view    string // The view through which the entries were reached, or "".
}

// climb goes up from a directory, whose links are resolved, to the nearest root. named means that
// the user or the system gave this directory itself, and not a file in it.
func (c *catalog) climb(start string, named bool) climbResult {
	d := c.disk
	result := c.climbToRoot(start, start, named)
	hasLibraries := cudafile.HasLibrary(d, start, cudalib.Runtime) || cudafile.HasLibrary(d, start, cudalib.NVRTC)
	if !hasLibraries || d.Named(start, "stubs") || result.view != "" {
		return result
	}
	for _, entry := range result.entries {
		if slices.ContainsFunc(entry.libraryDirs, func(dir string) bool { return d.Equal(d.Real(dir), start) }) {
			return result
		}
	}
	if !named && c.isUntrusted(start, "") {
		return result
	}
	// start has cudart or NVRTC, but is not a library directory of any installation above it.
	// So it is an installation by itself, such as the libraries that an application brings along.
	loose := c.enter(layout.LibraryDir(start))
	if loose.installation != nil {
		return climbResult{entries: []*entry{loose}}
	}
	if len(result.entries) == 0 {
		result.problem = loose.problem
	}
	return result
}

// climbToRoot asks the layouts about the directory first, and then about each one above it, until one is a root.
// start is where the search began: first itself, or a directory below it.
func (c *catalog) climbToRoot(start, first string, named bool) climbResult {
	d := c.disk
	result := climbResult{problem: noToolkit}
	// The first problem that says more than noToolkit is the one to report.
	report := func(p problem) {
		if result.problem.kind == nothingThere {
			result.problem = p
		}
	}
	for dir := first; ; dir = d.Dir(dir) {
		inside, _ := d.Within(dir, start)
		isView := d.Has(dir, store.ViewOrigin)
		candidates := layout.Claim(d, dir, inside)
		// An environment is a boundary: one without CUDA is not part of the base environment around it.
		isLast := len(candidates) > 0 || d.Has(dir, "pyvenv.cfg") || d.Dir(dir) == dir
		if len(candidates) == 0 {
			candidates = layout.Unclaimed(d, dir, inside)
		}
		mayBeRoot := isView || len(candidates) > 0
		wasNamed := named && inside == ""
		switch {
		case mayBeRoot && !wasNamed && c.isUntrusted(dir, inside):
			report(problem{unusable, noToolkit.text + ", and the search does not climb into " + dir + ", which every user can write to"})
			candidates = nil
		case isView:
			return c.throughView(dir)
		}
		for _, dirs := range candidates {
			if entry := c.enter(dirs); entry.installation != nil {
				result.entries = append(result.entries, entry)
			} else {
				report(entry.problem)
			}
		}
		if len(result.entries) > 0 || isLast {
			slices.SortStableFunc(result.entries, compareEntries)
			return result
		}
	}
}

// isUntrusted reports whether another user could have put a toolkit into dir. inside is the path below dir from
// which the search climbed. A directory like /tmp, which has the sticky bit, is never trusted. One that is merely
// writable, as after "chmod -R 777", is trusted if the path was in its own bin or lib: the user meant that toolkit.
func (c *catalog) isUntrusted(dir, inside string) bool {
	writable, sticky := c.disk.IsShared(dir)
	first, _, _ := strings.Cut(inside, "/")
	return sticky || writable && !layout.IsMarker(first)
}

// throughView returns the installation behind a view, which is a tree of links that our exports made.
func (c *catalog) throughView(view string) climbResult {
	d := c.disk
	origin, err := d.Resolve(d.Join(view, store.ViewOrigin))
	_, originIsView := d.Within(d.Dir(view), origin)
	if err != nil || originIsView {
		reason := cmp.Or(disk.Reason(err), "is a view too")
		return climbResult{view: view, problem: problem{unusable, "is a view of an installation that " + reason}}
	}
	result := c.climb(origin, true)
	// If origin is a conda prefix, climbing also finds the wheels in it. The view shows only the one whose root it is.
	at := slices.IndexFunc(result.entries, func(e *entry) bool { return d.Equal(e.installation.Root, origin) })
	if at >= 0 {
		result.entries = result.entries[at : at+1]
	}
	result.view = view
	return result
}

// compareEntries orders the installations of one place: an environment's own before its wheels, and then the newest.
func compareEntries(a, b *entry) int {
	x, y := a.installation, b.installation
	return cmp.Or(falseFirst(x.Traits.InEnvironment, y.Traits.InEnvironment), y.Version.Compare(x.Version))
}
