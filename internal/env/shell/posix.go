package shell

import (
	"strings"
	"unicode/utf8"
)

// posix prints for sh, bash and zsh.
type posix struct{ windows bool }

func (p posix) set(name, value string) (string, error) {
	if p.windows && name == "PATH" {
		// Git Bash, MSYS2 and Cygwin keep PATH in Unix form, and only they know their mounts.
		return `export PATH="$(/usr/bin/cygpath -up ` + singleQuoted(value) + ")\";\n", nil
	}
	return "export " + name + "=" + singleQuoted(value) + ";\n", nil
}

func (posix) unset(name string) string { return "unset " + name + ";\n" }

func (posix) fail() string { return "false;\n" }

// Word returns text as one word of a POSIX command line. It has quotes only if it needs them, so
// that ordinary words also survive an unquoted $(...), which removes none.
func Word(text string) string {
	if text != "" && isPlain(text) && text[0] != '=' { // zsh expands a leading =.
		return text
	}
	return singleQuoted(text)
}

func singleQuoted(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// isPlain reports whether no character of text means anything to a POSIX shell.
func isPlain(text string) bool {
	for _, b := range []byte(text) {
		alphanumeric := 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
		if !alphanumeric && b < utf8.RuneSelf && strings.IndexByte("_-+=/.,:@%", b) < 0 {
			return false
		}
	}
	return true
}
