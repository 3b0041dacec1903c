package jitcache

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// headerSet collects the files that a compilation can read. It takes a name from every directory that has it,
// so neither the compiler's search order nor #include_next matters.
type headerSet struct {
	dirs     []string
	tried    map[string]bool
	pending  []lookup
	contents []string // Each file's path and digest.
	times    []byte
	size     int
}

// lookup is a path at which there may be a header.
type lookup struct {
	file      string
	includers []string // The directories of the files that led to it. Only Windows searches those.
	header    *header
	err       error
}

func newHeaderSet(dirs []string) *headerSet { return &headerSet{dirs: dirs, tried: map[string]bool{}} }

func (s *headerSet) add(file string, includers []string) {
	if !s.tried[file] {
		s.tried[file], s.pending = true, append(s.pending, lookup{file: file, includers: includers})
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
		if filepath.Ext(l.file) == "" { // NVRTC then tries this suffix, as strace shows.
			s.add(l.file+".stdh", l.includers)
		}
		return nil
	case l.err != nil:
		return fmt.Errorf("%s: %w", l.file, l.err)
	case s.size > maxHeaderBytes || len(s.tried) > maxLookups:
		return errors.New("there are too many headers")
	}
	s.contents, s.size = append(s.contents, l.file, string(l.header.digest[:])), s.size+l.header.size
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
		if err := s.addComputed(file, macro, found.inBackEnd[macro]); err != nil {
			return err
		}
	}
	return nil
}

// addComputed knows the only computed includes in CUDA's own headers, which are Thrust's. They name one header
// of the chosen back end in thrust/system, so it takes that of every back end.
func (s *headerSet) addComputed(file, macro, inBackEnd string) error {
	switch {
	case macro == "THRUST_MR_STD_MR_HEADER": // The same file names it in __has_include.
		return nil
	case !strings.Contains(file, "thrust/") || !strings.HasPrefix(macro, "__THRUST_"):
		return fmt.Errorf("%s: cannot tell what #include %s reads", file, macro)
	}
	patterns := []string{"*/" + inBackEnd}
	if inBackEnd == "" { // The macro is defined elsewhere.
		patterns = []string{"*/*.h", "*/detail/*.h"}
	}
	for _, dir := range s.dirs {
		for _, pattern := range patterns {
			root := join(dir, "thrust/system")
			if s.tried[root+"\x00"+pattern] {
				continue
			}
			s.tried[root+"\x00"+pattern] = true
			names, _ := fs.Glob(os.DirFS(root), pattern) // The pattern is valid.
			for _, name := range names {
				s.add(join(root, name), nil)
			}
		}
	}
	return nil
}
