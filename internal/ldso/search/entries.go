package search

import (
	"fmt"
	"strings"
)

// SplitLibraryPath splits a value of LD_LIBRARY_PATH as ld.so(8) describes: both ":" and ";" separate, and neither can
// be escaped. An empty entry means the working directory, but an empty value has no entries.
func SplitLibraryPath(value string) []string {
	if value == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(value, ";", ":"), ":")
}

// SplitPreload splits a value of LD_PRELOAD, in which spaces and colons separate.
func SplitPreload(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ':' || r == ' ' })
}

// Expand replaces $ORIGIN, $LIB and $PLATFORM in an entry of a search path. Each may be written with braces.
// origin is the directory of the file whose list it is.
func (d Distribution) Expand(entry, origin string) string {
	values := map[string]string{"ORIGIN": origin, "LIB": d.Lib, "PLATFORM": d.Platform}
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(entry, "$")
		expanded.WriteString(before)
		if !found {
			return expanded.String()
		}
		token, rest := cutToken(after)
		if token == "" {
			expanded.WriteByte('$')
		}
		expanded.WriteString(values[token])
		entry = rest
	}
}

// TokenIn returns the first of ORIGIN, LIB and PLATFORM that the loader would expand in an entry, or "".
func TokenIn(entry string) string {
	for _, after := range strings.Split(entry, "$")[1:] {
		if token, _ := cutToken(after); token != "" {
			return token
		}
	}
	return ""
}

// CheckDir returns an error for a directory that the loader would not read back unchanged from a list: it would split
// the name at one of the list's separators, or expand a token such as $ORIGIN in it. Neither can be escaped.
func CheckDir(dir, separators string) error {
	if at := strings.IndexAny(dir, separators); at >= 0 {
		return fmt.Errorf("the loader would split %q at the %q: rename it", dir, dir[at])
	}
	if token := TokenIn(dir); token != "" {
		return fmt.Errorf("the loader would expand $%s in %q: rename it", token, dir)
	}
	return nil
}

// cutToken reads the text after a "$". As in is_dst of glibc's elf/dl-load.c, a longer name such as $LIBRARY is no token.
func cutToken(text string) (token, rest string) {
	for _, token := range [...]string{"ORIGIN", "LIB", "PLATFORM"} {
		if rest, found := strings.CutPrefix(text, "{"+token+"}"); found {
			return token, rest
		}
		rest, found := strings.CutPrefix(text, token)
		if found && (rest == "" || !isNameByte(rest[0])) {
			return token, rest
		}
	}
	return "", text
}

func isNameByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'A' <= b && b <= 'Z' || 'a' <= b && b <= 'z'
}
