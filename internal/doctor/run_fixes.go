package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/ldso/trace"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// fixFaults returns the alternative commands that make a run get past some faults. The first fault decides what kind of fix it is.
func (r *run) fixFaults(faults []fault) []string {
	first := faults[0]
	if found := r.results["driver-library"]; found.isProblem() && needs.Identify(first.library.Name).FromDriver {
		// If the driver is intact but out of the loader's reach, that check's fix sets LD_LIBRARY_PATH.
		isOutOfReach := r.driver.Path != "" && r.driver.Fault == nil
		if !isOutOfReach || r.pathHandlingOf(first.process) == pathKept {
			return found.alternatives
		}
	}
	var commands []string
	if first.kind == missing {
		commands = r.supply(slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.kind != missing }))
	} else if first.library.Name != "" {
		commands = r.replace(first)
	}
	commands = slices.DeleteFunc(commands, func(command string) bool { return command == "" })
	if needer := r.fileOf(first.needer); len(commands) == 0 && needer != "" {
		reason := "shows what this file needs: no library on this machine suits it"
		if first.kind == mixed {
			reason = "this file asked for the second release"
		}
		return []string{commented("cuda-env inspect "+r.word(needer), "%s", reason)}
	}
	return commands
}

// supply returns the fixes for missing libraries. If this machine has a copy of each, the fix makes the loader find
// those. Otherwise it also installs the rest.
func (r *run) supply(faults []fault) []string {
	var dirs []string
	var lacking []fault
	for _, tries := range byStem(faults) {
		found, stillLacking := r.supplyOne(tries, dirs)
		dirs = disk.Unique(append(dirs, found...))
		lacking = append(lacking, stillLacking...)
	}
	first := faults[0]
	dirs = r.shielded(dirs, first)
	if len(lacking) == 0 {
		// If the missing file belongs to an installed wheel, reinstalling the wheel is better than using another copy.
		return r.byMerit(r.reinstallWheel(first), r.useCopies(dirs, faults), first)
	}
	useFound := r.prependToLoaderPath(dirs...)
	installs := slices.DeleteFunc(r.install(lacking), func(command string) bool { return command == "" })
	for i := range installs {
		if useFound != "" {
			installs[i] = r.then(useFound, installs[i])
		}
		if r.pathHandlingOf(first.process) != pathKept {
			// Getting past the launcher takes the paths of the new files, which are known only after the install.
			installs[i] = commented(installs[i], "then run doctor again, because the launcher may hide the new files")
		}
	}
	return installs
}

