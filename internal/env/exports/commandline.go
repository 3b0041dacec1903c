package exports

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/env/shell"
)

// A commandLine is the value of a flag variable, parsed so that directories can be removed from it
// while the rest stays byte for byte.
type commandLine struct {
	text    string
	dialect dialect
	groups  []group
}

// A dialect is how the readers of a flag variable parse it.
type dialect struct {
	cgo     bool // Quotes count only around a whole field, and there are no escapes.
	nvcc    bool // One option may have several directories, with commas between them.
	windows bool // A backslash is part of a path.
}

// A group is one word, or an option such as -Xlinker together with the word that it passes on.
type group struct {
	start, word, end int      // Offsets of the group, of its last word, and of its end.
	prefix           string   // Such as "-Wl,".
	arguments        []string // Without quotes. One that was removed is empty.
	edited           bool
}

// A searchKind is what an option's directory is searched for.
type searchKind int

const (
	forHeaders searchKind = iota
	forLinking
	forLoading
)

// A searchOption is one directory that an option names.
type searchOption struct {
	name string // As in "-I".
	kind searchKind
	dir  string
}

func (o searchOption) String() string {
	if len(o.name) == 2 {
		return o.name + o.dir
	}
	return o.name + " " + o.dir
}

// comesAfter reports whether the directory is searched after that of an earlier option.
// Options of different names, such as -I and -isystem, fill different lists.
func (o searchOption) comesAfter(earlier searchOption) bool {
	return strings.TrimLeft(o.name, "-") == strings.TrimLeft(earlier.name, "-") || o.kind == forLinking && earlier.kind == forLinking
}

func parseCommandLine(text string, d dialect) *commandLine {
	line := &commandLine{text: text, dialect: d}
	carrier := -1
	for at := 0; ; {
		start := len(text) - len(strings.TrimLeft(text[at:], whiteSpace))
		if start == len(text) {
			return line
		}
		word, length := d.readWord(text[start:])
		at = start + length
		next := group{start: start, word: start, end: at, arguments: []string{word}}
		switch prefix := passOnPrefix(word); {
		case carrier >= 0:
			next.start, next.arguments, carrier = carrier, strings.Split(word, ","), -1
		case prefix != "":
			next.prefix, next.arguments = prefix, strings.Split(word[len(prefix):], ",")
		case passOnPrefix(word+"=") != "":
			carrier = start
			continue
		}
		line.groups = append(line.groups, next)
	}
}

const whiteSpace = " \t\r\n"

// passOnPrefix returns the start of a word whose rest gcc or nvcc passes on to another tool, or "".
func passOnPrefix(word string) string {
	for _, prefix := range []string{"-Wl,", "-Wp,", "-Xlinker=", "-Xcompiler=", "--linker-options=", "--compiler-options="} {
		if strings.HasPrefix(word, prefix) {
			return prefix
		}
	}
	return ""
}

// readWord returns the first word of text without its quotes, and its length with them.
func (d dialect) readWord(text string) (word string, length int) {
	var letters []byte
	var quote byte
	for ; length < len(text); length++ {
		switch b := text[length]; {
		case quote == 0 && strings.IndexByte(whiteSpace, b) >= 0:
			return string(letters), length
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\'') && (!d.cgo || length == 0):
			quote = b
		case b == '\\' && quote != '\'' && !d.cgo && !d.windows && length+1 < len(text):
			length++
			letters = append(letters, text[length])
		default:
			letters = append(letters, b)
		}
	}
	return string(letters), length
}

