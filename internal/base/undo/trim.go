package undo

import (
	"slices"
	"strings"
)

// A trimEdit is the removal of options from a command line such as CFLAGS. It keeps both texts whole:
// tools add options only at the ends, and a list of words could not restore the spaces and quotes.
type trimEdit struct{ name, old, new string }

func (edit trimEdit) variable() string { return edit.name }

// Trim replaces a command line by a shorter one. An emptied variable stays set, so that a later
// unset can be told from our edit.
func (e *Editor) Trim(name, value string) {
	if old := e.Getenv(name); old != value {
		e.record.trims = append(e.record.trims, trimEdit{name, old, value})
		e.put(name, setting{value, true})
	}
}

// revertTrim takes back the edit that explains most of a variable's value, and returns the edits
// that a later run may still need.
func (e *environment) revertTrim(edits []trimEdit) []trimEdit {
	name := edits[0].name
	current := e.get(name)
	current.set = current.set || isWindows(e.syntax) // There, an empty variable does not exist.
	var best *trimEdit
	for i, edit := range edits {
		if current.set && edit.position(current.value) >= 0 && (best == nil || len(edit.new) >= len(best.new)) {
			best = &edits[i]
		}
	}
	if best == nil {
		return edits
	}
	// If the old text is there, a tool has restored it.
	if at := best.position(current.value); indexWords(current.value, best.old) < 0 && best.old != best.new {
		e.put(name, setting{current.value[:at] + best.old + current.value[at+len(best.new):], true})
	}
	return slices.DeleteFunc(slices.Clone(edits), func(edit trimEdit) bool { return edit == *best && edit.new == current.value })
}

// position returns where the edit's result stands in a later value, or -1 if that was set anew.
func (edit trimEdit) position(value string) int {
	switch {
	case strings.TrimSpace(edit.new) != "":
		return indexWords(value, edit.new)
	case value == edit.new || strings.HasPrefix(value, edit.new+" "): // As after CFLAGS="$CFLAGS -g".
		return 0
	case strings.HasSuffix(value, " "+edit.new):
		return len(value) - len(edit.new)
	}
	return -1
}

// indexWords is strings.Index for a match that cuts no word in two.
func indexWords(text, words string) int {
	isBreak := func(at int) bool {
		return at == 0 || at == len(text) || text[at-1] <= ' ' || text[at] <= ' '
	}
	for at := 0; at <= len(text); at++ {
		next := strings.Index(text[at:], words)
		if at += next; next < 0 {
			break
		}
		if isBreak(at) && isBreak(at+len(words)) {
			return at
		}
	}
	return -1
}
