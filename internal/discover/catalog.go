package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
)

// catalog turns any path into the installations that it belongs to. Each installation is
// verified once, and is one pointer however many paths lead to it.
type catalog struct {
	*disk
	byRoot   map[identity]*entry
	byAnchor map[identity]*Installation
}

type identity struct {
	path   string
	major  int
	layout Layout
}

// entry is what came of a shape.
type entry struct {
	installation *Installation // Nil if there is a problem.
	problem      string
	roots        []string // The paths that rightly name it.
	compilers    []string // The programs that are, or stand for, its nvcc.
	libraryDirs  []string // Where its libraries may be.
}

// finding is what a path led to.
type finding struct {
	installations []*Installation
	problem       string // Why there are none.
	exact         bool   // The path is a root, and not something inside one.
	environment   bool   // The path is a conda or virtual environment, which may hold wheels.
}

func newCatalog(machine host.Machine) *catalog {
	return &catalog{disk: newDisk(machine), byRoot: map[identity]*entry{}, byAnchor: map[identity]*Installation{}}
}

// identify returns the installations that an absolute path is the root of, or lies inside.
func (c *catalog) identify(path string) finding {
	info, err := c.stat(path)
	if err != nil {
		return finding{problem: reason(err)}
	}
	dir := path
	if !info.IsDir() {
		if strings.Contains(c.Fold(c.Base(path)), "nvcc") && c.checkProgram(path) == nil {
			return c.followNVCC(path)
		}
		dir = c.Dir(path)
	}
	dir = c.real(dir)
	climbed := c.climb(dir)
	if len(climbed.entries) == 0 {
		if target := c.real(path); !info.IsDir() && !c.Equal(target, path) { // A link to a toolkit's file.
			return c.identify(target)
		}
		if _, err := c.listing(dir); err != nil {
			return finding{problem: reason(err)}
		}
	}
	var named, around []*Installation // A root gives its own installation first.
	for _, entry := range climbed.entries {
		if info.IsDir() && slices.ContainsFunc(entry.roots, func(root string) bool { return c.Equal(root, dir) }) {
			named = append(named, entry.installation)
		} else {
			around = append(around, entry.installation)
		}
	}
	return finding{
		installations: unique(append(named, around...)), problem: climbed.problem, exact: len(named) > 0,
		environment: len(around) > 0 && (c.has(dir, "conda-meta") || c.has(dir, "pyvenv.cfg")),
	}
}

type climbResult struct {
	entries []*entry
	problem string
}

// climb goes up from a resolved directory to the nearest root.
func (c *catalog) climb(start string) climbResult {
	result := c.climbToLayout(start)
	if !c.holdsLibrary(start, cudalib.Runtime) && !c.holdsLibrary(start, cudalib.NVRTC) || c.named(start, "stubs") {
		return result
	}
	for _, entry := range result.entries {
		if slices.ContainsFunc(entry.libraryDirs, func(dir string) bool { return c.Equal(c.real(dir), start) }) {
			return result
		}
	}
	// Libraries in a directory that no installation counts as its own are one by themselves.
	loose := c.enter(libraryShape(start))
	if loose.installation == nil {
		if len(result.entries) == 0 {
			result.problem = loose.problem
		}
		return result
	}
	return climbResult{entries: []*entry{loose}}
}

func (c *catalog) climbToLayout(start string) climbResult {
	result := climbResult{problem: noToolkit}
	for dir := start; ; dir = c.Dir(dir) {
		inside, _ := c.Within(dir, start)
		shapes := c.claim(dir, inside)
		// An environment is a boundary: one without CUDA is no part of the base environment around it.
		last := len(shapes) > 0 || c.has(dir, "pyvenv.cfg") || c.Dir(dir) == dir
		if len(shapes) == 0 {
			shapes = installerShapes(c.disk, dir, inside)
		}
		for _, s := range shapes {
			if entry := c.enter(s); entry.installation != nil {
				result.entries = append(result.entries, entry)
			} else if result.problem == noToolkit {
				result.problem = entry.problem
			}
		}
		if len(result.entries) > 0 || last {
			slices.SortStableFunc(result.entries, compareEntries)
			return result
		}
	}
}

// compareEntries orders the installations of one place: an environment's own before its wheels, then the newest.
func compareEntries(a, b *entry) int {
	isWheels := func(e *entry) int {
		if e.installation.Layout == Wheels {
			return 1
		}
		return 0
	}
	return cmp.Or(isWheels(a)-isWheels(b), b.installation.Version.Compare(a.installation.Version))
}

func (c *catalog) claim(dir, inside string) []shape {
	for _, layout := range layouts {
		if shapes := layout(c.disk, dir, inside); len(shapes) > 0 {
			return shapes
		}
	}
	return nil
}

// enter verifies a shape, unless it has been already.
func (c *catalog) enter(s shape) *entry {
	key := identity{c.Fold(s.root), s.major, s.layout}
	if known, ok := c.byRoot[key]; ok {
		return known
	}
	i := c.verify(s)
	e := &entry{problem: i.problem(), roots: []string{s.root, s.alias}, compilers: slices.Concat(i.compilers, s.fronts), libraryDirs: i.shape.lib}
	c.byRoot[key] = e // Before original, which may come back to this root.
	if e.problem == "" {
		e.installation = i.in
		e.installation = c.original(i)
	}
	return e
}

// original sees through a root that only links to another installation's files, and adds nothing to them.
func (c *catalog) original(i *inspection) *Installation {
	anchor := c.real(i.anchor)
	covers := func(other *Installation) bool {
		return other != nil && other != i.in && other.Version.Agrees(i.in.Version) && len(other.Lacks(i.in.Components...)) == 0
	}
	key := identity{path: c.Fold(anchor), major: i.in.Version.Major}
	if known := c.byAnchor[key]; covers(known) {
		return known
	}
	// A merged tree in a Nix store is all links, and is still the root that people mean.
	if (i.shape.layout != Nix || !i.found[component.Headers]) && !c.isOwnPlace(i.shape.root, anchor) {
		for _, entry := range c.climb(c.Dir(anchor)).entries {
			if covers(entry.installation) {
				return entry.installation
			}
		}
	}
	c.byAnchor[key] = i.in
	return i.in
}

// isOwnPlace reports whether a file is where a root keeps its own, and not in a root nested in it.
func (c *catalog) isOwnPlace(root, file string) bool {
	inside, ok := c.Within(root, file)
	first, _, nested := strings.Cut(inside, "/")
	return ok && (!nested || slices.Contains(landmarks, first))
}
