package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/pyenv"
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
		case discover.PathMalformed:
			// Our own search ignores an unmatched quote in PATH, but other programs lose all the entries after it.
			withoutQuotes := strings.ReplaceAll(e.machine.Getenv("PATH"), `"`, "")
			return warning("PATH has a stray quote").because(w.Text).fixedBy(e.set("PATH", withoutQuotes))
		}
	}
	exportsHelp := len(f.Evidence) > len(unsets)
	var toEdit []exports.RivalOption
	for _, rival := range exports.RivalOptions(e.found.Chosen) {
		f = f.because(rival.String())
		if exportsFix(rival) {
			exportsHelp = true
		} else {
			toEdit = append(toEdit, rival)
		}
	}
	switch {
	case len(f.Evidence) == 0:
		return ok("none is stale, and none disagrees")
	case exportsHelp:
		return f.fixedBy(e.reconcile()...)
	case len(toEdit) == 0:
		f.Summary = "a variable leads to no installation"
		return f.fixedBy(strings.Join(unsets, "; "))
	}
	commands := slices.Concat(unsets, e.removeOptions(toEdit))
	return f.fixedBy(commented(strings.Join(commands, "; "), "unless your build needs other files from that directory"))
}

// exportsFix reports whether applying the exports would remove or override an option that names another toolkit.
func exportsFix(rival exports.RivalOption) bool {
	return rival.Removable || rival.Overridable && !rival.Overridden
}

// removeOptions returns the commands that take some options out of their variables, and keep the other options.
func (e *exam) removeOptions(rivals []exports.RivalOption) (commands []string) {
	for _, variable := range exports.FlagVariables() {
		before := e.machine.Getenv(variable)
		after := cmdline.OfVariable(variable, e.paths.Windows).RemoveDirs(before, func(option cmdline.SearchOption) bool {
			return slices.ContainsFunc(rivals, func(rival exports.RivalOption) bool {
				return rival.Variable == variable && rival.Option == option.String()
			})
		})
		if after != before {
			commands = append(commands, e.setOrUnset(variable, strings.TrimSpace(after)))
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

// reconcile returns alternative commands, each of which applies the exports of one installation, so that all variables
// agree. There are two if the active conda or Python environment, or PATH, has another toolkit than the chosen one.
// Only the user knows which of the two is meant.
func (e *exam) reconcile() []string {
	chosen := e.found.Chosen
	forChosen := e.setUp(chosen)
	if e.Request.Root != "" || e.Request.Version != "" { // --root, --cuda or the pin says which toolkit is meant.
		return []string{forChosen}
	}
	forChosen = commented(forChosen, "CUDA %s, from %s", chosen.Version, chosen.Source)
	if framework, refuses := e.refusingFramework(); refuses {
		return []string{e.setUpForPython(framework), forChosen}
	}
	if active := e.activeToolkit(); active != nil {
		return []string{commented(e.setUp(active), "CUDA %s, from the active environment", active.Version), forChosen}
	}
	if other := e.toolkitOnPath(); other != nil {
		return []string{forChosen, commented(e.setUp(other), "CUDA %s, from PATH", other.Version)}
	}
	return []string{e.setUp(chosen)}
}

// activeToolkit returns the usable toolkit of the active conda or Python environment, unless that is the chosen one.
func (e *exam) activeToolkit() *discover.Installation {
	for _, prefix := range pyenv.ActivePrefixes(e.machine) {
		for i, candidate := range e.found.Candidates {
			_, inside := e.paths.Within(host.RealPath(e.machine, prefix), candidate.Root)
			switch {
			case inside && i == 0: // The first candidate is the chosen one.
				return nil
			case inside && candidate.Eligible && candidate.Complete():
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
