// Package undo edits an environment, keeps a record of the edits in one variable, and takes them
// back later without losing what the user has changed in between.
package undo

import "slices"

// Variable holds the record.
const Variable = "CUDA_ENV_UNDO"

// maxSize is the length of the longest record. Windows allows a variable 32,767 characters.
const maxSize = 32000

// A record is written as "1@ITEM@ITEM...", where an item is a letter and fields, joined by commas:
//
//	d,PATH                          the search could reach an installation through PATH before the edits
//	v,NAME,OLD,NEW                  a whole value changed; OLD and NEW are "=text", or empty for unset
//	t,NAME,OLD,NEW                  options were removed from a command line
//	l,NAME,KIND,SET                 a list changed; the next five items say how
//	a,ENTRY                         the entry was added
//	s,ENTRY                         that added entry is shared with another tool
//	r,ENTRY,INDEX,SIDE,NTH,ANCHOR   the entry was removed
//	k,HASH...                       hashes of the entries that were kept
//	p,HASH                          the hash of the new PATH
//	o                               the l item before this one is an older edit of PATH
//	g,MARKER,VALUE,NAME...          the edits after this item are of values that an activation has saved
//
// Fields hold letters, digits and "/._-:=", with "+XX" for any other byte. Every shell and CI
// service can express that, whatever the recorded values hold.
type record struct {
	displaced []string
	edits
	saved      []savedEdits
	olderPaths []listEdit
}

const formatVersion = "1"

// edits holds at most one edit of each kind for a variable.
type edits struct {
	values []valueEdit
	trims  []trimEdit
	lists  []listEdit
}

func (e edits) isEmpty() bool { return len(e.values)+len(e.trims)+len(e.lists) == 0 }

func (e edits) plus(more edits) edits {
	return edits{slices.Concat(e.values, more.values), slices.Concat(e.trims, more.trims), slices.Concat(e.lists, more.lists)}
}

// filter returns the edits of the variables that keep accepts.
func (e edits) filter(keep func(name string) bool) edits {
	return edits{
		slices.DeleteFunc(slices.Clone(e.values), func(edit valueEdit) bool { return !keep(edit.name) }),
		slices.DeleteFunc(slices.Clone(e.trims), func(edit trimEdit) bool { return !keep(edit.name) }),
		slices.DeleteFunc(slices.Clone(e.lists), func(edit listEdit) bool { return !keep(edit.name) }),
	}
}

// A setting is a variable's state. An unset variable has no value.
type setting struct {
	value string
	set   bool
}

type valueEdit struct {
	name     string
	old, new setting
}

// Displaced returns the directories and files, in search order, through which the search could find an
// installation before the exports removed or overwrote them. A damaged record has none.
func Displaced(value string) []string { return parse(value).displaced }

// MapValues returns a record with each value, entry and path passed through rewrite, as a snapshot needs
// to hide a user's name. For a displaced path, the variable is "". A damaged record gives "".
func MapValues(text string, rewrite func(variable, text string) string) string {
	visit := func(variable string, text *string) {
		if *text != "" {
			*text = rewrite(variable, *text)
		}
	}
	r := parse(text)
	for i := range r.displaced {
		visit("", &r.displaced[i])
	}
	r.olderPaths = nil // The older edits of PATH are matched by hashes, which would not fit the rewritten values.
	r.mapTexts(visit)
	for i := range r.saved {
		visit(r.saved[i].marker, &r.saved[i].markerValue)
		r.saved[i].mapTexts(visit)
	}
	text = r.String()
	if text == formatVersion {
		return ""
	}
	return text
}

// mapTexts lets visit change each text of the edits in place.
func (e edits) mapTexts(visit func(variable string, text *string)) {
	for i, edit := range e.values {
		visit(edit.name, &e.values[i].old.value)
		visit(edit.name, &e.values[i].new.value)
	}
	for i, edit := range e.trims {
		visit(edit.name, &e.trims[i].old)
		visit(edit.name, &e.trims[i].new)
	}
	for i, edit := range e.lists {
		for j := range edit.added {
			visit(edit.name, &edit.added[j])
		}
		for j := range edit.shared {
			visit(edit.name, &edit.shared[j])
		}
		for j := range edit.removed {
			visit(edit.name, &edit.removed[j].entry)
			visit(edit.name, &edit.removed[j].anchor.entry)
		}
		// The hashes would not match the changed entries.
		e.lists[i].keptHashes = nil
		e.lists[i].resultHash = ""
	}
}
