// Package search holds the order in which a dynamic loader tries files for a library's name.
//
// It is the part of package ldso that needs no machine: the caller fills in the lists of directories. That lets three
// callers share it. ldso.Takes reads the lists from a machine's variables, ldso.Loader adds those in a file's headers,
// and package dl asks the loader of this process for them.
package search

import (
	"errors"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"syscall"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// Source is the rule by which the loader finds a file. The values appear in the JSON of inspect.
type Source string

// The sources on Linux.
const (
	ByPath      Source = "path" // The name has a slash, so there is no search.
	Preload     Source = "LD_PRELOAD"
	PreloadFile Source = "ld.so.preload"
	RPath       Source = "RPATH"
	LibraryPath Source = "LD_LIBRARY_PATH"
	RunPath     Source = "RUNPATH"
	Cache       Source = "ld.so.cache"
	System      Source = "system" // On Windows too.
)

// The sources on Windows.
const (
	Beside     Source = "beside" // In the directory of the program.
	WorkingDir Source = "working-directory"
	Path       Source = "PATH"
)

// Dir is a directory in one of the loader's lists.
type Dir struct {
	Path  string
	Entry string // As it is written in the list, such as "$ORIGIN/../lib". It may be left empty.
}

// Dirs makes a list from paths that need no expansion.
func Dirs(paths ...string) []Dir {
	dirs := make([]Dir, len(paths))
	for i, path := range paths {
		dirs[i] = Dir{Path: path, Entry: path}
	}
	return dirs
}

// Candidate is a path that the loader tries. There may be no file at it.
type Candidate struct {
	Path   string
	Source Source
	Entry  string // The Dir.Entry that led to it.
	Tuned  bool   // It is in one of Glibc.TunedDirs, so the loader tries it only on some processors.
}

// Glibc holds the lists of glibc's loader, for one file that asks for libraries. Any may be empty.
type Glibc struct {
	RPath       []Dir
	LibraryPath []Dir
	RunPath     []Dir
	Cached      func(name string) []string // The files that ld.so.cache has for a name.
	System      []Dir
	// NoSystem is set for a file that was linked with -z nodefaultlib. The loader then ignores
	// the System directories, and the cache's entries in them.
	NoSystem bool
	// TunedDirs returns the directories below dir that hold builds for particular processors.
	TunedDirs func(dir string) []string
}

// Candidates yields the paths that glibc tries for a name without a slash, in the order that ld.so(8) gives.
func (g Glibc) Candidates(name string) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		for _, list := range []struct {
			source Source
			dirs   []Dir
		}{{RPath, g.RPath}, {LibraryPath, g.LibraryPath}, {RunPath, g.RunPath}} {
			if !g.inDirs(list.dirs, list.source, name, yield) {
				return
			}
		}
		if g.inCache(name, yield) && !g.NoSystem {
			g.inDirs(g.System, System, name, yield)
		}
	}
}

// inDirs yields the candidates in one list of directories. Like inCache, it returns false if yield has asked to stop.
func (g Glibc) inDirs(dirs []Dir, source Source, name string, yield func(Candidate) bool) bool {
	for _, dir := range dirs {
		path := strings.TrimRight(dir.Path, "/")
		if g.TunedDirs != nil {
			for _, tuned := range g.TunedDirs(path) {
				if !yield(Candidate{Path: tuned + "/" + name, Source: source, Entry: dir.Entry, Tuned: true}) {
					return false
				}
			}
		}
		if !yield(Candidate{Path: path + "/" + name, Source: source, Entry: dir.Entry}) {
			return false
		}
	}
	return true
}

func (g Glibc) inCache(name string, yield func(Candidate) bool) bool {
	if g.Cached == nil {
		return true
	}
	for _, path := range g.Cached(name) {
		inSystemDir := slices.ContainsFunc(g.System, func(dir Dir) bool { return strings.HasPrefix(path, dir.Path+"/") })
		if g.NoSystem && inSystemDir {
			continue
		}
		if !yield(Candidate{Path: path, Source: Cache}) {
			return false
		}
	}
	return true
}

// Windows holds the lists of the loader of Windows. Any may be empty.
type Windows struct {
	Beside     []Dir
	System     []Dir
	WorkingDir []Dir
	Path       []Dir
}

// Candidates yields the paths that Windows tries for a DLL's name, in the standard order for desktop applications:
// https://learn.microsoft.com/windows/win32/dlls/dynamic-link-library-search-order
func (w Windows) Candidates(name string) iter.Seq[Candidate] {
	return func(yield func(Candidate) bool) {
		for _, list := range []struct {
			source Source
			dirs   []Dir
		}{{Beside, w.Beside}, {System, w.System}, {WorkingDir, w.WorkingDir}, {Path, w.Path}} {
			for _, dir := range list.dirs {
				path := strings.TrimRight(dir.Path, `\/`) + `\` + name
				if !yield(Candidate{Path: path, Source: list.source, Entry: dir.Entry}) {
					return
				}
			}
		}
	}
}

// PassesOver reports whether the loader goes on to the next candidate after a file with this fault. It does so if it
// cannot open the file, or if the file is for another processor. At a damaged file it stops, and the program fails.
func PassesOver(fault error) bool {
	passed := []error{fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ENAMETOOLONG, syscall.ELOOP, binfile.ErrForeign}
	return slices.ContainsFunc(passed, func(err error) bool { return errors.Is(fault, err) })
}
