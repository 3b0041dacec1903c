package trace

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// SearchPath holds the directories that a process's loader listed before it first turned to ld.so.cache. They show the
// LD_LIBRARY_PATH that the process really had, which a launcher script may have changed.
//
// The loader lists each directory after its subdirectories for particular processors, such as glibc-hwcaps/x86-64-v3,
// whether those exist or not. It writes the working directory as "".
type SearchPath struct {
	LibraryPath []string // The directories that it listed as LD_LIBRARY_PATH's.
	// Others are the directories of an RPATH, a RUNPATH or the system. The loader gives each directory one label,
	// so an entry of LD_LIBRARY_PATH that is also in one of these lists is only here.
	Others []string
	// Complete is false if the loader never came to its cache, or if a line was too long to keep.
	// LibraryPath may then lack entries.
	Complete bool
}

// maxSearchPathBytes limits the text of one process's SearchPath.
const maxSearchPathBytes = 256 << 10

// searchPathReader collects the SearchPath of one process.
type searchPathReader struct {
	SearchPath
	bytes   int
	stopped bool // The path is complete, or a part of it was lost.
}

// add reads a line such as "search path=/a:/b\t\t(LD_LIBRARY_PATH)".
func (s *searchPathReader) add(text string) {
	if s.stopped {
		return
	}
	list, _, _ := strings.Cut(strings.TrimPrefix(text, "search path="), "\t\t(")
	s.bytes += len(list) + 1
	if s.bytes > maxSearchPathBytes {
		s.stopped = true
		return
	}
	dirs := strings.Split(strings.Clone(list), ":")
	if sourceOf(text) != search.LibraryPath {
		s.Others = append(s.Others, dirs...)
		return
	}
	for _, dir := range dirs {
		if !slices.Contains(s.LibraryPath, dir) { // The loader repeats the list for each library.
			s.LibraryPath = append(s.LibraryPath, dir)
		}
	}
}

// reachCache is called when the loader turns to its cache. By then it has listed all of LD_LIBRARY_PATH.
func (s *searchPathReader) reachCache() {
	if !s.stopped {
		s.Complete, s.stopped = true, true
	}
}
