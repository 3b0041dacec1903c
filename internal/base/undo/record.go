// Package undo edits an environment, keeps a record of the edits in one variable, and takes them
// back later without losing what the user has changed in between.
package undo

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// Variable holds the record.
const Variable = "CUDA_ENV_UNDO"

// MaxSize is the length of the longest record. Windows allows a variable 32,767 characters.
const MaxSize = 32000

// A record is written as "1@ITEM@ITEM...", where an item is a letter and fields, joined by commas:
//
//	d,PATH                          an installation was reached by way of PATH
//	v,NAME,OLD,NEW                  a whole value changed; each is "=text", or empty for unset
//	t,NAME,OLD,NEW                  options were removed from a command line
//	l,NAME,KIND,SET                 a list changed; the items after it say how
//	a,ENTRY                         the entry was added
//	s,ENTRY                         that added entry is shared with another tool
//	r,ENTRY,INDEX,SIDE,NTH,ANCHOR   the entry was removed
//	h,BEFORE,AFTER                  digests of the whole list
//
// A variable can have several t or l items, the oldest first: see history. Release 1 wrote no t, s or h.
//
// Fields hold letters, digits and "/._-:=", with "+XX" for any other byte. Every shell and CI
// service can express that, whatever the recorded values hold.
type record struct {
	displaced []string
	values    []valueEdit
	trims     []trimEdit
	lists     []listEdit
}

const formatVersion = "1"

// A setting is a variable's state. An unset variable has no value.
type setting struct {
	value string
	set   bool
}

type valueEdit struct {
	name     string
	old, new setting
}

// Displaced returns the directories and files, in search order, by which an installation could
// be found before the exports removed or overwrote them. A damaged record has none.
func Displaced(value string) []string { return parse(value).displaced }

// OfDisplaced returns a record that undoes nothing, and for which Displaced gives paths.
func OfDisplaced(paths []string) string { return record{displaced: paths}.String() }

// MapValues returns a record with each value, entry and path passed through rewrite, whose variable is ""
// for a displaced path. The digests would no longer match, so they are left out. A damaged record gives "".
func MapValues(text string, rewrite func(variable, text string) string) string {
	r := parse(text)
	each := func(variable string, texts ...*string) {
		for _, text := range texts {
			if *text != "" {
				*text = rewrite(variable, *text)
			}
		}
	}
	all := func(variable string, texts []string) {
		for i := range texts {
			each(variable, &texts[i])
		}
	}
	all("", r.displaced)
	for i, edit := range r.values {
		each(edit.name, &r.values[i].old.value, &r.values[i].new.value)
	}
	for i, edit := range r.trims {
		each(edit.name, &r.trims[i].old, &r.trims[i].new)
	}
	for i, edit := range r.lists {
		all(edit.name, edit.added)
		all(edit.name, edit.shared)
		for j := range edit.removed {
			each(edit.name, &edit.removed[j].entry, &edit.removed[j].anchor.entry)
		}
		r.lists[i].before, r.lists[i].after = "", ""
	}
	if text = r.String(); text == formatVersion {
		return ""
	}
	return text
}

func (r record) String() string {
	items := []string{formatVersion}
	add := func(fields ...string) {
		for i, field := range fields {
			fields[i] = escape(field)
		}
		items = append(items, strings.Join(fields, ","))
	}
	for _, path := range r.displaced {
		add("d", path)
	}
	for _, edit := range r.values {
		add("v", edit.name, edit.old.String(), edit.new.String())
	}
	for _, edit := range r.trims {
		add("t", edit.name, edit.old, edit.new)
	}
	for _, edit := range r.lists {
		add("l", edit.name, string(edit.kind), setting{set: edit.wasSet}.String())
		for _, entry := range edit.added {
			add("a", entry)
		}
		for _, entry := range edit.shared {
			add("s", entry)
		}
		for _, gone := range edit.removed {
			add("r", gone.entry, strconv.Itoa(gone.index), string(gone.anchor.side), strconv.Itoa(gone.anchor.nth), gone.anchor.entry)
		}
		if edit.hasDigests() {
			add("h", string(edit.before), string(edit.after))
		}
	}
	return strings.Join(items, "@")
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
	if !ok || len(text) > MaxSize {
		return record{}
	}
	var r record
	for item := range strings.SplitSeq(items, "@") {
		fields := strings.Split(item, ",")
		for i := range fields {
			if fields[i], ok = unescape(fields[i]); !ok {
				return record{}
			}
		}
		if !r.read(fields[0], fields[1:]) {
			return record{}
		}
	}
	return r
}

func (r *record) read(letter string, fields []string) bool {
	last := len(r.lists) - 1
	switch {
	case letter == "d" && len(fields) == 1:
		r.displaced = append(r.displaced, fields[0])
		return true
	case letter == "v" && len(fields) == 3:
		r.values = append(r.values, valueEdit{fields[0], parseSetting(fields[1]), parseSetting(fields[2])})
		return cmdline.IsName(fields[0])
	case letter == "t" && len(fields) == 3:
		r.trims = append(r.trims, trimEdit{fields[0], fields[1], fields[2]})
		return cmdline.IsName(fields[0])
	case letter == "l" && len(fields) == 3:
		kind := List(fields[1])
		r.lists = append(r.lists, listEdit{name: fields[0], kind: kind, wasSet: parseSetting(fields[2]).set})
		return cmdline.IsName(fields[0]) && (kind == Directories || kind == Flags)
	case letter == "a" && len(fields) == 1 && last >= 0:
		r.lists[last].added = append(r.lists[last].added, fields[0])
		return true
	case letter == "s" && len(fields) == 1 && last >= 0:
		r.lists[last].shared = append(r.lists[last].shared, fields[0])
		return true
	case letter == "h" && len(fields) == 2 && last >= 0:
		r.lists[last].before, r.lists[last].after = digest(fields[0]), digest(fields[1])
		return len(fields[0])%hashSize == 0 && len(fields[1])%hashSize == 0
	case letter == "r" && len(fields) == 5 && last >= 0:
		index, indexErr := strconv.Atoi(fields[1])
		nth, nthErr := strconv.Atoi(fields[3])
		r.lists[last].removed = append(r.lists[last].removed, removal{fields[0], index, anchor{side(fields[2]), nth, fields[4]}})
		return indexErr == nil && nthErr == nil && index >= 0
	}
	return false
}

func parseSetting(field string) setting {
	if value, ok := strings.CutPrefix(field, "="); ok {
		return setting{value, true}
	}
	return setting{}
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func escape(field string) string {
	var text []byte
	for _, b := range []byte(field) {
		if isAlphanumeric(rune(b)) || strings.IndexByte("/._-:=", b) >= 0 {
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
