package undo

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// A List is a kind of variable that holds several entries. An entry keeps its quotes, so that
// joining the entries gives back exactly the same text.
type List string

const (
	// Directories is a list like PATH.
	Directories List = "d"
	// Flags is a list like CGO_CPPFLAGS. An -I or -isystem and its directory are one entry.
	Flags List = "f"
)

func (kind List) separator(syntax pathsearch.Syntax) string {
	switch {
	case kind == Flags:
		return " "
	case isWindows(syntax):
		return ";"
	}
	return ":"
}

func isWindows(syntax pathsearch.Syntax) bool { return len(syntax.Split("a;b")) == 2 }

func (kind List) split(syntax pathsearch.Syntax, name, value string) []string {
	if kind == Flags {
		return splitFlags(cmdline.OfVariable(name, isWindows(syntax)), value)
	}
	separator := kind.separator(syntax)
	pieces, entries := strings.Split(value, separator), syntax.Split(value)
	for i, unquoted := range entries {
		count := strings.Count(unquoted, separator) + 1 // On Windows, a quoted entry may hold a separator.
		entries[i] = strings.Join(pieces[:count], separator)
		pieces = pieces[count:]
	}
	return entries
}

// splitFlags cuts a value at each space that is not inside a word. Two spaces in a row give an empty
// entry, so that joining the entries restores the value. An -I or -isystem stays with its directory.
func splitFlags(syntax cmdline.Syntax, value string) []string {
	if value == "" {
		return nil
	}
	var entries []string
	words := syntax.Words(value)
	start := 0
	for at := range len(value) {
		if len(words) > 0 && at >= words[0].End {
			words = words[1:]
		}
		isInWord := len(words) > 0 && at >= words[0].Start
		entry := value[start:at]
		if value[at] == ' ' && !isInWord && entry != "-I" && entry != "-isystem" {
			entries = append(entries, entry)
			start = at + 1
		}
	}
	return append(entries, value[start:])
}
