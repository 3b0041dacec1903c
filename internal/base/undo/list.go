package undo

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// A List is a way in which a variable holds several entries. Entries keep their quotes, so that
// joining them gives back the very same text.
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

func (kind List) split(syntax pathsearch.Syntax, value string) []string {
	if kind == Flags {
		return splitFlags(value)
	}
	separator := kind.separator(syntax)
	pieces, entries := strings.Split(value, separator), syntax.Split(value)
	for i, unquoted := range entries {
		count := strings.Count(unquoted, separator) + 1
		entries[i], pieces = strings.Join(pieces[:count], separator), pieces[count:]
	}
	return entries
}

// splitFlags cuts a value at each space that is not inside a word. Two spaces in a row give an empty
// entry, so that joining the entries restores the value. An -I or -isystem stays with its directory.
func splitFlags(value string) []string {
	if value == "" {
		return nil
	}
	var entries []string
	words := cmdline.Cgo.Words(value)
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

// A listEdit is one Rewrite. An entry that moved is both added and removed.
type listEdit struct {
	name    string
	kind    List
	wasSet  bool
	added   []string
	shared  []string // Those of added that Rewrite.Shared marked.
	removed []removal

	before, after digest // Release 1 recorded neither.
}

func (edit listEdit) variable() string { return edit.name }

// A removal is an entry that is put back beside its anchor, or at its old index if the anchor is gone too.
type removal struct {
	entry  string
	index  int
	anchor anchor
}

// An anchor is a neighbour of a removed entry. Lists often repeat an entry, and users mostly add
// at the front, so nth counts the equal entries that follow the neighbour.
type anchor struct {
	side  side
	nth   int
	entry string
}

type side string

const (
	before side = "b"
	after  side = "a"
)

// rewrite returns the new entries, and records the changes in edit.
func (edit *listEdit) rewrite(old []string, how Rewrite) []string {
	for _, entry := range slices.Concat(how.Front, how.Back) {
		if !slices.Contains(edit.added, entry) {
			edit.added = append(edit.added, entry)
			if how.Shared != nil && how.Shared(entry) {
				edit.shared = append(edit.shared, entry)
			}
		}
	}
	var entries, back []string
	for _, entry := range edit.added {
		if slices.Contains(how.Front, entry) {
			entries = append(entries, entry)
		} else {
			back = append(back, entry)
		}
	}
	var gaps []int // For each removal, the index of the entry that now follows it.
	for index, entry := range old {
		if slices.Contains(edit.added, entry) || how.Drop != nil && how.Drop(entry) {
			edit.removed, gaps = append(edit.removed, removal{entry: entry, index: index}), append(gaps, len(entries))
		} else {
			entries = append(entries, entry)
		}
	}
	entries = append(entries, back...)
	if len(entries) == 1 && entries[0] == "" { // What is left of "dir:" reads as no entry.
		*edit = listEdit{name: edit.name, kind: edit.kind, wasSet: edit.wasSet}
		return edit.rewrite(old, Rewrite{Drop: func(string) bool { return true }})
	}
	ranks := ranksFromEnd(entries)
	for i, gap := range gaps {
		if gap < len(entries) {
			edit.removed[i].anchor = anchor{before, ranks[gap], entries[gap]}
		} else if gap > 0 {
			edit.removed[i].anchor = anchor{after, 0, entries[gap-1]}
		}
	}
	return entries
}

// revert returns the entries without those that we added, and with those that we removed.
func (edit listEdit) revert(current []string) []string {
	ours := map[string]bool{}
	for _, entry := range edit.added {
		ours[entry] = true
	}
	kept, settled := make([]bool, len(current)), map[string]bool{} // A settled entry is not put back.
	for i, entry := range current {
		kept[i] = !ours[entry]
		settled[entry] = settled[entry] || kept[i]
		delete(ours, entry) // A second copy is the user's.
	}
	for entry := range ours { // We had at most moved it, and someone has removed it since.
		settled[entry] = true
	}
	waiting := map[anchor][]string{}
	for _, gone := range edit.removed {
		if !settled[gone.entry] {
			waiting[gone.anchor] = append(waiting[gone.anchor], gone.entry)
		}
	}
	var entries []string
	restore := func(at anchor) {
		entries = append(entries, waiting[at]...)
		delete(waiting, at)
	}
	for i, nth := range ranksFromEnd(current) {
		restore(anchor{before, nth, current[i]})
		if kept[i] {
			entries = append(entries, current[i])
		}
		restore(anchor{after, nth, current[i]})
	}
	for _, gone := range edit.removed {
		if _, lostAnchor := waiting[gone.anchor]; lostAnchor && !settled[gone.entry] {
			entries = slices.Insert(entries, min(gone.index, len(entries)), gone.entry)
		}
	}
	return entries
}

// ranksFromEnd returns, for each entry, how many equal ones follow it.
func ranksFromEnd(entries []string) []int {
	ranks, seen := make([]int, len(entries)), map[string]int{}
	for i, entry := range slices.Backward(entries) {
		ranks[i] = seen[entry]
		seen[entry]++
	}
	return ranks
}
