// Package ldso works out from the dynamic loader's lists which file it would take for a name. It loads nothing.
package ldso

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// Sources of a file, besides the loader's variable.
const (
	SourceCache  = "ld.so.cache"
	SourceLoader = "loader"
	SourceLoaded = "loaded"
	SourceUsual  = "usual place"
)

// Scope says which entries of LD_LIBRARY_PATH count.
type Scope bool

// The scopes.
const (
	// Fixed counts the entries that mean the same directory everywhere. Discovery uses no others:
	// the working directory may hold anyone's files.
	Fixed Scope = false
	// AsPrograms also counts relative, empty and $ORIGIN entries, as a program in the working directory would.
	AsPrograms Scope = true
)

// Hit is a file in one of the loader's lists.
type Hit struct {
	Path   string
	Source string
	// Entry is the entry of the loader's variable that led to it, as the user wrote it.
	Entry string
	// Conditional means that Entry depends on the working directory, or on where the program is.
	Conditional bool
}

// Dirs returns the directories in the loader's variable that mean the same everywhere.
func Dirs(d *disk.Disk) []string {
	var dirs []string
	for _, hit := range variableDirs(d, Fixed) {
		dirs = append(dirs, hit.Path)
	}
	return dirs
}

// variableDirs follows ld.so(8): both ":" and ";" separate, and an empty entry is the working directory.
func variableDirs(d *disk.Disk, scope Scope) []Hit {
	variable := host.LoaderVariable(d.Machine)
	value := d.Machine.Getenv(variable)
	if !d.Windows {
		value = strings.ReplaceAll(value, ";", ":")
	}
	entries := host.Lists(d.Machine).Split(value)
	var dirs []Hit
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		dir, conditional := entry, !d.IsAbs(entry)
		if conditional {
			if scope == Fixed || d.Windows {
				continue
			}
			workingDir, err := d.Machine.Getwd()
			if err != nil || !d.IsAbs(workingDir) {
				continue
			}
			dir = workingDir + "/" + strings.TrimPrefix(strings.TrimPrefix(entry, "$ORIGIN"), "${ORIGIN}")
		}
		dirs = append(dirs, Hit{d.Tidy(expandTokens(d, dir)), variable, entry, conditional})
	}
	return dirs
}

func expandTokens(d *disk.Disk, dir string) string {
	if d.Windows || !strings.Contains(dir, "$") {
		return dir
	}
	lib := "lib64"
	if d.IsDir(MultiarchDir(d)) {
		lib = strings.TrimPrefix(MultiarchDir(d), "/usr/")
	}
	platform, _, _ := strings.Cut(d.Base(MultiarchDir(d)), "-")
	return strings.NewReplacer("${LIB}", lib, "$LIB", lib, "${PLATFORM}", platform, "$PLATFORM", platform).Replace(dir)
}

// MultiarchDir is the directory of a Debian system's libraries.
func MultiarchDir(d *disk.Disk) string {
	switch d.Machine.Arch() {
	case "amd64":
		return "/usr/lib/x86_64-linux-gnu"
	case "arm64":
		return "/usr/lib/aarch64-linux-gnu"
	}
	return "/usr/lib/powerpc64le-linux-gnu"
}

// DefaultDirs are where the loader looks after its cache.
func DefaultDirs(d *disk.Disk) []string {
	if d.Windows {
		return nil
	}
	return []string{MultiarchDir(d), "/usr/lib64", "/usr/lib"}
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

// listed yields the paths that the loader's variable and cache give for a name, in the loader's order. They may not exist.
func listed(d *disk.Disk, name string, scope Scope, yield func(Hit) bool) bool {
	for _, hit := range variableDirs(d, scope) {
		if hit.Path = d.Join(hit.Path, name); !yield(hit) {
			return false
		}
	}
	entries, _ := Cached(d, name)
	for _, entry := range entries {
		if entry.Name == name && !yield(Hit{Path: entry.Path, Source: SourceCache}) {
			return false
		}
	}
	return true
}

// Takes returns the file that a program without an rpath gets for a name. The Path is empty if there is none.
// Like the loader, it skips a file for another processor, but not a stub or a damaged file.
func Takes(d *disk.Disk, name string, scope Scope) Hit {
	var taken Hit
	try := func(hit Hit) bool {
		// The cache lists only this processor's files.
		if d.Exists(hit.Path) && (hit.Source == SourceCache || !errors.Is(d.CheckLoadable(hit.Path), binfile.ErrForeign)) {
			taken = hit
		}
		return taken.Path == ""
	}
	if listed(d, name, scope, try) {
		for _, dir := range DefaultDirs(d) {
			if !try(Hit{Path: d.Join(dir, name), Source: SourceLoader}) {
				break
			}
		}
	}
	return taken
}
