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
	return c.statement("setenv "+name+" ", value)
}

func (c csh) replaceSavedPath(path string) (string, error) {
	return c.statement("if ($?"+savedPath+") set "+savedPath+"=", path)
}

// statement returns a line that ends in a quoted value.
func (c csh) statement(start, value string) (string, error) {
	if strings.Contains(value, "\n") {
		return "", errors.New("command substitution turns a newline into a space")
	}
	// Single quotes do not protect a "!" from history substitution, nor a backslash if tcsh's option
	// backslash_quote is set. So both are written outside the quotes, with an escape.
	escaped := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`).Replace(value)
	line := start + "'" + escaped + "';\n"
	if !c.tcsh && len(line) > cshLineLimit {
		return "", fmt.Errorf("BSD's csh reads at most %d bytes a line: in tcsh, use --shell tcsh, which has no limit", cshLineLimit)
	}
	return line, nil
}

func (csh) unset(name string) string { return "unsetenv " + name + ";\n" }

func (csh) fail() string { return "false;\n" }
