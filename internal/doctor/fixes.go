package doctor

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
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

// loaderEntry identifies an entry of LD_LIBRARY_PATH (on Windows, PATH) by a file that the loader finds through it.
type loaderEntry struct {
	file string
	// typed is the entry as the user wrote it, and conditional is true if it is one like "." or "$ORIGIN/lib". The
	// directory that such an entry means depends on the program, so it is matched by its text and not by file.
	typed       string
	conditional bool
}

// loaderPath returns the entries of LD_LIBRARY_PATH, or on Windows of PATH.
func (e *exam) loaderPath() []string {
	value := e.machine.Getenv(host.LoaderVariable(e.machine))
	if e.paths.Windows {
		return strings.Split(value, ";")
	}
	return search.SplitLibraryPath(value)
}

func (e *exam) joinLoaderPath(entries []string) string {
	if e.paths.Windows {
		return strings.Join(entries, ";")
	}
	return strings.Join(entries, ":")
}

func (e *exam) loaderPathWithout(unwanted ...loaderEntry) []string {
	return slices.DeleteFunc(e.loaderPath(), func(entry string) bool {
		dir := e.paths.Clean(strings.Trim(entry, `"`))
		return slices.ContainsFunc(unwanted, func(u loaderEntry) bool {
			isAsTyped := entry == u.typed && (u.conditional || entry != "")
			return isAsTyped || e.paths.IsAbs(dir) && host.SamePath(e.machine, dir, e.paths.Dir(u.file))
		})
	})
}

// dropFromLoaderPath returns a command that removes the entries that lead to some files from the loader's variable.
func (e *exam) dropFromLoaderPath(unwanted ...loaderEntry) string {
	return e.setOrUnset(host.LoaderVariable(e.machine), e.joinLoaderPath(e.loaderPathWithout(unwanted...)))
}

// prependToLoaderPath returns a command that puts directories first on the loader's path.
// It returns "" if there are none, or if one has a character that the variable cannot hold.
func (e *exam) prependToLoaderPath(dirs ...string) string {
	if len(dirs) == 0 {
		return ""
	}
	if e.paths.Windows {
		return "$env:PATH = " + e.word(e.joinLoaderPath(dirs)+";") + " + $env:PATH"
	}
	if slices.ContainsFunc(dirs, func(dir string) bool { return strings.ContainsAny(dir, ":;") }) {
		return ""
	}
	return "export LD_LIBRARY_PATH=" + e.word(e.joinLoaderPath(dirs)) + `"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`
}
