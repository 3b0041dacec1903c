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
	start   environment // Before this editor's edits.
	record  record
	earlier history
}

// NewEditor starts from environ as it was before any earlier edits, so that edits never pile up.
func NewEditor(syntax pathsearch.Syntax, environ []string) *Editor {
	e := &Editor{environment: environment{syntax, slices.Clone(environ)}}
	recorded := parse(e.Getenv(Variable))
	for _, edit := range recorded.values {
		// A CI job cannot unset a variable, so there it is empty.
		if e.Getenv(edit.name) == edit.new.value {
			e.put(edit.name, edit.old)
		}
	}
	for _, edits := range byVariable(recorded.lists) {
		e.earlier.lists = append(e.earlier.lists, e.revertList(edits)...)
	}
	for _, edits := range byVariable(recorded.trims) {
		e.earlier.trims = append(e.earlier.trims, e.revertTrim(edits)...)
	}
	e.put(Variable, setting{})
	e.start = environment{syntax, e.Environ()}
	return e
}

// Revert returns environ without the recorded edits, and without the record. A variable that the user
// has set anew or unset since stays so, and so does each entry that they have added to a list.
func Revert(syntax pathsearch.Syntax, environ []string) []string {
	return NewEditor(syntax, environ).environ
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

	// Shared marks the entries of Front that another tool may remove, as conda does with an
	// environment's bin. Their loss does not show that the user has set the list anew.
	Shared func(entry string) bool
}

// Rewrite changes a list. One that loses its last entry is unset.
func (e *Editor) Rewrite(name string, kind List, how Rewrite) {
	old := e.Entries(name, kind)
	edit := listEdit{name: name, kind: kind, wasSet: e.get(name).set}
	if entries := edit.rewrite(old, how); !slices.Equal(entries, old) {
		edit.before, edit.after = digestOf(old), digestOf(entries)
		e.record.lists = append(e.record.lists, edit)
		e.put(name, e.join(kind, entries, false))
	}
}

// Displace records a path for Displaced. Call it in search order.
func (e *Editor) Displace(path string) {
	if !slices.Contains(e.record.displaced, path) {
		e.record.displaced = append(e.record.displaced, path)
	}
}

// Environ returns the environment so far, without the record.
func (e *Editor) Environ() []string { return slices.Clone(e.environ) }

// Finish returns the environment, with the record if anything has changed.
func (e *Editor) Finish() ([]string, error) {
	whole := e.withHistory()
	if len(whole.values)+len(whole.lists)+len(whole.trims) == 0 {
		return e.Environ(), nil
	}
	text := whole.String()
	if len(text) > MaxSize {
		text = e.record.String()
	}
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

// put sets or removes a variable. It keeps its place and its spelling, which on Windows is often "Path".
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
