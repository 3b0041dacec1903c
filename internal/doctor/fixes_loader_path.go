package doctor

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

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
	return ldso.PrependCommand(e.paths.Windows, dirs...)
}
