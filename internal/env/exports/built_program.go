package exports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// A Program is a built file that must be able to start after the exports, as --for-file asks.
//
// Normally the exports leave a toolkit off LD_LIBRARY_PATH if it would override the active Python's wheels.
// For a Program they put it there all the same, but after the wheels. So PyTorch keeps its own libraries, and
// the toolkit supplies only the others.
type Program struct {
	// CarriedDirs hold the CUDA libraries that come with the program. They go first on LD_LIBRARY_PATH, because the
	// loader searches that variable before the program's own RUNPATH.
	CarriedDirs []string
	// CanUse reports whether the libraries of some wheels are new enough for the program.
	CanUse func(wheels *discover.Installation) bool
}

// carriedDirs returns those of the program's CarriedDirs that may go on LD_LIBRARY_PATH. The program may be nil.
func (program *Program) carriedDirs(machine host.Machine) []string {
	paths := host.Paths(machine)
	if program == nil || paths.Windows {
		return nil
	}
	return slices.DeleteFunc(NotSystem(machine, program.CarriedDirs), func(dir string) bool {
		// A conda environment's lib would replace the libssl or libtinfo of every other program. It is not needed
		// either: conda's packages find it through DT_RPATH, which the loader searches before LD_LIBRARY_PATH.
		isCondas := host.Exists(machine, paths.Join(paths.Dir(dir), "conda-meta"))
		return isCondas || search.CheckDir(dir, ":;") != nil
	})
}

// wheelDirsForProgram returns the library directories of the active Python's wheels, which go before the toolkit's.
// It leaves out wheels that are too old for the program, with a warning.
func (p *planner) wheelDirsForProgram() (dirs []string) {
	for _, wheels := range p.otherActiveWheels() {
		if p.options.Program.CanUse(wheels) {
			dirs = append(dirs, wheels.LibraryPaths...)
			continue
		}
		problem := fmt.Sprintf("the active Python environment's wheels (%s) are too old for the file of --for-file", wheels)
		p.Warnings.Add(OtherToolkit, problem, fmt.Sprintf("%s overrides them, also for Python", p.in))
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return search.CheckDir(dir, ":;") != nil })
}

// WithoutToolkit plans the exports for a Program that needs no toolkit, on a machine that has none for it.
// They take any earlier exports back, and put the program's CarriedDirs on LD_LIBRARY_PATH.
func WithoutToolkit(machine host.Machine, options Options) (Plan, error) {
	lists := host.Lists(machine)
	editor := undo.NewEditor(lists, machine.Environ())
	if dirs := options.Program.carriedDirs(machine); len(dirs) > 0 && options.LDPath != LDNever {
		editor.Rewrite(loaderPath, undo.Directories, undo.Rewrite{Front: dirs, Drop: func(entry string) bool { return entry == "" }})
	}
	final, err := editor.Finish()
	if err != nil {
		return Plan{}, err
	}
	plan := Unset(machine)
	plan.Environ = final
	if !changeTo(lists, undo.Variable, final).Unset {
		edited := []string{loaderPath, undo.Variable}
		plan.Changes = slices.DeleteFunc(plan.Changes, func(change envvar.Change) bool { return slices.Contains(edited, change.Name) })
		for _, name := range edited {
			plan.Changes = append(plan.Changes, changeTo(lists, name, final))
		}
	}
	return plan, nil
}

// withoutEntries returns a value of LD_LIBRARY_PATH without some directories.
func withoutEntries(path string, dirs []string) string {
	isListed := func(entry string) bool { return slices.Contains(dirs, entry) }
	return strings.Join(slices.DeleteFunc(strings.Split(path, ":"), isListed), ":")
}
