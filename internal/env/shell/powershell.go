package shell

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// powerShell prints only ASCII, one statement a line: PowerShell decodes a program's output with
// the console's code page, takes typographic quotes for quotes, and pipes text line by line.
type powerShell struct{}

func (powerShell) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
	return "$env:" + name + " = " + powerShellExpandable(value) + ";\n", nil
}

// PowerShellWord returns text as one quoted word of a PowerShell command line, using only ASCII.
func PowerShellWord(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !isPrintableASCII(r) }) {
		return powerShellExpandable(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// powerShellExpandable writes a string in double quotes, the only kind that has escapes.
func powerShellExpandable(value string) string {
	var text strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		switch r := rune(unit); {
		case r == '`' || r == '$' || r == '"':
			text.WriteString("`" + string(r))
		case isPrintableASCII(r):
			text.WriteRune(r)
		default: // Windows PowerShell 5.1 has no `u{...}.
			fmt.Fprintf(&text, "$([char]0x%x)", unit)
		}
	}
	return `"` + text.String() + `"`
}

func (powerShell) unset(name string) string { return "$env:" + name + " = $null;\n" }

// fail stops a script only if PowerShell reads it after the program has ended, as in
// `(cuda-env) | Invoke-Expression`. Before that, a throw becomes a mere "failed to run" error.
func (powerShell) fail() string { return "throw 'cuda-env failed';\n" }
