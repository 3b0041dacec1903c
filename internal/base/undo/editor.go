package undo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/pathsearch"
)

// An Editor changes a copy of an environment and records how. Edit each variable at most once,
// except that Rewrite may follow Trim.
type Editor struct {
	environment
	start   environment // The environment before this editor's edits.
	earlier record      // The record that the environment had when the editor was made.

	displaced  []string
	edits      edits
	forks      []fork
	olderPaths []listEdit
}

// NewEditor starts from a copy of environ in which the edits recorded in CUDA_ENV_UNDO have been undone, so that edits
// never pile up. The user's own changes since those edits are kept: a variable that was set anew or unset, and an entry
// that was added to a list.
func NewEditor(syntax pathsearch.Syntax, environ []string) *Editor {
	e := &Editor{environment: environment{syntax, slices.Clone(environ)}}
	e.earlier = parse(e.Getenv(Variable))
	made := e.earlier.inEffect(e.environment)
	e.revert(made.filter(func(name string) bool { return name != pathVariable }))
	ofPath := made.filter(func(name string) bool { return name == pathVariable })
	e.olderPaths = e.revertPath(e.earlier.olderPaths, ofPath.lists)
	e.put(Variable, setting{})
	e.start = environment{syntax, e.Environ()}
	return e
}

// Wrote reports whether a variable's whole present value is one that the recorded edits gave it.
func Wrote(syntax pathsearch.Syntax, environ []string, name string) bool {
	env := environment{syntax, environ}
	return slices.ContainsFunc(parse(env.Getenv(Variable)).values, func(edit valueEdit) bool {
		return edit.name == name && edit.new.set && edit.new == env.get(name)
	})
}

// Set gives a variable a whole new value.
func (e *Editor) Set(name, value string) { e.replace(name, setting{value, true}) }

// Unset removes a variable.
func (e *Editor) Unset(name string) { e.replace(name, setting{}) }

func (e *Editor) replace(name string, next setting) {
	if old := e.get(name); old != next {
		e.edits.values = append(e.edits.values, valueEdit{name, old, next})
		e.put(name, next)
	}
}

// A Rewrite is a change to a list. An entry of Front or Back that is on the list already is moved.
type Rewrite struct {
	Front, Back []string
	Drop        func(entry string) bool

	// Shared reports whether another tool may later remove an entry of Front, as `conda deactivate` removes an
	// environment's bin from PATH. Normally, if all our entries are gone from a list, we conclude that the user has set
	// it anew. A missing shared entry is no such sign.
	Shared func(entry string) bool
}

// Rewrite changes a list. A list that loses its last entry is unset.
func (e *Editor) Rewrite(name string, kind List, how Rewrite) {
	old := e.Entries(name, kind)
	edit := listEdit{name: name, kind: kind, wasSet: e.get(name).set}
	entries := edit.rewrite(old, how)
	if !slices.Equal(entries, old) {
		e.put(name, e.join(kind, entries, false))
		if name == pathVariable {
			edit.resultHash = hashOf(e.Getenv(name))
		}
		e.edits.lists = append(e.edits.lists, edit)
	}
}

// Displace records the path of an installation that the edits make unreachable, for example by overwriting CUDA_HOME.
// [Displaced] returns the paths in the order of the calls, so make those in the order of the search.
func (e *Editor) Displace(path string) {
	if !slices.Contains(e.displaced, path) {
		e.displaced = append(e.displaced, path)
	}
}

// Environ returns the environment so far, without the record.
func (e *Editor) Environ() []string { return slices.Clone(e.environ) }

// Finish returns the environment, with the record if anything has changed.
func (e *Editor) Finish() ([]string, error) {
	whole := record{displaced: e.displaced, edits: e.edits, olderPaths: e.olderPaths}
	isEmpty := e.edits.isEmpty() && len(e.olderPaths) == 0
	for _, f := range e.forks {
		saved := f.savedEdits()
		whole.saved = append(whole.saved, saved)
		isEmpty = isEmpty && saved.isEmpty()
	}
	if isEmpty {
		return e.Environ(), nil
	}
	text := whole.String()
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s would hold %d bytes, and %d is the limit: shorten the variables that name CUDA directories", Variable, len(text), maxSize)
	}
	return append(e.Environ(), Variable+"="+text), nil
}

// An environment is a list of "NAME=value" strings, with the syntax of the system that it belongs to.
type environment struct {
	syntax  pathsearch.Syntax
	environ []string
}

// revert undoes edits. It undoes the lists before the trims, because a Rewrite may follow a Trim of the same variable.
func (e *environment) revert(made edits) {
	for _, edit := range made.values {
		// This compares only the text: a CI job cannot unset a variable, and makes it empty instead.
		if e.Getenv(edit.name) == edit.new.value {
			e.put(edit.name, edit.old)
		}
	}
	for _, edit := range made.lists {
		e.revertList(edit)
	}
	for _, edit := range made.trims {
		e.revertTrim(edit)
	}
}

// Getenv returns a variable's value so far.
func (e environment) Getenv(name string) string { return e.get(name).value }

// Entries returns a list's entries so far, as they are written.
func (e environment) Entries(name string, kind List) []string {
	return kind.split(e.syntax, name, e.Getenv(name))
}

func (e environment) get(name string) setting {
	value, set := e.syntax.LookupEnv(e.environ, name)
	return setting{value, set}
}

func (e environment) join(kind List, entries []string, setIfEmpty bool) setting {
	return setting{strings.Join(entries, kind.separator(e.syntax)), len(entries) > 0 || setIfEmpty}
}

// put sets or removes a variable. The variable keeps its place in the list, and the spelling of its
// name: on Windows, PATH is often called "Path".
func (e *environment) put(name string, next setting) {
	setsVariable := func(line string) bool {
		_, ok := e.syntax.LookupEnv([]string{line}, name)
		return ok
	}
	place := slices.IndexFunc(e.environ, setsVariable)
	spelling := name
	if place >= 0 {
		spelling, _, _ = strings.Cut(e.environ[place], "=")
	} else {
		place = len(e.environ)
	}
	e.environ = slices.DeleteFunc(e.environ, setsVariable)
	if next.set {
		e.environ = slices.Insert(e.environ, place, spelling+"="+next.value)
	}
}
