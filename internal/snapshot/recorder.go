package snapshot

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// recorder is a host.Machine that forwards each call to another machine, and records the result.
//
// To its callers it behaves as the replay will: Live is false, and the variables are already redacted. So they read
// the same files now as they will read from the snapshot.
type recorder struct {
	host.Machine
	paths   ospath.Syntax
	environ []string

	mu       sync.Mutex
	kept     Snapshot
	entries  map[string]*entry // The key is the path after Resolve and Fold. Nil means that there is no such file.
	texts    map[*entry]*recordedText
	mentions map[*entry][]string
	memo     map[memoKey]any
}

func newRecorder(machine host.Machine) *recorder {
	r := &recorder{
		Machine:  machine,
		paths:    host.Paths(machine),
		kept:     Snapshot{os: machine.OS(), arch: machine.Arch()},
		entries:  map[string]*entry{},
		texts:    map[*entry]*recordedText{},
		mentions: map[*entry][]string{},
		memo:     map[memoKey]any{},
	}
	// The path of the running program is private, and matters only if the program has a bundle.
	if discover.HasBundle(machine) {
		r.kept.executable = machine.Executable()
	}
	for _, setting := range machine.Environ() {
		if name := variableName(setting); name != "" { // Windows keeps each drive's directory as "=C:=C:\dir".
			addNew(&r.environ, name+"="+redact(name, machine.Getenv(name), r.paths.Windows))
		}
	}
	return r
}

func addNew[T comparable](list *[]T, values ...T) {
	for _, value := range values {
		if !slices.Contains(*list, value) {
			*list = append(*list, value)
		}
	}
}

func (r *recorder) Executable() string { return r.kept.executable }

func (r *recorder) Live() bool { return false }

// Environ returns the redacted environment, and records none of it, because the caller may use only a few variables.
// neededSettings finds out later which ones those are.
func (r *recorder) Environ() []string { return slices.Clone(r.environ) }

// unreadSettings returns the variables that Getenv has not recorded.
func (r *recorder) unreadSettings() []string {
	return slices.DeleteFunc(r.Environ(), func(setting string) bool {
		_, recorded := host.Lists(r).LookupEnv(r.kept.environ, variableName(setting))
		return recorded
	})
}

func (r *recorder) Getenv(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, _ := host.Lists(r).LookupEnv(r.environ, name)
	if value != "" {
		addNew(&r.kept.environ, name+"="+value)
	}
	return value
}

func (r *recorder) Getwd() (dir string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kept.cwd, err = r.Machine.Getwd()
	return r.kept.cwd, err
}

func (r *recorder) Home() (dir string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	dir, err = r.Machine.Home()
	if r.paths.IsAbs(dir) {
		r.kept.home = dir
	}
	return dir, err
}

func (r *recorder) LoaderCache(prefix string) ([]ldcache.Entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries, err := r.Machine.LoaderCache(prefix)
	r.kept.cacheDamaged = err != nil && !errors.Is(err, fs.ErrNotExist)
	for _, entry := range entries {
		if r.paths.IsAbs(entry.Path) {
			addNew(&r.kept.cache, entry)
		}
	}
	return entries, err
}

func (r *recorder) Loaded(keep func(string) bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	files := r.Machine.Loaded(keep)
	addNew(&r.kept.loaded, files...)
	return files
}

func (r *recorder) Probe(name string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	file := r.Machine.Probe(name)
	if file != "" {
		addNew(&r.kept.probes, ldcache.Entry{Name: name, Path: file})
	}
	return file
}

func (r *recorder) Registry() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	dirs := r.Machine.Registry()
	r.kept.registry = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !r.paths.IsAbs(dir) })
	return dirs
}

func (r *recorder) Stat(path string) (fs.FileInfo, error) {
	return once(r, memoKey{method: "Stat", path: path}, func() (fs.FileInfo, error) {
		r.touch(path)
		return r.Machine.Stat(path)
	})
}

func (r *recorder) Readlink(path string) (string, error) {
	return once(r, memoKey{method: "Readlink", path: path}, func() (string, error) {
		r.touch(path)
		return r.Machine.Readlink(path)
	})
}

func (r *recorder) Resolve(path string) (string, error) {
	return once(r, memoKey{method: "Resolve", path: path}, func() (string, error) {
		r.touch(path)
		return r.Machine.Resolve(path)
	})
}

func (r *recorder) List(dir string, keep func(string) bool) ([]string, error) {
	all, err := once(r, memoKey{method: "List", path: dir}, func() ([]string, error) {
		names, err := r.Machine.List(dir, func(string) bool { return true })
		r.touchToRead(dir, err)
		return names, err
	})
	var names []string
	for _, name := range all {
		if keep(name) {
			names = append(names, name)
			_, _ = r.Stat(dir + r.paths.Separator() + name) // Only to record the entry.
		}
	}
	return names, err
}

