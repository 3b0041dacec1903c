package jitcache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Limits on the headers of one compilation. All of CUDA's have about 2,000 files and 40 MB.
const (
	maxHeaderSize  = 64 << 20
	maxHeaderBytes = 256 << 20
	maxLookups     = 200_000
)

// isInCCCL matches the path of a header of libcu++, CUB or Thrust.
var isInCCCL = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/(cuda/(std/|__\w+/|\w+$)|cub/|thrust/)`)
})

// headerSet collects the files that a compilation can read. If several include directories have a header of the same name,
// it collects all of them. So it need not know the compiler's search order, or what #include_next would choose.
type headerSet struct {
	dirs    []string
	tried   map[string]bool
	pending []lookup
	files   []string
	digests []string // The digest of each file's content, in the order of files.
	times   []byte   // The modification time of each file, as a varint.
	size    int
}

// lookup is a path at which there may be a header.
type lookup struct {
	file string
	// includers holds the directories of the chain of files that included this one. On Windows, a compiler
	// searches those too for this file's own #include "..." lines.
	includers []string
	header    *header
	err       error
}

func newHeaderSet(dirs []string) *headerSet { return &headerSet{dirs: dirs, tried: map[string]bool{}} }

func (s *headerSet) add(file string, includers []string) {
	if !s.tried[file] {
		s.tried[file] = true
		s.pending = append(s.pending, lookup{file: file, includers: includers})
	}
}

// complete reads the pending files, then those that they include, and so on. CUB takes 2,000 lookups,
// so each round is done in parallel.
func (s *headerSet) complete() error {
	for len(s.pending) > 0 {
		round := s.pending
		s.pending = nil
		var group sync.WaitGroup
		lookupsPerWorker := max(8, len(round)/runtime.GOMAXPROCS(0)+1)
		for part := range slices.Chunk(round, lookupsPerWorker) {
			group.Go(func() {
				for i := range part {
					part[i].header, part[i].err = readHeader(part[i].file)
				}
			})
		}
		group.Wait()
		for _, l := range round {
			if err := s.record(l); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *headerSet) record(l lookup) error {
	switch {
	case errors.Is(l.err, fs.ErrNotExist) || errors.Is(l.err, syscall.ENOTDIR):
		if filepath.Ext(l.file) == "" { // For a missing <array>, NVRTC also tries array.stdh, as strace shows.
			s.add(l.file+".stdh", l.includers)
		}
		return nil
	case l.err != nil:
		return fmt.Errorf("%s: %w", l.file, l.err)
	case s.size > maxHeaderBytes || len(s.tried) > maxLookups:
		return errors.New("there are too many headers")
	}
	s.files = append(s.files, l.file)
	s.digests = append(s.digests, string(l.header.digest[:]))
	s.size += l.header.size
	s.times = binary.AppendVarint(s.times, l.header.modified)
	return s.follow(l.file, l.includers, l.header.references)
}

// join returns the path of name in dir. Unlike filepath.Join it keeps "..", because "link/../name" is not the same
// file as "name" if link is a symbolic link.
func join(dir, name string) string {
	if dir == "" || filepath.IsAbs(name) || name != "" && os.IsPathSeparator(name[0]) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

func (s *headerSet) follow(file string, includers []string, found *references) error {
	if found.err != nil {
		return fmt.Errorf("%s: %w", file, found.err)
	}
	if (found.needsCCCL || len(found.macros) > 0) && !isInCCCL().MatchString(filepath.ToSlash(file)) {
		return fmt.Errorf("%s: cannot tell which files its macros name", file)
	}
	dir, _ := filepath.Split(file)
	if strings.Contains(dir, "./") { // Files that include each other through ".." would get ever longer paths.
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
	}
	nearby := []string{dir}
	if runtime.GOOS == "windows" { // Microsoft's rule is to search the directory of every file that is open.
		nearby = slices.Compact(append(nearby, includers...))
	}
	forQuoted := slices.Concat(nearby, s.dirs)
	for _, header := range found.names {
		dirs := s.dirs
		if header.quoted || filepath.IsAbs(header.name) {
			dirs = forQuoted
		}
		for _, dir := range dirs {
			s.add(join(dir, header.name), nearby)
		}
	}
	for _, macro := range found.macros {
		if err := s.addComputed(file, macro, found.backEndPaths[macro]); err != nil {
			return err
		}
	}
	return nil
}

// addComputed adds the files that "#include MACRO" may read. Among CUDA's headers, only Thrust's have such lines.
//
// There the macro expands to a header of one of Thrust's back ends (cuda, cpp, omp and so on), such as
// thrust/system/cuda/detail/fill.h. We do not know which back end is selected, so we add that header of each of them.
// backEndPath is "detail/fill.h" in this example. It is empty if the macro is defined in another file: we then add all
// headers of each back end.
func (s *headerSet) addComputed(file, macro, backEndPath string) error {
	switch {
	case macro == "THRUST_MR_STD_MR_HEADER":
		// This macro expands to <memory_resource>. That header is added already, because the same file tests for it with __has_include.
		return nil
	case !strings.HasPrefix(macro, "__THRUST_"):
		return fmt.Errorf("%s: cannot tell what #include %s reads", file, macro)
	}
	patterns := []string{"*/" + backEndPath}
	if backEndPath == "" {
		patterns = []string{"*/*.h", "*/detail/*.h"}
	}
	for _, dir := range s.dirs {
		for _, pattern := range patterns {
			root := join(dir, "thrust/system")
			if s.tried[root+"\x00"+pattern] {
				continue
			}
			s.tried[root+"\x00"+pattern] = true
			names, _ := fs.Glob(os.DirFS(root), pattern) // Only a malformed pattern gives an error.
			for _, name := range names {
				s.add(join(root, name), nil)
			}
		}
	}
	return nil
}
