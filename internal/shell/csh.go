package shell

import (
	"errors"
	"strings"
)

// csh prints for csh and tcsh, to be read by eval "`cuda-env --shell csh`" or by source.
type csh struct{ windows bool }

func (c csh) set(name, value string) (string, error) {
	if name == "PATH" && c.windows {
		return "", errWindowsPath
	}
	if strings.Contains(value, "\n") {
		return "", errors.New("command substitution turns a newline into a space")
	}
	// History substitution reaches into quotes, and so does a backslash under backslash_quote.
	escaped := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`).Replace(value)
	return "setenv " + name + " '" + escaped + "';\n", nil
}

func (csh) unset(name string) string { return "unsetenv " + name + ";\n" }

func (csh) fail() string { return "false;\n" }
