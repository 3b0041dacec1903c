package doctor

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
)

// Fixes are written for a POSIX shell, or for PowerShell on Windows.

// word quotes text so that the shell reads it as one argument.
func (e *exam) word(text string) string {
	if e.paths.Windows {
		return cmdline.QuotePowerShell(text)
	}
	return cmdline.Quote(text)
}

func (e *exam) words(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = e.word(text)
	}
	return strings.Join(quoted, " ")
}

// then joins two commands so that the second runs only if the first succeeds. (Windows PowerShell 5 has no &&.) An
// empty second means that no command can do that step. The first alone would fix nothing, so the result is empty too.
func (e *exam) then(first, second string) string {
	if second == "" {
		return ""
	}
	if e.paths.Windows {
		return first + "; if ($?) { " + second + " }"
	}
	return first + " && " + second
}

func (e *exam) set(name, value string) string {
	if e.paths.Windows {
		return "$env:" + name + " = " + e.word(value)
	}
	return "export " + name + "=" + e.word(value)
}

func (e *exam) unset(name string) string {
	if e.paths.Windows {
		return "Remove-Item Env:" + name
	}
	return "unset " + name
}

func (e *exam) setOrUnset(name, value string) string {
	if value == "" {
		return e.unset(name)
	}
	return e.set(name, value)
}

func (e *exam) browse(page string) string {
	switch {
	case e.paths.Windows:
		return "Start-Process " + page
	case e.inWSL():
		return "explorer.exe " + page
	}
	return "xdg-open " + page
}

// asOwnerOf adds sudo to a command that changes a directory, if this user cannot.
func (e *exam) asOwnerOf(dir, command string) string {
	if errors.Is(e.access(dir), fs.ErrPermission) {
		return "sudo " + command
	}
	return command
}
