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
	"syscall"
)

// Limits on the headers of one compilation. All of CUDA's have about 2,000 files and 40 MB.
const (
	maxHeaderBytes = 256 << 20
	maxLookups     = 200_000
)

// headerSet collects the files that a compilation can read. It takes a name from every directory that has it,
// so neither the compiler's search order nor #include_next matters.
type headerSet struct {
	dirs      []string
	includers []string // The directories of the files that led to the present one.
	tried     map[string]bool
	contents  []string // Each file's path and digest.
	times     []byte
	size      int
}

func newHeaderSet(dirs []string) *headerSet { return &headerSet{dirs: dirs, tried: map[string]bool{}} }

// join does not clean the path: "link/../name" need not be "name".
func join(dir, name string) string {
	if dir == "" || filepath.IsAbs(name) || name != "" && os.IsPathSeparator(name[0]) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

func (s *headerSet) follow(file string, found references) error {
	if found.err != nil {
		return fmt.Errorf("%s: %w", file, found.err)
	}
	dir, _ := filepath.Split(file)
	if strings.Contains(dir, "./") { // Files that include each other through ".." would get ever longer paths.
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
	}
	s.includers = append(s.includers, dir)
	defer func() { s.includers = s.includers[:len(s.includers)-1] }()
	nearby := []string{dir}
	if runtime.GOOS == "windows" { // Microsoft's rule is to search the directory of every file that is open.
		nearby = s.includers
	}
	forQuoted := slices.Concat(nearby, s.dirs)
	for _, header := range found.names {
		dirs := s.dirs
		if header.quoted || filepath.IsAbs(header.name) {
			dirs = forQuoted
		}
		for _, dir := range dirs {
			if err := s.add(join(dir, header.name)); err != nil {
				return err
			}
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
				if err := s.add(join(root, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (s *headerSet) add(file string) error {
	if s.tried[file] {
		return nil
	}
	if s.tried[file] = true; len(s.tried) > maxLookups {
		return errors.New("there are too many headers")
	}
	var h *header
	err := withFile(file, int64(maxHeaderBytes-s.size), func(info fs.FileInfo, read func() ([]byte, error)) (err error) {
		s.times = binary.AppendVarint(s.times, info.ModTime().UnixNano())
		h, err = readHeader(info, read)
		return err
	})
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	s.contents, s.size = append(s.contents, file, string(h.digest[:])), s.size+h.size
	return s.follow(file, h.references)
}
