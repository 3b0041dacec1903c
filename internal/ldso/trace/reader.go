package trace

import (
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// reader holds the process that is being read.
type reader struct {
	visit   func(Process)
	process Process
	listed  map[Library]bool
	bytes   int              // The size of the text that is kept for the process.
	loads   map[string]*load // By process ID, since a forked copy writes to its parent's file.

	searchPath searchPathReader
}

// load is the start of a program, or one dlopen. Its libraries succeed or fail together.
type load struct {
	libraries []Library // In the order of the requests. The lines being read are about the last one.
	errors    []Unresolved
}

func (r *reader) reset() {
	r.process, r.bytes = Process{}, 0
	r.searchPath = searchPathReader{}
	r.listed, r.loads = map[Library]bool{}, map[string]*load{}
}

// readLine reads a line such as "     12345:\t  trying file=/usr/lib/libz.so.1".
func (r *reader) readLine(line string) {
	pid, text, _ := strings.Cut(strings.TrimLeft(line, " "), ":\t")
	const maxDigits = 10
	if len(pid) > maxDigits || strings.Trim(pid, "0123456789") != "" {
		return
	}
	text = strings.TrimLeft(text, " ")
	if rest, found := strings.CutPrefix(text, "file="); found {
		r.readFileEvent(pid, rest)
		return
	}
	current := r.loads[pid]
	if current == nil {
		return
	}
	last := &current.libraries[len(current.libraries)-1]
	if path, found := strings.CutPrefix(text, "trying file="); found {
		r.bytes -= len(last.Path)
		last.Path = r.keep(path)
		return
	}
	switch {
	case strings.HasPrefix(text, "search cache="):
		last.Source = search.Cache
		r.searchPath.reachCache()
	case strings.HasPrefix(text, "search path="):
		last.Source = sourceOf(text)
		r.searchPath.add(text)
	case strings.HasPrefix(text, "calling init: "), strings.HasPrefix(text, "opening file="), strings.HasPrefix(text, "initialize program: "):
		r.endLoad(pid, true)
	case current.hasMapped() && len(current.errors) < maxErrors:
		if unresolved, found := ParseError(text); found && r.keep(text) != "" {
			current.errors = append(current.errors, unresolved)
		}
	}
}

// sourceOf reads a line such as "search path=/a:/b\t\t(RUNPATH from file ./app)".
func sourceOf(text string) search.Source {
	_, list, _ := strings.Cut(text, "\t\t(")
	for _, source := range []search.Source{search.LibraryPath, search.RPath, search.RunPath} {
		if strings.HasPrefix(list, string(source)) {
			return source
		}
	}
	return search.System
}

// readFileEvent reads what follows "file=", such as "libz.so.1 [0];  needed by ./app [0]". The numbers are namespaces.
func (r *reader) readFileEvent(pid, text string) {
	subject, event, _ := strings.Cut(text, "];  ")
	name, current := withoutNamespace(subject), r.loads[pid]
	if strings.HasSuffix(event, " (relocation dependency)") {
		// This line also has "needed by", but requests nothing. It says that a symbol was bound to a library that is
		// already loaded.
		return
	}
	if asker, found := strings.CutPrefix(event, "needed by "); found {
		// "needed by" normally follows the mapping of the library that has the need. If nothing has been mapped, the
		// asker is a program that is just starting, as after an exec.
		if current == nil || !current.hasMapped() {
			r.endProcess()
			r.process.Program = r.keep(withoutNamespace(asker))
		}
		r.request(pid, Library{Name: name, AskedBy: withoutNamespace(asker)})
	} else if asker, found := strings.CutPrefix(event, "dynamically loaded by "); found {
		r.endLoad(pid, false)
		r.request(pid, Library{Name: name, AskedBy: withoutNamespace(asker), Opened: true})
	} else if current != nil && event == "generating link map" {
		if last := &current.libraries[len(current.libraries)-1]; last.Name == name {
			last.Outcome = Mapped
		}
	} else if event == "destroying link map" {
		r.endLoad(pid, false)
	}
}

func withoutNamespace(text string) string {
	if end := strings.LastIndex(text, " ["); end >= 0 {
		return text[:end]
	}
	return text
}

// keep returns a copy of text, so that the line that it is a part of can be freed, and counts it against maxBytes. It
// returns "" if the text is longer than maxText, or if maxBytes is used up.
func (r *reader) keep(text string) string {
	if len(text) > maxText || r.bytes+len(text) > maxBytes {
		return ""
	}
	r.bytes += len(text)
	return strings.Clone(text)
}

func (l *load) hasMapped() bool {
	return slices.ContainsFunc(l.libraries, func(library Library) bool { return library.Outcome == Mapped })
}

func (r *reader) request(pid string, library Library) {
	library.Name, library.AskedBy = r.keep(library.Name), r.keep(library.AskedBy)
	if strings.Contains(library.Name, "/") {
		library.Path, library.Source = r.keep(library.Name), search.ByPath
	}
	r.bytes += libraryOverhead
	current := r.loads[pid]
	switch {
	case library.Name == "":
		r.release(library)
	case current != nil:
		current.libraries = append(current.libraries, library)
	default:
		if len(r.loads) == maxForks {
			r.endLoads()
		}
		r.loads[strings.Clone(pid)] = &load{libraries: []Library{library}}
	}
}

// libraryOverhead is counted against maxBytes for each Library, in addition to its strings. That also limits how many
// libraries with short names are kept.
const libraryOverhead = 128

// release gives back the bytes that were counted for a library, when that library is dropped.
func (r *reader) release(library Library) {
	r.bytes -= libraryOverhead + len(library.Name) + len(library.AskedBy) + len(library.Path)
}

// endLoad moves the libraries of a process ID's load, if it has one, to the process.
func (r *reader) endLoad(pid string, succeeded bool) {
	ended := r.loads[pid]
	if ended == nil {
		return
	}
	delete(r.loads, pid)
	for _, library := range ended.libraries {
		if succeeded && library.Outcome == Mapped {
			library.Outcome = Loaded
		}
		if r.listed[library] {
			r.release(library)
			continue
		}
		r.listed[library] = true
		r.process.Libraries = append(r.process.Libraries, library)
	}
	for _, unresolved := range ended.errors {
		if !succeeded && len(r.process.Errors) < maxErrors && !slices.Contains(r.process.Errors, unresolved) {
			r.process.Errors = append(r.process.Errors, unresolved)
		}
	}
}

// endLoads ends every load that is still open, as failed. The loader writes "calling init" right after a successful
// load, so a load without that line did not succeed.
func (r *reader) endLoads() {
	for _, pid := range slices.Sorted(maps.Keys(r.loads)) {
		r.endLoad(pid, false)
	}
}

func (r *reader) endProcess() {
	r.endLoads()
	if len(r.process.Libraries) > 0 {
		r.process.SearchPath = r.searchPath.SearchPath
		r.visit(r.process)
	}
	r.reset()
}
