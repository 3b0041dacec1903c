package cmdline

import (
	"slices"
	"strings"
)

// A group is the arguments that one word gives to a tool. Most words give one. A word that the compiler
// passes on to another tool may give several: "-Wl,-rpath,/a" and "-Xlinker -rpath,/a" give "-rpath" and "/a".
type group struct {
	word      Word
	start     int      // The offset in the line: of the word, or of a separate "-Xlinker" before it.
	prefix    string   // The part of the word before its arguments, such as "-Wl,".
	arguments []string // An argument that has been removed is empty.
	isEdited  bool
}

func (s Syntax) groups(line string) []group {
	var groups []group
	words := s.Words(line)
	for i := 0; i < len(words); i++ {
		word := words[i]
		next := group{word: word, start: word.Start, prefix: passOnPrefix(word.Text), arguments: []string{word.Text}}
		switch {
		case next.prefix != "":
			next.arguments = strings.Split(word.Text[len(next.prefix):], ",")
		case passOnPrefix(word.Text+"=") != "" && i+1 < len(words):
			i++
			next.word = words[i]
			next.arguments = strings.Split(words[i].Text, ",")
		}
		groups = append(groups, next)
	}
	return groups
}

// passOnPrefix returns the start of a word whose rest gcc or nvcc passes on to another tool, or "".
func passOnPrefix(word string) string {
	for _, prefix := range []string{"-Wl,", "-Wp,", "-Xlinker=", "-Xcompiler=", "--linker-options=", "--compiler-options="} {
		if strings.HasPrefix(word, prefix) {
			return prefix
		}
	}
	return ""
}

// RemoveDirs calls unwanted for each directory that an option in line names, in order. It returns the line
// without those for which that is true. The rest of the line stays byte for byte.
func (s Syntax) RemoveDirs(line string, unwanted func(SearchOption) bool) string {
	groups := s.groups(line)

	// An option and its value may be in different groups, as in "-Wl,-rpath -Wl,/a".
	type argument struct {
		text  *string
		group *group
	}
	var arguments []argument
	for i := range groups {
		for j := range groups[i].arguments {
			arguments = append(arguments, argument{&groups[i].arguments[j], &groups[i]})
		}
	}
	replace := func(a argument, text string) {
		*a.text = text
		a.group.isEdited = true
	}

	for i := 0; i < len(arguments); i++ {
		name := arguments[i]
		option, head, ok := matchSearchOption(*name.text)
		if ok && head == "" {
			i++
		}
		if !ok || i == len(arguments) {
			continue
		}
		value := arguments[i]
		dirs, separator := s.splitDirs(strings.TrimPrefix(*value.text, head), option.Kind)
		var kept []string
		for _, dir := range dirs {
			option.Dir = dir
			if !unwanted(option) {
				kept = append(kept, dir)
			}
		}
		switch len(kept) {
		case len(dirs):
		case 0:
			replace(name, "")
			replace(value, "")
		default:
			replace(value, head+strings.Join(kept, separator))
		}
	}
	return s.rejoin(line, groups)
}

// splitDirs returns the directories in the value of one option.
func (s Syntax) splitDirs(value string, kind SearchKind) (dirs []string, separator string) {
	switch {
	case kind == ForLoading && !s.windowsPaths:
		return strings.Split(value, ":"), ":"
	case s.commaLists:
		return strings.Split(value, ","), ","
	}
	return []string{value}, ""
}

// rejoin builds the line again after its groups were edited. When a group is removed, the space before it is removed
// too. If the first groups are removed, the line keeps its original indentation.
func (s Syntax) rejoin(line string, groups []group) string {
	var result strings.Builder
	end := 0
	for _, g := range groups {
		space, written := line[end:g.start], line[g.start:g.word.End]
		end = g.word.End
		if g.isEdited {
			kept := slices.DeleteFunc(g.arguments, func(argument string) bool { return argument == "" })
			if len(kept) == 0 {
				continue
			}
			if word, ok := s.shorten(g.word, g.prefix+strings.Join(kept, ",")); ok {
				written = line[g.start:g.word.Start] + word
			}
		}
		if result.Len() == 0 {
			space = line[:groups[0].start]
		}
		result.WriteString(space + written)
	}
	return result.String() + line[end:]
}

// shorten returns how to write text on the command line. text is word.Text with some parts removed, where "," and ":"
// separate the parts. The remaining parts keep their original quotes and escapes if possible. In
// -Wl,-rpath,/a:\$$ORIGIN, for example, the last part is escaped for both Make and sh, and quoting it anew would break
// that.
func (s Syntax) shorten(word Word, text string) (written string, ok bool) {
	parts := func(text string) []string { return strings.Split(strings.ReplaceAll(text, ":", ","), ",") }
	writtenParts := parts(word.Written)
	rest := text
	for i, part := range parts(word.Text) {
		end := strings.IndexAny(rest+",", ",:")
		if rest != "" && rest[:end] == part {
			separator := rest[end:min(end+1, len(rest))]
			written += writtenParts[i] + separator
			rest = rest[end+len(separator):]
		}
	}
	if s.isOneWord(written, text) {
		return written, true
	}
	return s.Quote(text)
}
