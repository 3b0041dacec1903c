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

// catalog turns any path into the installations that it belongs to. It verifies each installation once, and
// gives the same pointer for it however many paths lead there. It is for one search and one goroutine.
type catalog struct {
	disk     *disk.Disk
	byRoot   map[identity]*entry
	byAnchor map[identity]*Installation // By the file in verified.anchor, to recognize a second root of one installation.
}

// identity is a key of the catalog. One site-packages directory can hold the wheels of several CUDA majors.
type identity struct {
	path   string
	major  int
	layout layout.Name
}

// entry is the outcome of verifying one layout's directories.
type entry struct {
	installation *Installation // Nil if there is a problem.
	problem      problem
	roots        []string // The paths that are accepted as its root.
	compilers    []string // The installation's nvcc, and the wrappers and launchers that run it.
	libraryDirs  []string // Where its libraries may be.
}

// finding is the result of asking which installations a path belongs to.
type finding struct {
	installations []*Installation
	problem       problem // Why installations is empty.
	isRoot        bool    // The path is an installation's root, and not a file or directory inside one.
	isEnvironment bool    // The path is a conda or virtual environment, and has wheels in it.
}

func newCatalog(d *disk.Disk) *catalog {
	return &catalog{disk: d, byRoot: map[identity]*entry{}, byAnchor: map[identity]*Installation{}}
}

// identify returns the installations that an absolute path is the root of, or lies inside.
func (c *catalog) identify(path string) finding {
	d := c.disk
	info, err := d.Stat(path)
	if err != nil {
		return finding{problem: problemOf(err)}
	}
	isDir, dir := info.IsDir(), path
	if !isDir {
		if strings.Contains(d.Fold(d.Base(path)), "nvcc") && d.CheckProgram(path) == nil {
			return c.followNVCC(path)
		}
		dir = d.Dir(path)
	}
	dir = d.Real(dir)
	climbed := c.climb(dir, isDir)
	if len(climbed.entries) == 0 {
		if target := d.Real(path); !isDir && !d.Equal(target, path) { // The file may be a link into a toolkit.
			return c.identify(target)
		}
		if _, err := d.List(dir); err != nil {
			return finding{problem: problemOf(err)}
		}
	}
	// A conda prefix can hold a conda toolkit and pip wheels. The conda toolkit comes first, because the prefix is
	// its root, while the root of the wheels is in site-packages.
	var rootedHere, others []*Installation
	for _, entry := range climbed.entries {
		isItsRoot := climbed.view == dir || slices.ContainsFunc(entry.roots, func(root string) bool { return d.Equal(root, dir) })
		if isDir && isItsRoot {
			rootedHere = append(rootedHere, entry.installation)
		} else {
			others = append(others, entry.installation)
		}
	}
	return finding{
		installations: disk.Unique(append(rootedHere, others...)),
		problem:       climbed.problem,
		isRoot:        len(rootedHere) > 0,
		isEnvironment: len(others) > 0 && (d.Has(dir, "conda-meta") || d.Has(dir, "pyvenv.cfg")),
	}
}

// inEnvironment returns an environment's own toolkit and its wheels. Unlike identify, it
// finds the wheels even if the directory has neither conda-meta nor pyvenv.cfg.
func (c *catalog) inEnvironment(prefix string) finding {
	found := c.identify(prefix)
	if !found.isRoot {
		found.installations = nil
	}
	wheels := c.wheels(pyenv.Sites(c.disk, c.disk.Real(prefix)))
	found.installations = disk.Unique(append(found.installations, wheels...))
	return found
}

// wheels returns the installations that the wheels in some site-packages directories make up, the newest first.
func (c *catalog) wheels(sites []string) []*Installation {
	var found []*Installation
	for _, dirs := range layout.SiteWheels(c.disk, sites...) {
		if entry := c.enter(dirs); entry.installation != nil {
			found = append(found, entry.installation)
		}
	}
	return newestFirst(found)
}

// enter returns the catalog's entry for a layout's directories. It verifies them on the first call.
func (c *catalog) enter(dirs layout.Dirs) *entry {
	key := identity{c.disk.Fold(dirs.Root), dirs.Major, dirs.Layout}
	if known, ok := c.byRoot[key]; ok {
		return known
	}
	result := verify(c.disk, dirs)
	e := &entry{
		problem:     result.problem,
		roots:       []string{dirs.Root, dirs.Alias},
		compilers:   slices.Concat(result.compilers, dirs.Launchers),
		libraryDirs: result.installation.dirs.Lib,
	}
	c.byRoot[key] = e
	if e.problem.kind == noProblem {
		// Fill in the entry before following its links, because they may lead back to this same root.
		e.installation = result.installation
		e.installation = c.behindLinks(result)
	}
	return e
}

// behindLinks recognizes a root that only has links into another installation, and no component of its own, such as
// Debian's /usr/lib/cuda. It then returns that other installation. Otherwise it returns result.installation.
func (c *catalog) behindLinks(result verified) *Installation {
	d, in := c.disk, result.installation
	// If cudart's real file is in this root, the root is not just links. Test that first, because verification has
	// already resolved cudart's links, so that it costs no system call.
	anchor := in.Libraries[cudalib.Runtime]
	if anchor == "" || !c.isOwnFile(in.Root, d.Real(anchor)) {
		anchor = result.anchor
	}
	anchor = d.Real(anchor)
	covers := func(other *Installation) bool {
		return other != nil && other != in && other.Version.Agrees(in.Version) && len(other.Lacks(in.Components...)) == 0
	}
	key := identity{path: d.Fold(anchor), major: in.Version.Major}
	if known := c.byAnchor[key]; covers(known) {
		return known
	}
	keepsItsRoot := in.Traits.LinkTree && in.Has(component.Headers)
	if !keepsItsRoot && !c.isOwnFile(in.Root, anchor) {
		for _, entry := range c.climb(d.Dir(anchor), false).entries {
			if covers(entry.installation) {
				return entry.installation
			}
		}
	}
	c.byAnchor[key] = in
	return in
}

// isOwnFile reports whether a file is directly in a root, or below one of the root's usual directories such as lib64.
// /usr/local/cuda-12.4/lib64/libcudart.so lies inside /usr/local, but is not a file of a toolkit in /usr/local.
func (c *catalog) isOwnFile(root, file string) bool {
	inside, ok := c.disk.Within(root, file)
	first, _, nested := strings.Cut(inside, "/")
	return ok && (!nested || layout.IsMarker(first))
}
