package undo

import (
	"encoding/hex"
	"hash/fnv"
	"slices"
)

// A listEdit records one [Editor.Rewrite]. An entry that was moved is both added and removed.
type listEdit struct {
	name    string
	kind    List
	wasSet  bool
	added   []string
	shared  []string // The added entries for which Rewrite.Shared is true.
	removed []removal

	// keptHashes are short hashes of the entries that the edit left alone. wasSetAnew uses them to recognize the list
	// later. They are recorded only if the edit added no entry, or only shared ones, since an added entry is a better
	// sign. The entries themselves would make the record too long.
	keptHashes []string

	resultHash string // A hash of the whole new value. It is recorded only for PATH: see revertPath.
}

// A removal is an entry that the edit removed. It is put back beside its anchor, or at its old index
// if the anchor is gone too.
type removal struct {
	entry  string
	index  int
	anchor anchor
}

// An anchor is the entry that stood next to a removed one. A list often repeats an entry, so nth tells the
// copies apart. It counts from the end, because users mostly add entries at the front.
type anchor struct {
	side  side // Where the removed entry stood, seen from the anchor.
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
	var entries, back []string
	for _, entry := range slices.Concat(how.Front, how.Back) {
		if slices.Contains(edit.added, entry) {
			continue
		}
		edit.added = append(edit.added, entry)
		if how.Shared != nil && how.Shared(entry) {
			edit.shared = append(edit.shared, entry)
		}
		if slices.Contains(how.Front, entry) {
			entries = append(entries, entry)
		} else {
			back = append(back, entry)
		}
	}
	var gaps []int // For each removal, the index of the entry that now follows it.
	for index, entry := range old {
		if slices.Contains(edit.added, entry) || how.Drop != nil && how.Drop(entry) {
			edit.removed = append(edit.removed, removal{entry: entry, index: index})
			gaps = append(gaps, len(entries))
			continue
		}
		entries = append(entries, entry)
		if len(edit.added) == len(edit.shared) {
			edit.keptHashes = append(edit.keptHashes, hashOf(entry))
		}
	}
	entries = append(entries, back...)

	// Removing "dir" from "dir:" leaves one empty entry. That is written as an empty value, which reads back as a list
	// of no entries, so the edit could not be undone. Remove the empty entry too.
	if len(entries) == 1 && entries[0] == "" {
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

// revertList takes an edit back, unless the list has been set anew. It reports whether it did.
func (e *environment) revertList(edit listEdit) bool {
	current := e.Entries(edit.name, edit.kind)
	if edit.wasSetAnew(current) {
		return false
	}
	entries := edit.revert(current)
	if !slices.Equal(entries, current) {
		e.put(edit.name, e.join(edit.kind, entries, edit.wasSet))
	}
	return true
}

// wasSetAnew reports whether the user has replaced or unset the list since the edit. The entries
// that the edit removed must then not come back.
func (edit listEdit) wasSetAnew(current []string) bool {
	if slices.ContainsFunc(edit.added, func(entry string) bool { return slices.Contains(current, entry) }) {
		return false
	}
	if len(edit.added) > len(edit.shared) {
		return true
	}
	// The edit added no entry whose absence would prove anything. So compare the other entries: the list was set anew
	// if half of them or more are gone.
	if len(edit.keptHashes) == 0 {
		return !edit.hasAnchorIn(current)
	}
	present := map[string]bool{}
	for _, entry := range current {
		present[hashOf(entry)] = true
	}
	missing := 0
	for _, hash := range edit.keptHashes {
		if !present[hash] {
			missing++
		}
	}
	return 2*missing >= len(edit.keptHashes)
}

// hasAnchorIn reports whether a list still has the anchor of some removed entry. If the edit left no entry that could
// serve as an anchor, it reports whether the list is still empty.
func (edit listEdit) hasAnchorIn(current []string) bool {
	return slices.ContainsFunc(edit.removed, func(gone removal) bool {
		if gone.anchor.side == "" || slices.Contains(edit.shared, gone.anchor.entry) {
			return len(current) == 0
		}
		return slices.Contains(current, gone.anchor.entry)
	})
}

func hashOf(entry string) string {
	hash := fnv.New32a()
	hash.Write([]byte(entry))
	return hex.EncodeToString(hash.Sum(nil)[1:])
}

// revert returns the entries without those that the edit added, and with those that it removed.
func (edit listEdit) revert(current []string) []string {
	unseen := map[string]bool{} // The added entries that we have not met yet.
	for _, entry := range edit.added {
		unseen[entry] = true
	}
	isUsers := make([]bool, len(current))
	staysAway := map[string]bool{} // The entries that must not be put back.
	for i, entry := range current {
		// Only the first copy of an added entry is ours.
		isUsers[i] = !unseen[entry]
		delete(unseen, entry)
		if isUsers[i] {
			staysAway[entry] = true // The user has put it back already.
		}
	}
	for entry := range unseen {
		// The user has removed this added entry. If the edit had moved it, it must not return to its old place.
		staysAway[entry] = true
	}

	waiting := map[anchor][]string{}
	for _, gone := range edit.removed {
		if !staysAway[gone.entry] {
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
		if isUsers[i] {
			entries = append(entries, current[i])
		}
		restore(anchor{after, nth, current[i]})
	}
	for _, gone := range edit.removed {
		_, lostAnchor := waiting[gone.anchor]
		if lostAnchor && !staysAway[gone.entry] {
			entries = slices.Insert(entries, min(gone.index, len(entries)), gone.entry)
		}
	}
	return entries
}

// ranksFromEnd returns, for each entry, how many equal ones follow it.
func ranksFromEnd(entries []string) []int {
	ranks := make([]int, len(entries))
	seen := map[string]int{}
	for i, entry := range slices.Backward(entries) {
		ranks[i] = seen[entry]
		seen[entry]++
	}
	return ranks
}
