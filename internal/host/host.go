// Package host defines what discovery may ask of a machine, and implements it for the real one.
//
// Each question names just what it needs (a filter on a directory's entries, on a file's lines),
// so that a recording of the answers holds nothing else.
package host

import (
	"fmt"
	"io/fs"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// Limits on what is read, well above real use.
const (
	MaxTextSize   = 256 << 10 // Of a text file, only this many bytes from the start are read.
	MaxDirEntries = 1 << 20   // A Nix store can hold some hundred thousand.
	MaxLinkDepth  = 40        // Linux's own limit.
)

// Machine is a computer, real or recorded. It is safe to use from many goroutines.
type Machine interface {
	OS() string   // As GOOS.
	Arch() string // As GOARCH.
	Live() bool   // True for the machine that this process runs on, and false for a recorded one.

	// RootOnly is true while a snapshot records what is read about one installation. A search then
	// looks only at its query's Root. Trying every place again for each installation would take quadratic time.
	RootOnly() bool

	// Executable returns the file of the running program, with every link resolved, or "" if it is not known.
	Executable() string
	Getenv(name string) string
	Environ() []string
	Getwd() (string, error)
	// Home returns what a "~" that a user typed stands for. With HOME unset, finding out may start a
	// process such as getent. A search must not, so use disk.Disk.Home for every other purpose.
	Home() (string, error)

	Files

	// LoaderCache returns the entries of ld.so.cache whose names start with prefix.
	LoaderCache(prefix string) ([]ldcache.Entry, error)
	// Loaded returns the files of the libraries in this process whose base names pass keep.
	Loaded(keep func(name string) bool) []string
	// Probe returns the file that the system's loader gives for a bare name, or "".
	Probe(name string) string
	// Registry returns the directories of the toolkits in the Windows registry.
	Registry() []string
}

// Files is a machine's file system. All but Readlink follow links.
type Files interface {
	Stat(path string) (fs.FileInfo, error)
	Readlink(path string) (string, error)
	// Resolve returns the absolute path with every link resolved.
	Resolve(path string) (string, error)
	// List returns the sorted names in a directory that pass keep.
	List(dir string, keep func(name string) bool) ([]string, error)
	// Lines returns the first lines of a regular file that pass keep, at most limit of them.
	Lines(path string, limit int, keep func(line string) bool) ([]Line, error)
	// Binary reads the headers of a regular file.
	Binary(path string) (binfile.Info, error)
	// Mention searches a library's constants, as binfile.Mention does.
	Mention(path string, prefixes []string) (string, error)
}

// Line is a line of a file, without white space at either end.
type Line struct {
	Number int
	Text   string
}

// Paths returns the syntax of a machine's file names.
func Paths(m Machine) ospath.Syntax { return ospath.Syntax{Windows: m.OS() == "windows"} }

// Lists returns the syntax of a machine's PATH-like lists.
func Lists(m Machine) pathsearch.Syntax {
	if m.OS() == "windows" {
		return pathsearch.Windows
	}
	return pathsearch.Unix
}

// Exists reports whether a path leads to something.
func Exists(m Machine, path string) bool {
	_, err := m.Stat(path)
	return err == nil
}

// RealPath resolves the links in a path. One that leads nowhere stays as it is.
func RealPath(m Machine, path string) string {
	if resolved, err := m.Resolve(path); err == nil {
		return resolved
	}
	return path
}

// SamePath reports whether two paths are equal once their links are resolved.
func SamePath(m Machine, a, b string) bool { return Paths(m).Equal(RealPath(m, a), RealPath(m, b)) }

// LoaderVariable names the list of directories that users give the loader.
func LoaderVariable(m Machine) string {
	if m.OS() == "windows" {
		return "PATH"
	}
	return "LD_LIBRARY_PATH"
}

// WithEnviron returns m with another environment.
func WithEnviron(m Machine, environ []string) Machine { return withEnviron{m, environ} }

type withEnviron struct {
	Machine
	environ []string
}

func (w withEnviron) Environ() []string { return w.environ }

func (w withEnviron) Getenv(name string) string {
	value, _ := Lists(w).LookupEnv(w.environ, name)
	return value
}

// Provider is a Machine as other modules see it: they can pass one on, but neither
// implement nor call it, so Machine is free to grow.
type Provider interface{ machine() Machine }

// Seal makes the struct that embeds it a Provider.
type Seal struct{ sealed Machine }

// NewSeal hides m.
func NewSeal(m Machine) Seal { return Seal{m} }

func (s Seal) machine() Machine { return s.sealed }

// Unseal returns the machine of a provider that is known to hold one.
func Unseal(p Provider) Machine { return p.machine() }

// Of returns the machine of a provider that a user gave. Nil means the real one.
func Of(p Provider) (Machine, error) {
	if p == nil {
		return Real(), nil
	}
	if machine := unsealOrNil(p); machine != nil {
		return machine, nil
	}
	return nil, fmt.Errorf("the Host is an empty %T: get one from package fakefs", p)
}

// unsealOrNil tolerates a nil pointer, which a user's own type may embed at any depth.
func unsealOrNil(p Provider) Machine {
	defer func() { _ = recover() }()
	return p.machine()
}
