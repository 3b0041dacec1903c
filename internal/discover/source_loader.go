package discover

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
)

// SourceCache is the source of what the loader's cache led to.
const SourceCache = "ld.so.cache"

const sourceLoader = "loader"

func (d *disk) loaderDirs() []string {
	if d.Windows {
		return d.pathDirs()
	}
	isSeparator := func(r rune) bool { return r == ':' || r == ';' }
	return d.absoluteEntries(strings.FieldsFunc(d.machine.Getenv("LD_LIBRARY_PATH"), isSeparator))
}

// cached returns the cache's entries for a stem, and why there are none.
func (d *disk) cached(stem string) (entries []ldcache.Entry, none string) {
	if d.Windows {
		return nil, ""
	}
	entries, err := d.machine.LoaderCache("lib" + stem + ".so")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "cannot be read"
	}
	return slices.DeleteFunc(entries, func(entry ldcache.Entry) bool { return !d.IsAbs(entry.Path) }), "no lib" + stem
}

// offerLoaderLists reads the loader's lists itself, which runs no foreign code.
func (s *search) offerLoaderLists() {
	none := true
	for _, dir := range unique(s.loaderDirs()) {
		if files := s.libraryFiles(dir, s.notable(dir), cudalib.Runtime); len(files) > 0 {
			if none = false; !s.offerRuntimes(host.LoaderVariable(s.machine), files) {
				return
			}
		}
	}
	if none {
		s.offerNothing(host.LoaderVariable(s.machine), "no cudart library")
	}
	entries, problem := s.cached(cudalib.Runtime)
	if len(entries) == 0 && problem != "" {
		s.offerNothing(SourceCache, problem)
	}
	slices.SortStableFunc(entries, func(a, b ldcache.Entry) int { return bareFirst(a.Name) - bareFirst(b.Name) })
	offered := map[string]bool{}
	for _, entry := range entries {
		s.listed[entry.Name] = true
		if dir := s.Dir(entry.Path); !offered[dir] {
			offered[dir] = s.checkLibrary(entry.Path) == nil
			if !s.offerRuntimes(SourceCache, []string{entry.Path}) {
				return
			}
		}
	}
}

func bareFirst(name string) int {
	if strings.HasSuffix(name, ".so") {
		return 0
	}
	return 1
}

// offerRuntimes offers the directory of some files of cudart, if one of them is good.
func (s *search) offerRuntimes(source string, files []string) bool {
	var fault error
	for _, file := range files {
		s.listed[s.Fold(s.Base(file))] = true
	}
	for _, file := range files {
		err := s.checkLibrary(file)
		if err == nil {
			// The file may be a link into a toolkit, from a directory that has libraries of its own.
			found := s.identify(s.Dir(file))
			found.installations = unique(slices.Concat(found.installations, s.identify(s.Dir(s.real(file))).installations))
			return s.offer(source, file, found)
		}
		fault = cmp.Or(fault, err)
	}
	return s.offer(source, files[0], finding{problem: reason(fault)})
}

// offerLoaderAnswers asks the loader for the names that its lists did not show, good or bad.
func (s *search) offerLoaderAnswers() {
	none := true
	for _, name := range cudalib.RuntimeNames(s.Windows) {
		if s.listed[name] {
			continue
		}
		if file := s.machine.Probe(name); file != "" {
			if none = false; !s.offerRuntimes(sourceLoader, []string{file}) {
				return
			}
		}
	}
	if none {
		s.offerNothing(sourceLoader, "no further cudart library")
	}
}

func (s *search) offerDriverDirectory() {
	for file := range s.loaderDrivers {
		if file.Fault == nil {
			s.offer("driver", s.Dir(file.Path), s.identify(s.Dir(file.Path)))
			return
		}
	}
	s.offerNothing("driver", "the loader knows no "+cudalib.DriverName(s.Windows))
}
