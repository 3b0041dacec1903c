package undo

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// String returns the record in the format that the comment on [record] describes.
func (r record) String() string {
	items := []string{formatVersion}
	for _, path := range r.displaced {
		items = append(items, item("d", path))
	}
	for _, edit := range r.olderPaths {
		items = append(items, edits{lists: []listEdit{edit}}.items()...)
		items = append(items, "o")
	}
	items = append(items, r.items()...)
	for _, saved := range r.saved {
		items = append(items, item("g", append([]string{saved.marker, saved.markerValue}, saved.names...)...))
		items = append(items, saved.items()...)
	}
	return strings.Join(items, "@")
}

func (e edits) items() (items []string) {
	for _, edit := range e.values {
		items = append(items, item("v", edit.name, edit.old.String(), edit.new.String()))
	}
	for _, edit := range e.trims {
		items = append(items, item("t", edit.name, edit.old, edit.new))
	}
	for _, edit := range e.lists {
		items = append(items, item("l", edit.name, string(edit.kind), setting{set: edit.wasSet}.String()))
		for _, entry := range edit.added {
			items = append(items, item("a", entry))
		}
		for _, entry := range edit.shared {
			items = append(items, item("s", entry))
		}
		for _, gone := range edit.removed {
			index, nth := strconv.Itoa(gone.index), strconv.Itoa(gone.anchor.nth)
			items = append(items, item("r", gone.entry, index, string(gone.anchor.side), nth, gone.anchor.entry))
		}
		if len(edit.keptHashes) > 0 {
			items = append(items, item("k", edit.keptHashes...))
		}
		if edit.resultHash != "" {
			items = append(items, item("p", edit.resultHash))
		}
	}
	return items
}

func item(letter string, fields ...string) string {
	escaped := []string{letter}
	for _, field := range fields {
		escaped = append(escaped, escape(field))
	}
	return strings.Join(escaped, ",")
}

func (s setting) String() string {
	if !s.set {
		return ""
	}
	return "=" + s.value
}

// parse returns an empty record unless all of text is well formed.
func parse(text string) record {
	items, ok := strings.CutPrefix(text, formatVersion+"@")
	if !ok || len(text) > maxSize {
		return record{}
	}
	var r record
	for item := range strings.SplitSeq(items, "@") {
		fields := strings.Split(item, ",")
		for i := range fields {
			fields[i], ok = unescape(fields[i])
			if !ok {
				return record{}
			}
		}
		if !r.read(fields[0], fields[1:]) {
			return record{}
		}
	}
	return r
}

// read adds one item to the record, and reports whether it is well formed.
func (r *record) read(letter string, fields []string) bool {
	switch {
	case letter == "d" && len(fields) == 1:
		r.displaced = append(r.displaced, fields[0])
		return true
	case letter == "o" && len(fields) == 0 && len(r.lists) == 1:
		r.olderPaths = append(r.olderPaths, r.lists[0])
		r.lists = nil
		return true
	case letter == "g" && len(fields) >= 3:
		r.saved = append(r.saved, savedEdits{marker: fields[0], markerValue: fields[1], names: fields[2:]})
		return true
	case len(r.saved) > 0:
		return r.saved[len(r.saved)-1].read(letter, fields)
	}
	return r.edits.read(letter, fields)
}

func (e *edits) read(letter string, fields []string) bool {
	startsEdit := len(fields) == 3 && cmdline.IsName(fields[0])
	switch {
	case letter == "v" && startsEdit:
		e.values = append(e.values, valueEdit{fields[0], parseSetting(fields[1]), parseSetting(fields[2])})
		return true
	case letter == "t" && startsEdit:
		e.trims = append(e.trims, trimEdit{fields[0], fields[1], fields[2]})
		return true
	case letter == "l" && startsEdit:
		kind := List(fields[1])
		e.lists = append(e.lists, listEdit{name: fields[0], kind: kind, wasSet: parseSetting(fields[2]).set})
		return kind == Directories || kind == Flags
	}
	return len(e.lists) > 0 && e.lists[len(e.lists)-1].read(letter, fields)
}

func (edit *listEdit) read(letter string, fields []string) bool {
	switch {
	case letter == "a" && len(fields) == 1:
		edit.added = append(edit.added, fields[0])
	case letter == "s" && len(fields) == 1:
		edit.shared = append(edit.shared, fields[0])
	case letter == "p" && len(fields) == 1:
		edit.resultHash = fields[0]
	case letter == "k" && len(fields) > 0:
		edit.keptHashes = fields
	case letter == "r" && len(fields) == 5:
		index, indexErr := strconv.Atoi(fields[1])
		nth, nthErr := strconv.Atoi(fields[3])
		edit.removed = append(edit.removed, removal{fields[0], index, anchor{side(fields[2]), nth, fields[4]}})
		return indexErr == nil && nthErr == nil && index >= 0
	default:
		return false
	}
	return true
}

func parseSetting(field string) setting {
	if value, ok := strings.CutPrefix(field, "="); ok {
		return setting{value, true}
	}
	return setting{}
}

func escape(field string) string {
	var text []byte
	for _, b := range []byte(field) {
		if cmdline.IsName(string(rune(b))) || strings.IndexByte("/.-:=", b) >= 0 {
			text = append(text, b)
		} else {
			text = hex.AppendEncode(append(text, '+'), []byte{b})
		}
	}
	return string(text)
}

func unescape(field string) (string, bool) {
	pieces := strings.Split(field, "+")
	for i, piece := range pieces[1:] {
		decoded, err := hex.DecodeString(piece[:min(2, len(piece))])
		if err != nil || len(decoded) != 1 {
			return "", false
		}
		pieces[i+1] = string(decoded) + piece[2:]
	}
	text := strings.Join(pieces, "")
	return text, !strings.Contains(text, "\x00")
}
