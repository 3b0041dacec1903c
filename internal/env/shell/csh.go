package shell

import (
	"errors"
	"fmt"
	"strings"
)

// csh prints for csh and tcsh, to be read by eval "`cuda-env --shell csh`" or by source.
type csh struct{ windows, tcsh bool }

// cshLineLimit is a little below the 4,096 bytes at which BSD's csh says "Word too long".
const cshLineLimit = 4000

func (c csh) set(name, value string) (string, error) {
	if name == "PATH" && c.windows {
		return "", errWindowsPath
	}
	if strings.Contains(value, "\n") {
		return "", errors.New("command substitution turns a newline into a space")
	}
	// History substitution reaches into quotes, and so does a backslash under backslash_quote.
	escaped := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`).Replace(value)
	line := "setenv " + name + " '" + escaped + "';\n"
	if !c.tcsh && len(line) > cshLineLimit {
		return "", fmt.Errorf("BSD's csh reads at most %d bytes a line: in tcsh, use --shell tcsh, which has no limit", cshLineLimit)
	}
	return line, nil
}

func (csh) unset(name string) string { return "unsetenv " + name + ";\n" }

func (csh) fail() string { return "false;\n" }