// shorten writes text, which is a written word without some of its parts between "," and ":". The other
// parts keep their own quotes where that is possible: people escape $ORIGIN for both Make and the shell.
// It returns false if the dialect cannot express the text.
func (d dialect) shorten(written, text string) (string, bool) {
	const separators = ",:"
	split := func(s string) []string { return strings.Split(strings.ReplaceAll(s, ":", ","), ",") }
	word, _ := d.readWord(written)
	writtenParts, rest, shorter := split(written), text, ""
	for i, part := range split(word) {
		if end := strings.IndexAny(rest+",", separators); rest != "" && rest[:end] == part {
			separator := rest[end:min(end+1, len(rest))]
			shorter, rest = shorter+writtenParts[i]+separator, rest[end+len(separator):]
		}
	}
	if read, length := d.readWord(shorter + " "); read == text && length == len(shorter) {
		return shorter, true
	}
	if d.cgo {
		return CgoField(text)
	}
	return shell.Word(text), true
}

// matchOption recognises an option that names directories. joined is the part of the argument before
// them, or "" if they are in the next argument.
func matchOption(argument string) (option searchOption, joined string, ok bool) {
	for _, known := range []searchOption{
		{name: "-I"}, {name: "-isystem"}, {name: "-iquote"}, {name: "-idirafter"},
		{name: "--include-path"}, {name: "--system-include"}, {name: "--include-directory"},
		{name: "-L", kind: forLinking}, {name: "--library-path", kind: forLinking}, {name: "--library-directory", kind: forLinking},
		{name: "-rpath-link", kind: forLoading}, {name: "--rpath-link", kind: forLoading},
		{name: "-rpath", kind: forLoading}, {name: "--rpath", kind: forLoading}, {name: "-R", kind: forLoading},
	} {
		if rest, ok := strings.CutPrefix(argument, known.name); ok && rest == "" {
			return known, "", true
		} else if ok {
			return known, strings.TrimSuffix(argument, strings.TrimPrefix(rest, "=")), true
		}
	}
	return searchOption{}, "", false
}

// remove calls unwanted for each directory that an option names, and removes those for which it returns true.
func (line *commandLine) remove(unwanted func(searchOption) bool) {
	type place struct {
		group    *group
		argument *string
	}
	var places []place
	for i := range line.groups {
		for j := range line.groups[i].arguments {
			places = append(places, place{&line.groups[i], &line.groups[i].arguments[j]})
		}
	}
	for i := 0; i < len(places); i++ {
		name := places[i]
		option, joined, ok := matchOption(*name.argument)
		if ok && joined == "" {
			i++
		}
		if !ok || i == len(places) {
			continue
		}
		value := places[i]
		dirs, separator := line.dialect.splitDirectories(strings.TrimPrefix(*value.argument, joined), option.kind)
		count := len(dirs)
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { option.dir = dir; return unwanted(option) })
		switch len(dirs) {
		case count:
		case 0:
			*name.argument, *value.argument, name.group.edited, value.group.edited = "", "", true, true
		default:
			*value.argument, value.group.edited = joined+strings.Join(dirs, separator), true
		}
	}
}

func (d dialect) splitDirectories(value string, kind searchKind) (dirs []string, separator string) {
	switch {
	case kind == forLoading && !d.windows:
		return strings.Split(value, ":"), ":"
	case d.nvcc:
		return strings.Split(value, ","), ","
	}
	return []string{value}, ""
}

// String returns the text with the removals made. A removed group takes the space before it along,
// or if it was the first, the space after it.
func (line *commandLine) String() string {
	var text strings.Builder
	at, isFirst, lostFirst := 0, true, false
	for _, g := range line.groups {
		space, written := line.text[at:g.start], line.text[g.start:g.end]
		at = g.end
		if g.edited {
			kept := slices.DeleteFunc(slices.Clone(g.arguments), func(argument string) bool { return argument == "" })
			if len(kept) == 0 {
				lostFirst = lostFirst || isFirst
				continue
			}
			if word, ok := line.dialect.shorten(line.text[g.word:g.end], g.prefix+strings.Join(kept, ",")); ok {
				written = line.text[g.start:g.word] + word
			}
		}
		if isFirst && lostFirst {
			space = line.text[:line.groups[0].start]
		}
		text.WriteString(space + written)
		isFirst = false
	}
	return text.String() + line.text[at:]
}
