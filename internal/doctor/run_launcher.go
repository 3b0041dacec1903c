package doctor

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/object"
)

// Many programs are started by a launcher, usually a shell script, that sets LD_LIBRARY_PATH. If the launcher
// overwrites the variable, a fix that exports it never reaches the program. This file detects that from the trace,
// and gives fixes that do reach the program.

// pathHandling says what became of the user's LD_LIBRARY_PATH on the way to a process.
type pathHandling uint8

const (
	pathKept     pathHandling = iota // The process got it, perhaps with more entries. This is also the default.
	pathReplaced                     // The process lacks at least one of the user's entries.
	// pathPerhapsReplaced means that the user's variable is empty and the process's is not. The trace cannot show
	// whether the launcher would have kept the user's entries.
	pathPerhapsReplaced
)

// pathHandlingOf compares the LD_LIBRARY_PATH that a process had with the user's.
func (r *run) pathHandlingOf(process trace.Process) pathHandling {
	had := process.SearchPath
	if r.framework != nil || !had.Complete {
		return pathKept
	}
	entries := r.loaderPath()
	if len(entries) == 0 {
		// LD_LIBRARY_PATH=/app/lib:$LD_LIBRARY_PATH leaves an empty entry where the user's would go.
		if len(had.LibraryPath) == 0 || slices.Contains(had.LibraryPath, "") {
			return pathKept
		}
		return pathPerhapsReplaced
	}
	// That the process has some of the user's entries proves nothing. A launcher's fixed value may name them too,
	// as it often does the driver's directory in a container.
	for _, entry := range entries {
		isEntry := func(dir string) bool { return r.paths.Clean(dir) == r.paths.Clean(entry) }
		// The trace has $ORIGIN expanded, and may list the entry as a part of an RPATH or of the system's directories.
		isInconclusive := search.TokenIn(entry) != "" || slices.ContainsFunc(had.Others, isEntry)
		if !isInconclusive && !slices.ContainsFunc(had.LibraryPath, isEntry) {
			return pathReplaced
		}
	}
	return pathKept
}

// loaderPathOf returns the directories of the LD_LIBRARY_PATH that a process had. On Windows they are those of PATH.
func (r *run) loaderPathOf(process trace.Process) []string {
	if r.pathHandlingOf(process) == pathReplaced {
		return process.SearchPath.LibraryPath
	}
	return slices.Concat(process.SearchPath.LibraryPath, r.loaderPath())
}

// describeLauncher returns a line of evidence if a launcher may keep the user's LD_LIBRARY_PATH from a process, or "".
func (r *run) describeLauncher(process trace.Process) string {
	// Leave out the subdirectories for particular processors, which the trace lists although they rarely exist.
	dirs := slices.DeleteFunc(slices.Clone(process.SearchPath.LibraryPath), func(dir string) bool {
		return !host.Exists(r.machine, ldso.Absolute(dir))
	})
	value := "another LD_LIBRARY_PATH"
	if len(dirs) > 0 {
		value = "LD_LIBRARY_PATH=" + r.joinLoaderPath(dirs)
	}
	switch handling := r.pathHandlingOf(process); {
	case handling == pathPerhapsReplaced:
		return "a launcher starts " + process.Program + " with " + value + ", and may replace any value that you set"
	case handling == pathReplaced && len(process.SearchPath.LibraryPath) == 0:
		return "a launcher starts " + process.Program + " without your LD_LIBRARY_PATH"
	case handling == pathReplaced:
		return "a launcher starts " + process.Program + " with " + value + ", in place of yours"
	}
	return ""
}

// useCopies returns alternative commands that make a process take the libraries of some faults from dirs.
// There is at least one, but it is "" if no command can do that.
func (r *run) useCopies(dirs []string, faults []fault) []string {
	prepend := r.prependToLoaderPath(dirs...)
	if prepend == "" || r.pathHandlingOf(faults[0].process) == pathKept {
		return []string{prepend}
	}
	inLauncher := commented(prepend, "put this line into the launcher, after it sets LD_LIBRARY_PATH")
	if preload := r.preload(r.filesToPreload(dirs, faults)...); preload != "" {
		return []string{preload, inLauncher}
	}
	return []string{inLauncher}
}

// preload returns a command that makes every program load some libraries first, whatever its LD_LIBRARY_PATH is.
// It returns "" if there are none, or if a path has a space or a colon, at which the loader splits LD_PRELOAD.
func (r *run) preload(files ...string) string {
	value := strings.Join(files, ":")
	if len(files) == 0 || !slices.Equal(search.SplitPreload(value), files) {
		return ""
	}
	return "export LD_PRELOAD=" + r.word(value) + `"${LD_PRELOAD:+:$LD_PRELOAD}"`
}

// filesToPreload returns the copies in dirs of the libraries of some faults, or nil if preloading cannot supply them.
//
// The launcher's shell and every program that it starts get LD_PRELOAD too, and none of them would start if a preloaded
// library lacked a dependency. So the result also has each dependency that the loader would not find by itself.
func (r *run) filesToPreload(dirs []string, faults []fault) []string {
	process := faults[0].process
	asLaunched := r.withLoaderPath(r.joinLoaderPath(r.loaderPathOf(process)))
	var names []string
	for _, tries := range byStem(faults) {
		at := slices.IndexFunc(tries, func(try fault) bool { return r.fileWithSoname(try.library.Name, dirs) != "" })
		if at < 0 {
			return nil
		}
		f := tries[at]
		names = append(names, f.library.Name)
		if !f.library.Opened {
			// The loader stopped at this library, and would miss these next.
			names = append(names, r.unreachable(asLaunched, r.topFileOf(f), process)...)
		}
	}
	withoutPath := r.withLoaderPath("")
	dirs = slices.Concat(dirs, r.loaderPathOf(process))
	var files []string
	for i := 0; i < len(names); i++ {
		file := r.fileWithSoname(names[i], dirs)
		if file == "" {
			return nil
		}
		if !slices.Contains(files, file) {
			files = append(files, file)
			names = append(names, r.unreachable(withoutPath, file, trace.Process{})...)
			names = append(names, r.partsToPreload(asLaunched, file, dirs)...)
		}
	}
	return files
}

// partsToPreload returns the libraries in dirs that file opens with dlopen, and that the loader of a machine would not
// find. For example, an NVRTC without an rpath loads, but compiles nothing until libnvrtc-builtins is preloaded too.
func (r *run) partsToPreload(machine host.Machine, file string, dirs []string) []string {
	library, err := object.Open(file)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(inspect.PartsOf(file, library), func(name string) bool {
		isFound := len(r.loaderCopies(machine, trace.Library{Name: name, AskedBy: file})) > 0
		return isFound || r.fileWithSoname(name, dirs) == ""
	})
}

// fileWithSoname returns the first usable library in dirs that has name as both its file name and its soname, or "".
// The loader matches a request with a preloaded library by soname, so libcublas.so.12 does not serve for libcublas.so.
func (r *run) fileWithSoname(name string, dirs []string) string {
	for _, dir := range dirs {
		path := r.paths.Join(dir, name)
		if !r.paths.IsAbs(path) || r.checkFile(path) != nil {
			continue
		}
		if file, err := object.Open(path); err == nil && file.Soname == name {
			return path
		}
	}
	return ""
}