// byStem groups the faults that are attempts to open different versions of one CUDA library. A program that tries
// libnvrtc.so.13 and then libnvrtc.so.12 needs only one of them.
func byStem(faults []fault) [][]fault {
	var groups [][]fault
	indexes := map[string]int{}
	for _, f := range faults {
		key := f.library.Name
		if f.library.Opened && isCUDA(key) {
			key = needs.Identify(key).Stem
		}
		if _, seen := indexes[key]; !seen {
			indexes[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[key]] = append(groups[indexes[key]], f)
	}
	return groups
}

// supplyOne handles one group of byStem. It returns the directories to put on the loader's path, and a fault for each
// library of which this machine has no copy. earlierDirs are the directories chosen for the other groups.
//
// The real loader stops at the first missing library, so the trace shows only that one. supplyOne asks package ldso
// which libraries would be missing next, and covers those too.
func (r *run) supplyOne(tries []fault, earlierDirs []string) (dirs []string, lacking []fault) {
	f, file := tries[0], ""
	for _, try := range tries {
		// If the program opens a whole path, such as /opt/cuda/lib64/libcublas.so, LD_LIBRARY_PATH cannot supply a copy.
		if try.library.Source != search.ByPath && file == "" {
			f, file = try, r.copyFor(try)
		}
	}
	if file == "" {
		lacking = tries
	} else {
		dirs = []string{r.paths.Dir(file)}
	}
	top := file
	if !f.library.Opened {
		top = r.topFileOf(f)
	}
	seen := map[string]bool{f.library.Name: true}
	for grew := top != ""; grew; {
		grew = false
		machine := r.withLoaderPath(r.joinLoaderPath(slices.Concat(earlierDirs, dirs, r.loaderPathOf(f.process))))
		for _, name := range r.unreachable(machine, top, f.process) {
			if seen[name] || r.NoGPU && needs.Identify(name).FromDriver {
				continue
			}
			seen[name] = true
			next := fault{kind: missing, library: trace.Library{Name: name, AskedBy: top}, process: f.process, needer: top}
			if file := r.copyFor(next); file != "" {
				dirs, grew = append(dirs, r.paths.Dir(file)), true
			} else {
				lacking = append(lacking, next)
			}
		}
	}
	return dirs, lacking
}

// topFileOf returns the file that needs a fault's library, directly or through other libraries: either the program
// itself, or a library that it opened with dlopen.
func (r *run) topFileOf(f fault) string {
	root := rootOf(f.process, f.library)
	if root.Opened {
		return ldso.Absolute(root.Path)
	}
	return r.fileOf(root.AskedBy)
}

// shielded returns dirs, the directories that a fix puts on LD_LIBRARY_PATH, with more in front of them if need be. One
// of dirs may hold another release of a CUDA library that the process already finds, such as PyTorch's own cuBLAS. The
// directory of the process's present copy then goes first, so that it keeps that copy.
func (r *run) shielded(dirs []string, f fault) []string {
	var shields []string
	for _, library := range f.process.Libraries {
		if needs.Identify(library.Name).Row == needs.Identify(f.library.Name).Row {
			continue // The parts of one library must all come from the new directory.
		}
		canBeHidden := library.Source == search.RunPath || library.Source == search.LibraryPath
		isHidden := func(dir string) bool {
			rival := r.paths.Join(dir, library.Name)
			return host.Exists(r.machine, rival) && !r.isSameRelease(rival, library.Path)
		}
		if library.Outcome != trace.NotMapped && canBeHidden && isCUDA(library.Name) && slices.ContainsFunc(dirs, isHidden) {
			shields = append(shields, r.paths.Dir(host.RealPath(r.machine, library.Path)))
		}
	}
	return disk.Unique(append(shields, dirs...))
}

// replace returns the fixes for a library that the loader found, and that is at fault.
func (r *run) replace(f fault) []string {
	library := f.library
	if r.isPreloaded(library) {
		rest := slices.DeleteFunc(search.SplitPreload(r.machine.Getenv("LD_PRELOAD")), func(entry string) bool { return entry == library.Name })
		return []string{r.setOrUnset("LD_PRELOAD", strings.Join(rest, ":"))}
	}
	entry, isUsersEntry := r.entryOf(library)
	if isUsersEntry && r.worksWithout(entry, f) {
		return []string{r.dropFromLoaderPath(entry)}
	}
	if repair := r.repairInStore(f); repair != "" {
		return []string{repair}
	}
	useCopy := []string{""}
	switch file := r.copyFor(f); {
	case file == "":
	case library.Source == search.RPath, library.Source == search.LibraryPath && !isUsersEntry, library.Source == search.ByPath && f.kind == outdated:
		// An RPATH, a launcher's own LD_LIBRARY_PATH and a whole path all win over the user's LD_LIBRARY_PATH.
		// A preloaded library wins over them in turn.
		useCopy = []string{r.preload(file)}
	case library.Source != search.ByPath:
		dirs := r.shielded([]string{r.paths.Dir(file)}, f)
		// shielded may have added the directory of the bad copy, which would then still be loaded.
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return host.SamePath(r.machine, dir, r.paths.Dir(library.Path)) })
		useCopy = r.useCopies(dirs, []fault{f})
	}
	reinstall := r.reinstallWheel(f)
	if useCopy[0] != "" || reinstall != "" {
		return r.byMerit(reinstall, useCopy, f)
	}
	if f.kind == mixed {
		return nil
	}
	return r.install([]fault{f})
}

// entryOf returns the entry of LD_LIBRARY_PATH that led to a library. It reports false if the user's own
// variable has none, as when a launcher script added the entry.
func (r *run) entryOf(library trace.Library) (loaderEntry, bool) {
	for _, entry := range r.loaderPath() {
		dir := ldso.Absolute(cmp.Or(entry, "."))
		if library.Source == search.LibraryPath && host.SamePath(r.machine, dir, r.paths.Dir(ldso.Absolute(library.Path))) {
			return loaderEntry{file: ldso.Absolute(library.Path), typed: entry, conditional: !r.paths.IsAbs(entry)}, true
		}
	}
	return loaderEntry{}, false
}

// worksWithout reports whether a process would get a good copy of a fault's library without one entry of
// LD_LIBRARY_PATH, and would still find everything else that it took from there.
func (r *run) worksWithout(entry loaderEntry, f fault) bool {
	machine := r.withLoaderPath(r.joinLoaderPath(r.loaderPathWithout(entry)))
	for _, library := range f.process.Libraries {
		if library.Source != search.LibraryPath || r.paths.Dir(library.Path) != r.paths.Dir(f.library.Path) {
			continue
		}
		copies := r.loaderCopies(machine, library)
		if len(copies) == 0 || r.checkFile(copies[0].Path) != nil || host.SamePath(r.machine, copies[0].Path, f.library.Path) {
			return false
		}
		if library.Name == f.library.Name && f.cures != nil && !f.cures(copies[0].Path) {
			return false
		}
	}
	return true
}

// restore returns the fixes for a component that the run reports as broken, although the trace shows no fault in it.
func (r *run) restore(name component.Name) []string {
	for _, process := range r.processes {
		for _, library := range process.Libraries {
			if row := needs.Identify(library.Name).Row; row != nil && row.Name == name && library.Outcome == trace.Loaded {
				return r.fixFaults([]fault{{kind: outdated, library: library, process: process, needer: library.AskedBy}})
			}
		}
	}
	return settingUp(name)(r)
}
