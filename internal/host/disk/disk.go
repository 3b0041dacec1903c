// Package disk caches what one search reads from a machine's files, so that nothing is read twice.
package disk

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Disk is a machine's files as one search sees them. It is for one goroutine.
type Disk struct {
	ospath.Syntax
	Machine host.Machine

	index    Index
	stats    cache[string, fs.FileInfo]
	resolved cache[string, string]
	listings cache[string, []string]
	binaries cache[string, binfile.Info]
	macros   cache[[2]string, int]
	mentions cache[[2]string, string]
	whole    cache[string, []string] // Complete listings. Nil unless KeepWholeListings was called.
}

// Index says which entries a cached listing keeps. A listing must not keep them all:
// a system's directories have thousands, and a snapshot records each one that is kept.
type Index struct {
	Markers map[string]string      // Names that are always kept. Each key is its value in lower case.
	Keep    func(name string) bool // Reports whether to keep a name that is not in Markers.
}

func (x Index) covers(name string) bool {
	_, isMarker := x.Markers[strings.ToLower(name)]
	return isMarker || x.Keep(name)
}

// New returns an empty cache.
func New(machine host.Machine, index Index) *Disk {
	return &Disk{Syntax: host.Paths(machine), Machine: machine, index: index}
}

// Clone returns a copy that another goroutine can use.
func (d *Disk) Clone() *Disk {
	clone := *d
	clone.stats, clone.resolved, clone.listings = maps.Clone(d.stats), maps.Clone(d.resolved), maps.Clone(d.listings)
	clone.binaries, clone.macros = maps.Clone(d.binaries), maps.Clone(d.macros)
	clone.mentions = maps.Clone(d.mentions)
	clone.whole = maps.Clone(d.whole)
	return &clone
}

// KeepWholeListings makes Children cache all of a directory's entries, and not list it again for each filter. The
// search for add-ons tries dozens of filters on /usr/lib. It has no effect while a snapshot is being taken, because
// a snapshot records every entry that a listing returns, and must not name the user's other files.
func (d *Disk) KeepWholeListings() *Disk {
	if d.whole == nil && d.Machine.Live() {
		d.whole = cache[string, []string]{}
	}
	return d
}

type cache[K comparable, V any] map[K]result[V]

type result[V any] struct {
	value V
	err   error
}

func (c *cache[K, V]) get(key K, read func(K) (V, error)) (V, error) {
	known, ok := (*c)[key]
	if !ok {
		known.value, known.err = read(key)
		c.set(key, known)
	}
	return known.value, known.err
}

func (c *cache[K, V]) set(key K, known result[V]) {
	if *c == nil {
		*c = cache[K, V]{}
	}
	(*c)[key] = known
}

// Stat follows links.
func (d *Disk) Stat(path string) (fs.FileInfo, error) { return d.stats.get(path, d.Machine.Stat) }

// Binary reads the headers of a program or library.
func (d *Disk) Binary(path string) (binfile.Info, error) {
	return d.binaries.get(path, d.Machine.Binary)
}

// Resolve returns a path with every link resolved.
func (d *Disk) Resolve(path string) (string, error) {
	return d.resolved.get(path, func(path string) (string, error) {
		resolved, err := d.Machine.Resolve(path)
		if err == nil { // What we know of path also holds for its target, which the search usually looks at next.
			d.resolved.set(resolved, result[string]{value: resolved})
			if info, ok := d.stats[path]; ok {
				d.stats.set(resolved, info)
			}
		}
		return resolved, err
	})
}

// Real is Resolve, but returns a path that cannot be resolved as it is.
func (d *Disk) Real(path string) string {
	if resolved, err := d.Resolve(path); err == nil {
		return resolved
	}
	return path
}

// List returns the names in dir that the Index keeps. It returns an error only if permission to list dir is denied. The
// result then has just the Index.Markers that exist in dir, and may be incomplete.
func (d *Disk) List(dir string) ([]string, error) {
	return d.listings.get(dir, func(dir string) ([]string, error) {
		names, err := d.Machine.List(dir, d.index.covers)
		if !errors.Is(err, fs.ErrPermission) {
			return names, nil
		}
		// A directory that cannot be listed may still be entered.
		markers := slices.Sorted(maps.Values(d.index.Markers))
		return slices.DeleteFunc(markers, func(name string) bool { return !d.Exists(d.Join(dir, name)) }), err
	})
}

// Entries is List without the error.
func (d *Disk) Entries(dir string) []string {
	names, _ := d.List(dir)
	return names
}

// Has reports whether dir has an entry called name. If the Index keeps that name, the answer comes from the cached listing
// of dir. Any other name needs a Stat.
func (d *Disk) Has(dir, name string) bool {
	if !d.index.covers(name) {
		return d.Exists(d.Join(dir, name))
	}
	return slices.ContainsFunc(d.Entries(dir), func(entry string) bool { return entry == name || d.Windows && strings.EqualFold(entry, name) })
}

// Below joins each relative path to root. It leaves out those that root's listing shows to be absent.
func (d *Disk) Below(root string, relative ...string) []string {
	var paths []string
	for _, path := range relative {
		if first, _, _ := strings.Cut(path, "/"); !d.index.covers(first) || d.Has(root, first) {
			paths = append(paths, d.Join(root, path))
		}
	}
	return paths
}

// Children returns the paths of the entries of dir that pass keep. On Windows, keep sees names in lower case.
func (d *Disk) Children(dir string, keep func(name string) bool) []string {
	var names []string
	if d.whole == nil {
		names, _ = d.Machine.List(dir, func(name string) bool { return keep(d.Fold(name)) })
	} else {
		names, _ = d.whole.get(dir, func(string) ([]string, error) { return d.Machine.List(dir, func(string) bool { return true }) })
	}
	var paths []string
	for _, name := range names {
		if keep(d.Fold(name)) {
			paths = append(paths, d.Join(dir, name))
		}
	}
	return paths
}

// Macro returns the number that a header defines a macro as, or -1 if it does not.
func (d *Disk) Macro(header, name string) (int, error) {
	return d.macros.get([2]string{header, name}, func([2]string) (int, error) {
		lines, err := d.Machine.Lines(header, 1, func(line string) bool { return definedNumber(line, name) >= 0 })
		if len(lines) == 0 {
			return -1, err
		}
		return definedNumber(lines[0].Text, name), err
	})
}

// Mention returns the first text among a library's constants that starts with one of the prefixes, or "".
func (d *Disk) Mention(library string, prefixes []string) string {
	key := [2]string{library, strings.Join(prefixes, "\n")}
	text, _ := d.mentions.get(key, func([2]string) (string, error) { return d.Machine.Mention(library, prefixes) })
	return text
}
