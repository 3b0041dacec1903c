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

// climbResult is the installations at the nearest root above a directory, or why there are none.
type climbResult struct {
	entries []*entry
	problem problem
	view    string // If the root was a view (see throughView), the view's directory. Otherwise "".
}

// climb goes up from the directory start, whose links must be resolved, to the nearest root of an installation.
//
// named is true if start itself was given, as in CUDA_HOME=/scratch. It is false if start is only the directory of a
// file that was found, such as an nvcc on PATH. A named directory is used even if every user can write to it.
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

// climbToRoot tests the directory first, and then each of its parents, until a layout recognizes one as a root. start
// is the directory at which the search began. It is equal to first, or lies below it.
func (c *catalog) climbToRoot(start, first string, named bool) climbResult {
	d := c.disk
	result := climbResult{problem: noToolkit}
	// Keep the first specific problem, such as a damaged file. It tells the user more than noToolkit does.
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

// isUntrusted reports whether the search must not take dir for a root, because another user could have put files
// there. inside is the path, relative to dir, from which the search climbed.
//
// A directory with the sticky bit, such as /tmp, is never trusted. A directory that every user can write to without
// that bit, as after "chmod -R 777", is trusted if inside starts with a name such as bin or lib. The user has then
// pointed into that very toolkit.
func (c *catalog) isUntrusted(dir, inside string) bool {
	writable, sticky := c.disk.IsShared(dir)
	first, _, _ := strings.Cut(inside, "/")
	return sticky || writable && !layout.IsMarker(first)
}

// throughView returns the installation that a view stands for. A view is a tree of links that "cuda-env env" makes
// for wheels, so that they look like a usual toolkit. Its link store.ViewOrigin leads to the real root.
func (c *catalog) throughView(view string) climbResult {
	d := c.disk
	origin, err := d.Resolve(d.Join(view, store.ViewOrigin))
	_, originIsView := d.Within(d.Dir(view), origin)
	if err != nil || originIsView {
		reason := cmp.Or(disk.Reason(err), "is a view too")
		return climbResult{view: view, problem: problem{unusable, "is a view of an installation that " + reason}}
	}
	result := c.climb(origin, true)
	// If origin is a conda prefix, climb also returns the pip wheels in it. The view was made for the installation
	// whose root is origin, so keep only that one.
	at := slices.IndexFunc(result.entries, func(e *entry) bool { return d.Equal(e.installation.Root, origin) })
	if at >= 0 {
		result.entries = result.entries[at : at+1]
	}
	result.view = view
	return result
}

// compareEntries orders the installations of one directory. A conda environment's own toolkit comes before the pip
// wheels in that environment. Otherwise the newest comes first.
func compareEntries(a, b *entry) int {
	x, y := a.installation, b.installation
	switch {
	case x.Traits.InEnvironment == y.Traits.InEnvironment:
		return y.Version.Compare(x.Version)
	case x.Traits.InEnvironment:
		return 1
	}
	return -1
}
