package shell

import (
	"errors"
	"fmt"
)

// cmd prints for cmd.exe. Its lines must mean the same in a batch file and in a `for /f` loop, with or without delayed
// expansion. No escape works in all of these, so a value that would need an escape is refused.
type cmd struct{}

const cmdLineLimit = 8191

func (cmd) set(name, value string) (string, error) {
	for _, r := range value {
		switch {
		case r == '%' || r == '!' || r == '"':
			return "", fmt.Errorf("cmd has no escape for %c that works both in a batch file and at the prompt", r)
		case isControl(r):
			return "", errors.New("cmd cannot read a control character")
		case !isPrintableASCII(r):
			return "", errors.New("cmd reads letters outside ASCII by the console's code page")
		}
	}
	line := `set "` + name + "=" + value + `"`
	if len(line) > cmdLineLimit {
		return "", fmt.Errorf("cmd reads at most %d characters a line", cmdLineLimit)
	}
	return line + "\r\n", nil
}

func (c cmd) replaceSavedPath(path string) (string, error) {
	statement, err := c.set(savedPath, path)
	return "if defined " + savedPath + " " + statement, err
}

func (cmd) unset(name string) string { return `set "` + name + "=\"\r\n" }

// fail sets the error level in a child, because `exit /b 1` would close an interactive window.
func (cmd) fail() string { return "cmd /d /c exit 1\r\n" }
