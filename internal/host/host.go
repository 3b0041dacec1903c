// Package host defines the operations by which the search reads a machine, and implements them for the real one.
//
// The operations that list a directory or read a file take a filter. A snapshot records only the entries and lines
// that pass it, and so holds nothing that the search does not need.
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
	MaxDirEntries = 1 << 20   // A Nix store can have several hundred thousand entries.
	MaxLinkDepth  = 40        // The most links that are followed in one path. Linux has the same limit.
)

// Machine is a computer, real or recorded. It is safe to use from many goroutines.
type Machine interface {
	OS() string   // As GOOS.
	Arch() string // As GOARCH.
	Live() bool   // True for the machine that this process runs on, and false for a recorded one.

	// RootOnly reports whether a search must look only at Query.Root, even with FindAll. It is true only while a
	// snapshot is taken. That runs the commands once for each installation, and would take quadratic time if each run
	// searched the whole machine.
	RootOnly() bool
	// WrapperReader returns nil, except while a snapshot is taken. It is a method of Machine so that a type that embeds
	// a Machine, as WithEnviron's does, cannot hide the reader.
	WrapperReader() WrapperReader

	// Executable returns the file of the running program, with every link resolved, or "" if it is not known.
	Executable() string
	Getenv(name string) string
	Environ() []string
	Getwd() (string, error)
	// Home returns the user's home directory. Call it only to expand a "~" that the user typed: if HOME is unset, it
	// may start a process such as getent. For any other purpose use disk.Disk.Home, which reads only variables.
	Home() (string, error)

	Files

	// LoaderCache returns the entries of ld.so.cache whose names start with prefix.
	LoaderCache(prefix string) ([]ldcache.Entry, error)
	// Loaded returns the files of the libraries in this process whose base names pass keep.
	Loaded(keep func(name string) bool) []string
	// Probe returns the file that the system's loader would open for a name such as "libcudart.so.12", or "".
	Probe(name string) string
	// Registry returns the directories of the toolkits in the Windows registry.
	Registry() []string
}

// WrapperReader is the snapshot recorder's way to read a script that runs nvcc. The script's lines may contain secrets,
// so the recorder reads it itself, and records only the compilers that ReadWrapper returns.
type WrapperReader interface {
	ReadWrapper(script string) (compilers []string)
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
	// Mention returns the first string in a library's read-only data that starts with one of the prefixes, or "".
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

// Provider holds a Machine for the public API, where it is called toolkit.Host. Its one method is unexported, so
// users can pass a Provider on, but can neither implement one nor reach the Machine. Adding a method to Machine
// therefore breaks no program.
type Provider interface{ machine() Machine }

// Seal is the implementation of Provider. A public type such as fakefs.Machine becomes a Provider by embedding it.
type Seal struct{ sealed Machine }

// NewSeal returns a Provider that holds m.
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

// unsealOrNil returns a provider's machine, or nil if the provider is a nil *fakefs.Machine or a user's struct that
// embeds one. Calling the method then panics, and recovering is simpler than searching the struct for nil pointers.
func unsealOrNil(p Provider) Machine {
	defer func() { _ = recover() }()
	return p.machine()
}
