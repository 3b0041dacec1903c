package shell

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// powerShell prints ASCII alone, one statement a line: PowerShell decodes a program's output with
// the console's code page, takes typographic quotes for quotes, and pipes text line by line.
type powerShell struct{}

func (powerShell) set(name, value string) (string, error) {
	if err := requireUTF8(value); err != nil {
		return "", err
	}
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
	return "$env:" + name + ` = "` + text.String() + "\";\n", nil
}

func (powerShell) unset(name string) string { return "$env:" + name + " = $null;\n" }

// fail stops a script only if PowerShell reads it after the program has ended, as in
// `(cuda-env) | Invoke-Expression`. Before that, a throw becomes a mere "failed to run" error.
func (powerShell) fail() string { return "throw 'cuda-env failed';\n" }
