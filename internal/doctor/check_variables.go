package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

func (e *exam) checkVariables() Finding {
	f := warning("the environment does not agree on one installation")
	var unsets []string
	for _, w := range e.found.Chosen.Warnings {
		if w.Variable != "" || w.Kind == discover.PathDisagrees {
			f = f.because(w.Text)
		}
		switch w.Kind {
		case discover.VariableStale:
			unsets = append(unsets, e.unset(w.Variable))
		case discover.PathMalformed: // Until it is repaired, other programs see another PATH than we do.
			return warning("PATH has a stray quote").because(w.Text).fixedBy(e.set("PATH", strings.ReplaceAll(e.machine.Getenv("PATH"), `"`, "")))
		}
	}
	exportsHelp := len(f.Evidence) > len(unsets)
	var toEdit []exports.RivalOption
	for _, rival := range exports.RivalOptions(e.found.Chosen) {
		if f = f.because(rival.String()); exportsFix(rival) {
			exportsHelp = true
		} else {
			toEdit = append(toEdit, rival)
		}
	}
	switch {
	case len(f.Evidence) == 0:
		return ok("none is stale, and none disagrees")
	case exportsHelp:
		return f.fixedBy(e.reconcile())
	case len(toEdit) == 0:
		f.Summary = "a variable leads to no installation"
		return f.fixedBy(strings.Join(unsets, "; "))
	}
	return f.fixedBy(commented(strings.Join(append(unsets, e.removeOptions(toEdit)...), "; "), "unless your build needs other files from that directory"))
}

func exportsFix(rival exports.RivalOption) bool {
	return rival.Removable || rival.Overridable && !rival.Overridden
}

// removeOptions returns the commands that take some options out of their variables. A variable in which
// an option is spelled in another way, such as with quotes, is unset.
func (e *exam) removeOptions(rivals []exports.RivalOption) (commands []string) {
	for _, variable := range exports.FlagVariables() {
		before := " " + e.machine.Getenv(variable) + " "
		value := before
		for _, rival := range rivals {
			if option := " " + rival.Option + " "; rival.Variable == variable && strings.Contains(before, option) {
				value = strings.ReplaceAll(value, option, " ")
			} else if rival.Variable == variable {
				value = ""
			}
		}
		switch rest := strings.TrimSpace(value); {
		case value == before:
		case rest == "":
			commands = append(commands, e.unset(variable))
		default:
			commands = append(commands, e.set(variable, rest))
		}
	}
	return commands
}

// exportsCleanFlags reports whether the exports would remove or override an option in a flag variable.
func (e *exam) exportsCleanFlags(variable string) bool {
	return slices.ContainsFunc(exports.RivalOptions(e.found.Chosen), func(rival exports.RivalOption) bool {
		return rival.Variable == variable && exportsFix(rival)
	})
}

// reconcile returns the exports that make the environment agree on one installation. If the active
// environment wants another than the chosen one, only the user knows which is meant, so it offers both.
func (e *exam) reconcile() string {
	chosen := e.found.Chosen
	forChosen := e.setUp(chosen)
	if e.Query.Root != "" || e.Query.Version != "" { // The user has already said which.
		return forChosen
	}
	forChosen = commented(forChosen, "CUDA %s, from %s", chosen.Version, chosen.Source)
	if framework, refuses := e.refusingFramework(); refuses {
		return either(e.setUpForPython(framework), forChosen)
	}
	if active := e.activeToolkit(); active != nil {
		return either(commented(e.setUp(active), "CUDA %s, from the active environment", active.Version), forChosen)
	}
	if other := e.toolkitOnPath(); other != nil {
		return either(forChosen, commented(e.setUp(other), "CUDA %s, from PATH", other.Version))
	}
	return e.setUp(chosen)
}

// activeToolkit returns the usable toolkit of the active conda or Python environment, unless that is the chosen one.
func (e *exam) activeToolkit() *discover.Installation {
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		prefix := e.machine.Getenv(variable)
		if !e.paths.IsAbs(prefix) {
			continue
		}
		for i, candidate := range e.found.Candidates {
			if _, inside := e.paths.Within(host.RealPath(e.machine, prefix), candidate.Root); inside && i == 0 {
				return nil
			} else if inside && candidate.Eligible && candidate.Complete() {
				return candidate.Installation
			}
		}
	}
	return nil
}

// toolkitOnPath returns the usable toolkit of the first nvcc on PATH, unless that is the chosen one.
func (e *exam) toolkitOnPath() *discover.Installation {
	nvcc, _ := e.nvccToRun()
	owners := e.survey.Owners(nvcc)
	for _, candidate := range e.found.Candidates[1:] {
		if candidate.Eligible && candidate.Complete() && slices.ContainsFunc(owners, candidate.Is) {
			return candidate.Installation
		}
	}
	return nil
}

func (e *exam) checkLibraries() Finding {
	in := e.found.Chosen
	shadows := e.survey.Shadows(in)
	if len(shadows) == 0 {
		return ok("no library of another version hides this toolkit's")
	}
	f := warning("the loader would take another version's library first")
	var listed []loaderEntry
	for _, shadow := range shadows {
		f = f.because(fmt.Sprintf("%s, by %s, belongs to %s", shadow.File, foundThrough(shadow.Source, shadow.Entry, shadow.Conditional), shadow.Owner))
		if shadow.Source == host.LoaderVariable(e.machine) {
			listed = append(listed, loaderEntry{shadow.File, shadow.Entry, shadow.Conditional})
		}
	}
	if len(listed) > 0 {
		return f.fixedBy(e.dropFromLoaderPath(listed...))
	}
	return f.fixedBy(e.setUp(in))
}
