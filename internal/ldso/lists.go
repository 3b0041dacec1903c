// Package ldso is our one model of the dynamic loader. It works out which files the loader would take, and loads none.
//
// [Takes] and [DriverFiles] answer for one name and a program without an rpath. They read a host.Machine, so they work on
// snapshots too. [Loader] follows all the dependencies of a file on this computer. Both get the order of the search from
// package search.
package ldso

import (
	"errors"
	"io/fs"
	"iter"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// Values of Hit.Source. A file that was found through LD_LIBRARY_PATH or PATH has the variable's name as its source.
const (
	SourceCache  = "ld.so.cache"
	SourceLoader = "loader"      // In the loader's own directories, or named by the loader of this process.
	SourceLoaded = "loaded"      // Already in this process.
	SourceUsual  = "usual place" // In a directory that we know, and the loader may not.
)

// Scope says which entries of LD_LIBRARY_PATH count.
type Scope bool

// The scopes.
const (
	// Fixed counts only absolute entries. Discovery uses no others, because the working directory may hold anyone's files.
	Fixed Scope = false
	// AsPrograms also counts relative, empty and $ORIGIN entries, as a program in the working directory would.
	AsPrograms Scope = true
)

// Hit is a file in one of the loader's lists.
type Hit struct {
	Path   string
	Source string
	// Entry is the entry of the loader's variable that led to the file, as the user wrote it.
	Entry string
	// Conditional means that Entry depends on the working directory, or on where the program is.
	Conditional bool
}

// Dirs returns the absolute directories in LD_LIBRARY_PATH, or in PATH on Windows.
func Dirs(d *disk.Disk) []string {
	var dirs []string
	for _, dir := range variableDirs(d, Fixed) {
		dirs = append(dirs, dir.Path)
	}
	return dirs
}

// variableDirs returns the directories in LD_LIBRARY_PATH, or in PATH on Windows, as absolute paths.
func variableDirs(d *disk.Disk, scope Scope) []search.Dir {
	value := d.Machine.Getenv(host.LoaderVariable(d.Machine))
	entries := search.SplitLibraryPath(value)
	if d.Windows {
		entries = pathsearch.Windows.Split(value)
	}
	var dirs []search.Dir
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		path, workingDir := entry, ""
		if !d.IsAbs(entry) {
			if scope == Fixed || d.Windows {
				continue
			}
			workingDir, _ = d.Machine.Getwd()
			if !d.IsAbs(workingDir) {
				continue
			}
		}
		if !d.Windows && search.TokenIn(entry) != "" {
			path = search.DistributionOf(d.Machine.Arch(), d.IsDir(MultiarchDir(d))).Expand(entry, workingDir)
		}
		if !d.IsAbs(path) {
			path = workingDir + "/" + path
		}
		dirs = append(dirs, search.Dir{Path: d.Tidy(path), Entry: entry})
	}
	return dirs
}

// MultiarchDir is the directory of a Debian system's libraries.
func MultiarchDir(d *disk.Disk) string { return search.MultiarchDir(d.Machine.Arch()) }

// DefaultDirs are where the loader looks after its cache. A snapshot does not record
// which distribution built the loader, so they are those of all distributions.
func DefaultDirs(d *disk.Disk) []string {
	if d.Windows {
		return nil
	}
	return search.SystemDirs(d.Machine.Arch())
}

// Cached returns the cache's entries whose names start with prefix. A missing cache is not an error.
func Cached(d *disk.Disk, prefix string) ([]ldcache.Entry, error) {
	if d.Windows {
		return nil, nil
	}
	entries, err := d.Machine.LoaderCache(prefix)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(entry ldcache.Entry) bool { return !d.IsAbs(entry.Path) }), nil
}

// tried yields the paths that the loader tries for a name, for a program without an rpath. There may be no file at
// them. On Linux, system are the directories to try after the cache.
func tried(d *disk.Disk, name string, scope Scope, system []string) iter.Seq[Hit] {
	dirs := variableDirs(d, scope)
	var candidates iter.Seq[search.Candidate]
	if d.Windows {
		candidates = search.Windows{System: search.Dirs(System32(d)), Path: dirs}.Candidates(name)
	} else {
		cached := func(name string) []string {
			entries, _ := Cached(d, name) // The loader, too, goes on without a cache that it cannot read.
			return ldcache.PathsOf(entries, name)
		}
		candidates = search.Glibc{LibraryPath: dirs, Cached: cached, System: search.Dirs(system...)}.Candidates(name)
	}
	return func(yield func(Hit) bool) {
		for candidate := range candidates {
			hit := Hit{Path: candidate.Path, Source: string(candidate.Source)}
			switch candidate.Source {
			case search.System:
				hit.Source = SourceLoader
			case search.LibraryPath, search.Path:
				hit.Entry, hit.Conditional = candidate.Entry, !d.IsAbs(candidate.Entry)
			}
			if !yield(hit) {
				return
			}
		}
	}
}

// Takes returns the file that a program without an rpath gets for a name. The Path is empty if there is none. Like the
// loader, it skips a file that it may not read or that is for another processor, but not a stub or a damaged file.
func Takes(d *disk.Disk, name string, scope Scope) Hit {
	for hit := range tried(d, name, scope, DefaultDirs(d)) {
		if !d.Exists(hit.Path) {
			continue
		}
		// The cache lists only this processor's files, so their headers need not be read.
		if hit.Source == SourceCache || !search.PassesOver(d.CheckLoadable(hit.Path)) {
			return hit
		}
	}
	return Hit{}
}
