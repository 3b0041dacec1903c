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

func (e *exam) word(text string) string {
	if e.paths.Windows {
		return cmdline.QuotePowerShell(text)
	}
	return cmdline.Quote(text)
}

// then joins two commands so that the second runs only if the first succeeds. Windows PowerShell 5 has no &&.
func (e *exam) then(first, second string) string {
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
	// typed is the entry as the user wrote it. It matters if conditional is true: the entry is then one like
	// "." or "$ORIGIN/lib", whose meaning depends on the working directory or the program.
	typed       string
	conditional bool
}

// dropFromLoaderPath returns a command that removes the entries that lead to some files from the loader's variable.
func (e *exam) dropFromLoaderPath(unwanted ...loaderEntry) string {
	name := host.LoaderVariable(e.machine)
	entries, join := search.SplitLibraryPath(e.machine.Getenv(name)), ":"
	if e.paths.Windows {
		entries, join = strings.Split(e.machine.Getenv(name), ";"), ";"
	}
	rest := slices.DeleteFunc(entries, func(entry string) bool {
		return slices.ContainsFunc(unwanted, func(u loaderEntry) bool {
			dir := e.paths.Clean(strings.Trim(entry, `"`))
			return entry == u.typed && (u.conditional || entry != "") ||
				e.paths.IsAbs(dir) && host.SamePath(e.machine, dir, e.paths.Dir(u.file))
		})
	})
	if value := strings.Join(rest, join); value != "" {
		return e.set(name, value)
	}
	return e.unset(name)
}

func (e *exam) prependToLoaderPath(dir string) string {
	return "export LD_LIBRARY_PATH=" + e.word(dir) + `"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`
}
