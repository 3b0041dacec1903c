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
	problem string
	view    string // The view through which the entries were reached, or "".
}

// climb goes up from a resolved directory to the nearest root. named means that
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
	// Libraries in a directory that no installation counts as its own are an installation by themselves.
	loose := c.enter(layout.LibraryDir(start))
	if loose.installation == nil {
		if len(result.entries) == 0 {
			result.problem = loose.problem
		}
		return result
	}
	return climbResult{entries: []*entry{loose}}
}

// climbToRoot tries first and each directory above it. start is first, or lies below it.
func (c *catalog) climbToRoot(start, first string, named bool) climbResult {
	d := c.disk
	result := climbResult{problem: noToolkit}
	for dir := first; ; dir = d.Dir(dir) {
		inside, _ := d.Within(dir, start)
		isView := d.Has(dir, store.ViewOrigin)
		candidates := layout.Claim(d, dir, inside)
		// An environment is a boundary: one without CUDA is not part of the base environment around it.
		isLast := len(candidates) > 0 || d.Has(dir, "pyvenv.cfg") || d.Dir(dir) == dir
		if len(candidates) == 0 {
			candidates = layout.Unclaimed(d, dir, inside)
		}
		if (isView || len(candidates) > 0) && (inside != "" || !named) && c.isUntrusted(dir, inside) {
			if isView, candidates = false, nil; result.problem == noToolkit {
				result.problem += ", and the search does not climb into " + dir + ", which every user can write to"
			}
		}
		if isView {
			return c.throughView(dir)
		}
		for _, dirs := range candidates {
			if entry := c.enter(dirs); entry.installation != nil {
				result.entries = append(result.entries, entry)
			} else if result.problem == noToolkit {
				result.problem = entry.problem
			}
		}
		if len(result.entries) > 0 || isLast {
			slices.SortStableFunc(result.entries, compareEntries)
			return result
		}
	}
}

// isUntrusted reports whether another user could have put a toolkit into dir, which the search reached from inside.
// Without the sticky bit, a path in dir's own bin or lib shows that the user meant that toolkit.
func (c *catalog) isUntrusted(dir, inside string) bool {
	writable, sticky := c.disk.IsShared(dir)
	first, _, _ := strings.Cut(inside, "/")
	return sticky || writable && !layout.IsMarker(first)
}

// throughView returns the installation behind a view, which is a tree of links that our exports made.
func (c *catalog) throughView(view string) climbResult {
	d := c.disk
	origin, err := d.Resolve(d.Join(view, store.ViewOrigin))
	if _, isInView := d.Within(d.Dir(view), origin); err != nil || isInView {
		return climbResult{view: view, problem: "is a view of an installation that " + cmp.Or(disk.Reason(err), "is a view too")}
	}
	result := c.climb(origin, true)
	// An environment's root also leads to the wheels in it, but the view is of one installation.
	if at := slices.IndexFunc(result.entries, func(e *entry) bool { return d.Equal(e.installation.Root, origin) }); at >= 0 {
		result.entries = result.entries[at : at+1]
	}
	result.view = view
	return result
}

// compareEntries orders the installations of one place: an environment's own before its wheels, and then the newest.
func compareEntries(a, b *entry) int {
	isGuest := func(e *entry) int {
		if e.installation.Traits.InEnvironment {
			return 1
		}
		return 0
	}
	return cmp.Or(isGuest(a)-isGuest(b), b.installation.Version.Compare(a.installation.Version))
}
