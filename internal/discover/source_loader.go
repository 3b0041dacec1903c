package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

// offerLoaderLists offers each cudart that is in LD_LIBRARY_PATH (on Windows, PATH) or in ld.so.cache. It reads those
// lists instead of asking the loader, so no library is loaded and none of its code runs.
func (s *search) offerLoaderLists() {
	d, variable := s.disk, host.LoaderVariable(s.disk.Machine)
	none := true
	for _, dir := range disk.Unique(ldso.Dirs(d)) {
		if files := cudafile.Libraries(d, dir, cudalib.Runtime); len(files) > 0 {
			none = false
			if !s.offerRuntimes(variable, files) {
				return
			}
		}
	}
	if none {
		s.offerNothing(variable, "no cudart library")
	}
	if !d.Windows {
		s.offerLoaderCache()
	}
}

func (s *search) offerLoaderCache() {
	entries, err := ldso.Cached(s.disk, "libcudart.so")
	if err != nil {
		s.offerNothing(ldso.SourceCache, "cannot be read")
	} else if len(entries) == 0 {
		s.offerNothing(ldso.SourceCache, "no libcudart")
	}
	// The bare libcudart.so goes first: it belongs to the toolkit that the system has made its default.
	isBare := func(entry ldcache.Entry) bool { return strings.HasSuffix(entry.Name, ".so") }
	isNumbered := func(entry ldcache.Entry) bool { return !isBare(entry) }
	entries = slices.Concat(filter(entries, isBare), filter(entries, isNumbered))
	offered := map[string]bool{}
	for _, entry := range entries {
		s.runtimeNames[entry.Name] = true
		if dir := s.disk.Dir(entry.Path); !offered[dir] {
			offered[dir] = s.disk.CheckLibrary(entry.Path) == nil
			if !s.offerRuntimes(ldso.SourceCache, []string{entry.Path}) {
				return
			}
		}
	}
}

// offerRuntimes offers the installation of the first usable file among some files of cudart in one directory.
func (s *search) offerRuntimes(source string, files []string) bool {
	d := s.disk
	for _, file := range files {
		s.runtimeNames[d.Fold(d.Base(file))] = true
	}
	var fault error
	for _, file := range files {
		err := d.CheckLibrary(file)
		if err == nil {
			// The file may be a link. Then both its own directory and that of its target can be installations.
			found := s.catalog.identify(d.Dir(file))
			behindLink := s.catalog.identify(d.Dir(d.Real(file)))
			found.installations = disk.Unique(slices.Concat(found.installations, behindLink.installations))
			return s.offer(source, file, found)
		}
		fault = cmp.Or(fault, err)
	}
	return s.offer(source, files[0], finding{problem: problemOf(fault)})
}

// offerLoaderAnswers asks the system's loader for cudart. That finds a copy in a place that only the loader knows,
// such as this program's RUNPATH. It does not ask for a name that offerLoaderLists has seen: the loader would only
// open that same file, which may be damaged.
func (s *search) offerLoaderAnswers() {
	none := true
	for _, name := range cudalib.RuntimeNames(s.disk.Windows) {
		if s.runtimeNames[name] {
			continue
		}
		if file := s.disk.Machine.Probe(name); file != "" {
			none = false
			if !s.offerRuntimes(ldso.SourceLoader, []string{file}) {
				return
			}
		}
	}
	if none {
		s.offerNothing(ldso.SourceLoader, "no other cudart library")
	}
}

func (s *search) offerDriverDirectory() {
	name := cudalib.DriverName(s.disk.Windows)
	for file := range ldso.LoaderDriverFiles(s.disk, name, ldso.Fixed) {
		if dir := s.disk.Dir(file.Path); file.Fault == nil {
			s.offer("driver", dir, s.catalog.identify(dir))
			return
		}
	}
	s.offerNothing("driver", "the loader finds no "+name)
}
