package undo

import (
	"encoding/hex"
	"hash/fnv"
	"slices"
)

// history holds the edits of earlier runs whose results may come back. A virtual environment's
// activate saves PATH, and its deactivate restores that value, whatever edits were made in between.
// Such a tool changes the variable when it saves it, so an edit is kept only if the variable has
// changed since. Otherwise the record would depend on which toolkits were chosen before.
type history struct {
	lists []listEdit
	trims []trimEdit
}

// maxHistory is the number of earlier edits that are kept for one variable.
const maxHistory = 8

type variableEdit interface{ variable() string }

// byVariable groups edits by their variable, and keeps their order.
func byVariable[E variableEdit](edits []E) [][]E {
	var groups [][]E
	for _, edit := range edits {
		at := slices.IndexFunc(groups, func(group []E) bool { return group[0].variable() == edit.variable() })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], edit)
	}
	return groups
}

// withHistory returns the record with the earlier edits before this run's.
func (e *Editor) withHistory() record {
	whole := e.record
	whole.lists = appendHistory(e.start, e.earlier.lists, e.record.lists, func(last listEdit) listEdit {
		now := digestOf(e.Entries(last.name, last.kind))
		return listEdit{name: last.name, kind: last.kind, wasSet: true, before: now, after: now}
	})
	whole.trims = appendHistory(e.start, e.earlier.trims, e.record.trims, func(last trimEdit) trimEdit {
		now := e.start.Getenv(last.name)
		return trimEdit{last.name, now, now}
	})
	return whole
}

// appendHistory joins earlier and new edits. A variable that this run left alone gets an edit that
// changes nothing, or its present value would be taken for the result of an earlier one.
func appendHistory[E variableEdit](start environment, earlier, latest []E, unchanged func(last E) E) []E {
	var edits, fillers []E
	for _, group := range byVariable(earlier) {
		if excess := len(group) - maxHistory; excess > 0 { // The oldest serve the outermost tools.
			group = slices.Delete(group, maxHistory/2, maxHistory/2+excess)
		}
		edits = append(edits, group...)
		last := group[len(group)-1]
		if start.Getenv(last.variable()) != "" && !slices.ContainsFunc(latest, func(edit E) bool { return edit.variable() == last.variable() }) {
			fillers = append(fillers, unchanged(last))
		}
	}
	return slices.Concat(edits, latest, fillers)
}

// revertList takes back the edit whose result is nearest to a list's present value, and returns the
// edits that a later run may still need.
func (e *environment) revertList(edits []listEdit) []listEdit {
	name, kind := edits[0].name, edits[0].kind
	current := e.Entries(name, kind)
	now := digestOf(current)
	best, bestDistance := -1, 0
	for i, edit := range edits {
		distance := maxDigestEntries * 2
		if edit.hasDigests() {
			distance = edit.after.distance(now)
		}
		if edit.ledTo(current) && (best < 0 || distance <= bestDistance) {
			best, bestDistance = i, distance
		}
	}
	if best < 0 {
		return edits
	}
	edit := edits[best]
	if edit.isUndoneIn(current) {
		return edits
	}
	entries := edit.revert(current)
	if !slices.Equal(entries, current) {
		e.put(name, e.join(kind, entries, edit.wasSet))
	}
	switch {
	case !edit.hasDigests(): // The present value is the best guess at its result.
		edits[best].before, edits[best].after = digestOf(entries), now
	case bestDistance == 0 && best == len(edits)-1:
		return edits[:best]
	}
	return edits
}

func (edit listEdit) hasDigests() bool { return edit.before+edit.after != "" }

// ledTo reports whether a list can have come from the edit's result. If not, it was set anew or unset.
func (edit listEdit) ledTo(current []string) bool {
	if own := slices.DeleteFunc(slices.Clone(edit.added), func(entry string) bool { return slices.Contains(edit.shared, entry) }); len(own) > 0 {
		return containsAny(current, own)
	}
	if containsAny(current, edit.shared) {
		return true
	}
	// Nothing in it was ours alone, so most of the rest has to be there.
	rest := edit.after.hashes()
	if !edit.hasDigests() {
		for _, gone := range edit.removed {
			if gone.anchor.side != "" {
				rest = append(rest, hashOf(gone.anchor.entry))
			}
		}
	}
	shared := digestOf(edit.shared).hashes()
	rest = slices.DeleteFunc(rest, func(hash string) bool { return slices.Contains(shared, hash) })
	if len(rest) == 0 {
		return len(current) == 0
	}
	present, count := digestOf(current).hashes(), len(rest)
	missing := slices.DeleteFunc(rest, func(hash string) bool { return slices.Contains(present, hash) })
	return 2*len(missing) < count
}

// isUndoneIn reports whether a tool has restored the value from before the edit. An entry that we
// only moved or removed cannot show that, so the list as a whole is compared.
func (edit listEdit) isUndoneIn(current []string) bool {
	brought := slices.DeleteFunc(slices.Clone(edit.added), func(entry string) bool {
		return slices.ContainsFunc(edit.removed, func(gone removal) bool { return gone.entry == entry })
	})
	now := digestOf(current)
	return edit.hasDigests() && !containsAny(current, brought) && edit.before.distance(now) < edit.after.distance(now)
}

func containsAny(list, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(entry string) bool { return slices.Contains(list, entry) })
}

// A digest stands for a list by a short hash of each entry, since whole lists would not fit in the record.
type digest string

const (
	hashSize         = 6
	maxDigestEntries = 256
)

func hashOf(entry string) string {
	hash := fnv.New32a()
	hash.Write([]byte(entry))
	return hex.EncodeToString(hash.Sum(nil)[4-hashSize/2:])
}

func digestOf(entries []string) digest {
	var text []byte
	for _, entry := range entries[:min(len(entries), maxDigestEntries)] {
		text = append(text, hashOf(entry)...)
	}
	return digest(text)
}

func (d digest) hashes() []string {
	var hashes []string
	for ; len(d) >= hashSize && len(hashes) < maxDigestEntries; d = d[hashSize:] {
		hashes = append(hashes, string(d[:hashSize]))
	}
	return hashes
}

// distance counts the insertions and deletions that turn one list into the other.
func (d digest) distance(other digest) int {
	if d == other {
		return 0
	}
	a, b := d.hashes(), other.hashes()
	common := make([]int, len(b)+1) // One row of the table of longest common subsequences.
	for _, hash := range a {
		diagonal := 0
		for j := range b {
			longest := max(common[j], common[j+1])
			if hash == b[j] {
				longest = diagonal + 1
			}
			diagonal, common[j+1] = common[j+1], longest
		}
	}
	return len(a) + len(b) - 2*common[len(b)]
}
