package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// fish prints for the fish shell. It can set PATH as one string, because fish itself splits a variable whose name ends
// in PATH at the colons, and joins it again for its children.
type fish struct{ windows bool }

func (f fish) set(name, value string) (string, error) {
	if name == "PATH" && f.windows {
		return "", errWindowsPath
	}
	if name == "PATH" && slices.Contains(strings.Split(value, ":"), "") {
		return "", errors.New("fish turns an empty element of PATH into a dot")
	}
	var word strings.Builder
	for _, b := range []byte(value) {
		switch {
		case b == '\\' || b == '\'':
			word.Write([]byte{'\\', b})
		case isControl(rune(b)): // `eval (cuda-env)` would turn a bare newline into a space.
			fmt.Fprintf(&word, `'\x%02x'`, b)
		default:
			word.WriteByte(b)
		}
	}
	return "set -gx " + name + " '" + word.String() + "';\n", nil
}

func (f fish) replaceSavedPath(path string) (string, error) {
	statement, err := f.set(savedPath, path)
	return "if set -q " + savedPath + "; " + strings.TrimSuffix(statement, "\n") + " end;\n", err
}

// unset adds "or true", because erasing a variable that is not set has a non-zero status.
func (fish) unset(name string) string { return "set -e -g " + name + "; or true;\n" }

func (fish) fail() string { return "false;\n" }
