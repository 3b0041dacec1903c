package undo

import "strings"

// A trimEdit is the removal of options from a command line such as CFLAGS. It keeps the old and the
// new text whole, because a list of the removed words could not restore the spaces and quotes.
type trimEdit struct{ name, old, new string }

// Trim replaces a command line by a shorter one. A variable that becomes empty stays set, so that we
// can tell our edit from a later `unset` by the user.
func (e *Editor) Trim(name, value string) {
	if old := e.Getenv(name); old != value {
		e.edits.trims = append(e.edits.trims, trimEdit{name, old, value})
		e.put(name, setting{value, true})
	}
}

// revertTrim puts the old text in the place of the new. The user may have added options around it since.
func (e *environment) revertTrim(edit trimEdit) {
	current := e.get(edit.name)
	if !current.set && !isWindows(e.syntax) { // Windows removes a variable that is set to the empty text.
		return
	}
	at := edit.position(current.value)
	isRestoredAlready := indexWords(current.value, edit.old) >= 0
	if at >= 0 && !isRestoredAlready {
		e.put(edit.name, setting{current.value[:at] + edit.old + current.value[at+len(edit.new):], true})
	}
}

// position returns where the edit's new text stands in a later value, or -1 if the variable was set anew.
func (edit trimEdit) position(value string) int {
	switch {
	case strings.TrimSpace(edit.new) != "":
		return indexWords(value, edit.new)
	case value == edit.new || strings.HasPrefix(value, edit.new+" "): // As after CFLAGS="$CFLAGS -g".
		return 0
	case strings.HasSuffix(value, " "+edit.new): // As after CFLAGS="-g $CFLAGS".
		return len(value) - len(edit.new)
	}
	return -1
}

// indexWords is like strings.Index, but a match must not start or end inside a word: "-O2" is not in "-O22".
func indexWords(text, words string) int {
	isBreak := func(at int) bool {
		return at == 0 || at == len(text) || text[at-1] <= ' ' || text[at] <= ' '
	}
	for at := 0; at <= len(text); at++ {
		skipped := strings.Index(text[at:], words)
		if skipped < 0 {
			break
		}
		at += skipped
		if isBreak(at) && isBreak(at+len(words)) {
			return at
		}
	}
	return -1
}
