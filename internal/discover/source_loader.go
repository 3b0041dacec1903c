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

// offerLoaderLists reads the loader's lists itself, which runs no foreign code.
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
	isNumbered := func(entry ldcache.Entry) bool { return !strings.HasSuffix(entry.Name, ".so") }
	slices.SortStableFunc(entries, func(a, b ldcache.Entry) int { return falseFirst(isNumbered(a), isNumbered(b)) })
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

// offerRuntimes offers the directory of some files of cudart, if one of them is good.
func (s *search) offerRuntimes(source string, files []string) bool {
	d := s.disk
	for _, file := range files {
		s.runtimeNames[d.Fold(d.Base(file))] = true
	}
	var fault error
	for _, file := range files {
		err := d.CheckLibrary(file)
		if err == nil {
			// The file may be a link into a toolkit, from a directory that has libraries of its own.
			found := s.catalog.identify(d.Dir(file))
			behindLink := s.catalog.identify(d.Dir(d.Real(file)))
			found.installations = disk.Unique(slices.Concat(found.installations, behindLink.installations))
			return s.offer(source, file, found)
		}
		fault = cmp.Or(fault, err)
	}
	return s.offer(source, files[0], finding{problem: problemOf(fault)})
}

// offerLoaderAnswers asks the loader itself for cudart, which finds a copy in a place such as this program's RUNPATH.
// It skips each name that the loader's lists had, even as a damaged file, because the loader would open that file.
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
