package undo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/pathsearch"
)

// An Editor changes a copy of an environment and records how. Edit each variable at most once.
type Editor struct {
	environment
	record record
}

// NewEditor starts from environ as it was before any earlier edits, so that edits never pile up.
func NewEditor(syntax pathsearch.Syntax, environ []string) *Editor {
	return &Editor{environment: environment{syntax, Revert(syntax, environ)}}
}

// Revert returns environ without the recorded edits, and without the record. A value that the user
// has set since stays, and so does each entry that they have added to a list.
func Revert(syntax pathsearch.Syntax, environ []string) []string {
	env := environment{syntax, slices.Clone(environ)}
	recorded := parse(env.get(Variable).value)
	for _, edit := range recorded.values {
		// A CI job cannot unset a variable, so there it is empty.
		if env.get(edit.name).value == edit.new.value {
			env.put(edit.name, edit.old)
		}
	}
	for _, edit := range recorded.lists {
		if entries, ok := edit.revert(env.Entries(edit.name, edit.kind)); ok {
			env.put(edit.name, env.join(edit.kind, entries, edit.wasSet))
		}
	}
	env.put(Variable, setting{})
	return env.environ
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
		e.record.values = append(e.record.values, valueEdit{name, old, next})
		e.put(name, next)
	}
}

// A Rewrite is a change to a list. An entry of Front or Back that is on the list already moves.
type Rewrite struct {
	Front, Back []string
	Drop        func(entry string) bool
}

// Rewrite changes a list. One that loses its last entry is unset.
func (e *Editor) Rewrite(name string, kind List, how Rewrite) {
	old := e.Entries(name, kind)
	edit := listEdit{name: name, kind: kind, wasSet: e.get(name).set}
	if entries := edit.rewrite(old, how); !slices.Equal(entries, old) {
		e.record.lists = append(e.record.lists, edit)
		e.put(name, e.join(kind, entries, false))
	}
}

// Displace notes a path for Displaced. Call it in search order.
func (e *Editor) Displace(path string) {
	if !slices.Contains(e.record.displaced, path) {
		e.record.displaced = append(e.record.displaced, path)
	}
}

// Environ returns the environment so far, without the record.
func (e *Editor) Environ() []string { return slices.Clone(e.environ) }

// Finish returns the environment, with the record if anything has changed.
func (e *Editor) Finish() ([]string, error) {
	if len(e.record.values)+len(e.record.lists) == 0 {
		return e.Environ(), nil
	}
	text := e.record.String()
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%s would hold %d bytes, and %d is the limit: shorten the variables that name CUDA directories", Variable, len(text), MaxSize)
	}
	return append(e.Environ(), Variable+"="+text), nil
}

type environment struct {
	syntax  pathsearch.Syntax
	environ []string
}

// Getenv returns a variable's value so far.
func (e environment) Getenv(name string) string { return e.get(name).value }

// Entries returns a list's entries so far, as they are written.
func (e environment) Entries(name string, kind List) []string {
	return kind.split(e.syntax, e.Getenv(name))
}

func (e environment) get(name string) setting {
	value, set := e.syntax.LookupEnv(e.environ, name)
	return setting{value, set}
}

func (e environment) join(kind List, entries []string, setIfEmpty bool) setting {
	return setting{strings.Join(entries, kind.separator(e.syntax)), len(entries) > 0 || setIfEmpty}
}

// put keeps a variable's place and its spelling, which on Windows is often "Path".
func (e *environment) put(name string, next setting) {
	isIt := func(line string) bool {
		_, ok := e.syntax.LookupEnv([]string{line}, name)
		return ok
	}
	place := slices.IndexFunc(e.environ, isIt)
	spelling := name
	if place >= 0 {
		spelling, _, _ = strings.Cut(e.environ[place], "=")
	} else {
		place = len(e.environ)
	}
	e.environ = slices.DeleteFunc(e.environ, isIt)
	if next.set {
		e.environ = slices.Insert(e.environ, place, spelling+"="+next.value)
	}
}
