package pathsearch

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strings"
)

// MaxEntries is the number of entries of one list that a [Search] tries. It ignores the rest.
const MaxEntries = 10000

// ErrNotFound is matched by the error of a search that found nothing.
var ErrNotFound = errors.New("not found")

// Search looks for a file in the directories that variables list. The zero value
// looks for any file on this process's PATH.
//
// Empty and relative entries are skipped, because their meaning depends on the working
// directory, which may hold untrusted files.
type Search struct {
	Syntax Syntax

	// Variables are searched in order. The default is PATH.
	Variables []string

	// Subdirs are tried in order under each entry, with "." for the entry itself.
	// The default is only the entry itself.
	Subdirs []string

	// Program accepts only an executable regular file. In Windows syntax that is one
	// whose name ends in .exe, .com, .bat or .cmd; ".exe" is added to any other name.
	// Otherwise anything but a directory is accepted.
	Program bool

	// Getenv and Stat replace os.Getenv and os.Stat, if they are not nil.
	Getenv func(name string) string
	Stat   func(path string) (fs.FileInfo, error)
}

// Match is a file that a [Search] found.
type Match struct {
	File     string // Absolute.
	Variable string // The variable whose list led to it.
}

// First returns the first match, or an error that matches [ErrNotFound].
func (s Search) First(name string) (Match, error) {
	for match := range s.All(name) {
		return match, nil
	}
	return Match{}, fmt.Errorf("%q %w in the directories of %s", name, ErrNotFound, strings.Join(s.withDefaults().Variables, ", "))
}

// All yields each match once, in order, and stops searching when the caller stops.
func (s Search) All(name string) iter.Seq[Match] {
	s = s.withDefaults()
	paths := s.Syntax.paths()
	if s.Program && paths.Windows && !hasProgramSuffix(name) {
		name += ".exe"
	}
	return func(yield func(Match) bool) {
		tried := map[string]bool{}
		for _, variable := range s.Variables {
			entries := s.Syntax.Split(s.Getenv(variable))
			for _, entry := range entries[:min(len(entries), MaxEntries)] {
				if !paths.IsAbs(entry) {
					continue
				}
				for _, subdir := range s.Subdirs {
					file := s.join(entry, paths.Join(subdir, name))
					if tried[paths.Fold(file)] {
						continue
					}
					tried[paths.Fold(file)] = true
					if s.accepts(file) && !yield(Match{File: file, Variable: variable}) {
						return
					}
				}
			}
		}
	}
}

// join keeps a ".." in a Unix entry, because it may follow a symbolic link.
func (s Search) join(entry, name string) string {
	if paths := s.Syntax.paths(); paths.Windows || !strings.Contains(entry, "/..") {
		return paths.Join(entry, name)
	}
	return strings.TrimSuffix(entry, "/") + "/" + name
}

func (s Search) withDefaults() Search {
	if len(s.Variables) == 0 {
		s.Variables = []string{"PATH"}
	}
	if len(s.Subdirs) == 0 {
		s.Subdirs = []string{"."}
	}
	if s.Getenv == nil {
		s.Getenv = os.Getenv
	}
	if s.Stat == nil {
		s.Stat = os.Stat
	}
	return s
}

func (s Search) accepts(file string) bool {
	info, err := s.Stat(file)
	if err != nil || info == nil || info.IsDir() {
		return false
	}
	return !s.Program || info.Mode().IsRegular() && (s.Syntax.paths().Windows || info.Mode()&0o111 != 0)
}

func hasProgramSuffix(name string) bool {
	switch strings.ToLower(name[max(0, len(name)-4):]) {
	case ".exe", ".com", ".bat", ".cmd":
		return true
	}
	return false
}
