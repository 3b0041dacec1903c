package discover

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// catalog holds the installations that one search has seen. It is for one goroutine.
type catalog struct {
	disk     *disk.Disk
	byRoot   map[identity]*entry
	byAnchor map[identity]*Installation
}

type identity struct {
	path   string
	major  int
	layout layout.Name
}

// entry is the outcome of verifying one layout's directories.
type entry struct {
	installation *Installation // Nil if there is a problem.
	problem      string
	roots        []string // The paths that are accepted as its root.
	compilers    []string // The programs that are its nvcc, or run it.
	libraryDirs  []string // Where its libraries may be.
}

// finding is what a path led to.
type finding struct {
	Installations []*Installation
	Problem       string // Why there are none.
	Exact         bool   // The path is a root, and not something inside one.
	Environment   bool   // The path is a conda or virtual environment, which may hold wheels.
}

// newCatalog returns an empty catalog.
func newCatalog(d *disk.Disk) *catalog {
	return &catalog{disk: d, byRoot: map[identity]*entry{}, byAnchor: map[identity]*Installation{}}
}

// Identify returns the installations that an absolute path is the root of, or lies inside.
func (c *catalog) Identify(path string) finding {
	d := c.disk
	info, err := d.Stat(path)
	if err != nil {
		return finding{Problem: disk.Reason(err)}
	}
	dir := path
	if !info.IsDir() {
		if strings.Contains(d.Fold(d.Base(path)), "nvcc") && d.CheckProgram(path) == nil {
			return c.FollowNVCC(path)
		}
		dir = d.Dir(path)
	}
	dir = d.Real(dir)
	climbed := c.climb(dir, info.IsDir())
	if len(climbed.entries) == 0 {
		if target := d.Real(path); !info.IsDir() && !d.Equal(target, path) { // A link to a toolkit's file.
			return c.Identify(target)
		}
		if _, err := d.List(dir); err != nil {
			return finding{Problem: disk.Reason(err)}
		}
	}
	var named, around []*Installation // A root gives its own installation first.
	for _, entry := range climbed.entries {
		if info.IsDir() && (climbed.view == dir || slices.ContainsFunc(entry.roots, func(root string) bool { return d.Equal(root, dir) })) {
			named = append(named, entry.installation)
		} else {
			around = append(around, entry.installation)
		}
	}
	return finding{
		Installations: disk.Unique(append(named, around...)), Problem: climbed.problem, Exact: len(named) > 0,
		Environment: len(around) > 0 && (d.Has(dir, "conda-meta") || d.Has(dir, "pyvenv.cfg")),
	}
}

// InEnvironment returns an environment's own toolkit and its wheels, even if it lacks the file that marks an environment.
func (c *catalog) InEnvironment(prefix string) finding {
	found := c.Identify(prefix)
	if !found.Exact {
		found.Installations = nil
	}
	found.Installations = disk.Unique(append(found.Installations, c.Wheels(pyenv.Sites(c.disk, c.disk.Real(prefix)))...))
	return found
}

// Wheels returns the wheels in some site-packages directories, the newest first.
func (c *catalog) Wheels(sites []string) []*Installation {
	var found []*Installation
	for _, dirs := range layout.SiteWheels(c.disk, sites...) {
		if entry := c.enter(dirs); entry.installation != nil {
			found = append(found, entry.installation)
		}
	}
	return newestFirst(disk.Unique(found))
}

// enter verifies a layout's directories, unless that was done before.
func (c *catalog) enter(dirs layout.Dirs) *entry {
	key := identity{c.disk.Fold(dirs.Root), dirs.Major, dirs.Layout}
	if known, ok := c.byRoot[key]; ok {
		return known
	}
	result := verify(c.disk, dirs)
	e := &entry{
		problem: result.Problem, roots: []string{dirs.Root, dirs.Alias},
		compilers: slices.Concat(result.Compilers, dirs.Launchers), libraryDirs: result.Installation.Dirs.Lib,
	}
	c.byRoot[key] = e
	if e.problem == "" {
		e.installation = result.Installation // resolveLinkFarm may come back to this entry.
		e.installation = c.resolveLinkFarm(result)
	}
	return e
}

// resolveLinkFarm returns the real installation when a root holds only links into it, and adds nothing.
func (c *catalog) resolveLinkFarm(result verified) *Installation {
	d, in := c.disk, result.Installation
	anchor := in.Libraries[cudalib.Runtime] // It has been resolved already. If it is the root's own, this is no link farm.
	if anchor == "" || !c.isOwnFile(in.Root, d.Real(anchor)) {
		anchor = result.Anchor
	}
	anchor = d.Real(anchor)
	covers := func(other *Installation) bool {
		return other != nil && other != in && other.Version.Agrees(in.Version) && len(other.Lacks(in.Components...)) == 0
	}
	key := identity{path: d.Fold(anchor), major: in.Version.Major}
	if known := c.byAnchor[key]; covers(known) {
		return known
	}
	if (!in.Traits.LinkTree || !in.Has(component.Headers)) && !c.isOwnFile(in.Root, anchor) {
		for _, entry := range c.climb(d.Dir(anchor), false).entries {
			if covers(entry.installation) {
				return entry.installation
			}
		}
	}
	c.byAnchor[key] = in
	return in
}

// isOwnFile reports whether a file is where a root keeps its own, and not in another root nested in it.
func (c *catalog) isOwnFile(root, file string) bool {
	inside, ok := c.disk.Within(root, file)
	first, _, nested := strings.Cut(inside, "/")
	return ok && (!nested || layout.IsMarker(first))
}