// Mention records the text that was found as a line of the binary.
func (r *recorder) Mention(path string, prefixes []string) (string, error) {
	_, _ = r.Binary(path) // Only to record that the file is a binary.
	return once(r, memoKey{"Mention", path, strings.Join(prefixes, "\n")}, func() (string, error) {
		text, err := r.Machine.Mention(path, prefixes)
		if e := r.touchToRead(path, err); e != nil && text != "" && !slices.Contains(r.mentions[e], text) {
			r.mentions[e] = append(r.mentions[e], text)
		}
		return text, err
	})
}

func (r *recorder) Binary(path string) (binfile.Info, error) {
	return once(r, memoKey{method: "Binary", path: path}, func() (binfile.Info, error) {
		info, err := r.Machine.Binary(path)
		if e := r.touchToRead(path, err); e != nil && err == nil {
			switch info.Format {
			case binfile.ELF, binfile.PE:
				e.kind, e.binary = kindBinary, info
			case binfile.Script:
				e.kind = kindScript
			case binfile.Empty, binfile.Other:
			}
		}
		return info, err
	})
}

func (r *recorder) touchToRead(path string, err error) *entry {
	e := r.touch(path)
	if e != nil && errors.Is(err, fs.ErrPermission) {
		e.access.read = false
	}
	return e
}

// touch records each directory and link on the way to a path, and returns the entry at its end, if any.
func (r *recorder) touch(path string) *entry {
	if !r.paths.IsAbs(path) {
		return nil
	}
	at, pending := r.start(path)
	for links := 0; at != nil && len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		if at.kind != kindDir {
			return nil
		}
		next := r.look(at, r.paths.Join(at.path, name))
		if next == nil || next.kind != kindLink {
			at = next
			continue
		}
		links++
		if links > host.MaxLinkDepth {
			return nil
		}
		root, elements := r.start(next.target)
		pending = append(elements, pending...)
		if r.paths.IsAbs(next.target) {
			at = root
		}
	}
	return at
}

// start returns the root of a path's volume, and the path's elements.
func (r *recorder) start(path string) (*entry, []string) {
	volume, elements := splitPath(r.paths, path)
	return r.look(nil, volume+r.paths.Separator()), elements
}

// look records the file at a path, and returns its entry, or nil if there is no such file. parent is the entry of its
// directory, whose path must contain no link.
func (r *recorder) look(parent *entry, path string) *entry {
	if e, ok := r.entries[r.paths.Fold(path)]; ok {
		return e
	}
	r.entries[r.paths.Fold(path)] = nil
	e := &entry{path: path}
	resolved, unresolved := r.Machine.Resolve(path)
	target, notLink := r.Machine.Readlink(path)
	info, err := r.Machine.Stat(path)
	switch {
	case unresolved == nil && r.paths.Equal(resolved, path):
		if err != nil {
			return nil
		}
		e.path = resolved // With the letter case that it has on disk.
		e.kind = kindOf(info)
		e.access = access{read: true, execute: info.IsDir() || info.Mode()&0o111 != 0}
		if info.IsDir() && info.Mode()&0o002 != 0 && !r.paths.Windows { // Windows reports every directory as writable.
			e.access.worldWritable, e.access.sticky = true, info.Mode()&fs.ModeSticky != 0
		}
	case notLink == nil:
		e.kind, e.target = kindLink, target
	case unresolved == nil:
		// The path has another name without being a link, as PROGRA~1 does on Windows. A link behaves the same.
		e.kind, e.target = kindLink, resolved
	default:
		if parent != nil && errors.Is(err, fs.ErrPermission) {
			parent.access.execute = false
		}
		return nil
	}
	r.entries[r.paths.Fold(path)] = e
	return e
}

func kindOf(info fs.FileInfo) kind {
	switch {
	case info.IsDir():
		return kindDir
	case !info.Mode().IsRegular():
		return kindSpecial
	case info.Size() == 0:
		return kindEmpty
	}
	return kindFile
}

// snapshot returns what was recorded, without the directories that their contents imply.
func (r *recorder) snapshot() *Snapshot {
	s := r.kept
	maps.DeleteFunc(r.entries, func(_ string, e *entry) bool { return e == nil })
	implied := map[string]bool{r.paths.Separator(): true}
	for _, e := range r.entries {
		implied[r.paths.Fold(r.paths.Dir(e.path))] = true
	}
	for _, key := range slices.Sorted(maps.Keys(r.entries)) {
		e := r.entries[key]
		if text := r.texts[e]; text != nil && e.kind != kindBinary {
			e.lines = text.content()
		} else {
			e.lines = slices.Clone(r.mentions[e])
		}
		if !implied[key] || e.access != kindDir.defaultAccess() {
			s.entries = append(s.entries, e)
		}
	}
	return &s
}
