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

// headerSet collects the files that a compilation can read. It takes a name from every directory that has it,
// so neither the compiler's search order nor #include_next matters.
type headerSet struct {
	dirs    []string
	tried   map[string]bool
	pending []lookup
	files   []string
	digests []string // Of each file's content.
	times   []byte   // When each was modified.
	size    int
}

// lookup is a path at which there may be a header.
type lookup struct {
	file      string
	includers []string // The directories of the files that included it, directly or not. A compiler on Windows searches them.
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
		for part := range slices.Chunk(round, max(8, len(round)/runtime.GOMAXPROCS(0)+1)) {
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

// join does not clean the path: "link/../name" need not be "name".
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

// addComputed handles "#include MACRO" in Thrust, which has the only ones in CUDA's own headers. Such a macro names a header
// of the back end that other macros select, like thrust/system/cuda/detail/fill.h. We add that header of every back end.
// backEndPath is "detail/fill.h" in this example, or empty if another file defines the macro.
func (s *headerSet) addComputed(file, macro, backEndPath string) error {
	switch {
	case macro == "THRUST_MR_STD_MR_HEADER": // It is <memory_resource>, which the same file also names in __has_include.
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
