package undo

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
)

// Activating a virtual or conda environment saves some variables, and deactivating it puts the saved
// values back, whatever was done in between. The exports therefore edit the saved values too. Those
// edits can differ from the edits of the variables themselves, so the record keeps both.

// savedEdits are the edits of the values that one activation has saved.
type savedEdits struct {
	marker, markerValue string   // The variable that tells which environment is active, such as VIRTUAL_ENV, and its value.
	names               []string // The variables that deactivating will overwrite.
	edits
}

// inEffect returns the recorded edits that produced the present values in env. Usually those are r.edits. But if a
// virtual or conda environment has been deactivated since, the variables that it had saved now hold the saved values.
// For these variables, the result has the edits of the saved values instead.
func (r record) inEffect(env environment) edits {
	current := r.edits
	for _, saved := range r.saved {
		if env.Getenv(saved.marker) != saved.markerValue {
			wasNotSaved := func(name string) bool { return !slices.Contains(saved.names, name) }
			current = current.filter(wasNotSaved).plus(saved.edits)
		}
	}
	return current
}

// RevertSaved undoes the recorded edits in a value that an activation has saved, such as that of CONDA_BACKUP_CFLAGS.
// saved is the change that deactivating would make, and the result is the same change without our edits. marker is the
// variable that names the active environment, such as CONDA_PREFIX.
func (e *Editor) RevertSaved(marker string, saved envvar.Change) envvar.Change {
	// If the environment was activated after our edits, it has saved the value that we gave the variable, so the
	// variable's own edits apply. Otherwise the record has separate edits for the saved value.
	made := e.earlier.inEffect(e.start)
	for _, earlier := range e.earlier.saved {
		if earlier.marker == marker && slices.Contains(earlier.names, saved.Name) {
			made = earlier.edits
		}
	}
	env := environment{syntax: e.syntax}
	env.put(saved.Name, setting{saved.Value, !saved.Unset})
	env.revert(made)
	reverted := env.get(saved.Name)
	return envvar.Change{Name: saved.Name, Value: reverted.value, Unset: !reverted.set}
}

type fork struct {
	marker, markerValue string
	names               []string
	editor              *Editor
}

// Fork returns a second editor, for the environment as it will be after a deactivation. marker is the variable that
// names the active environment, such as VIRTUAL_ENV. saved has the values that deactivating restores, without any edits
// of ours. The caller edits the fork, and writes the results into the variables that hold the saved values.
// [Editor.Finish] of e then records the fork's edits too.
func (e *Editor) Fork(marker string, saved []envvar.Change) *Editor {
	f := fork{marker: marker, markerValue: e.start.Getenv(marker)}
	f.editor = &Editor{environment: environment{e.syntax, slices.Clone(e.start.environ)}}
	f.editor.put(marker, setting{})
	for _, change := range saved {
		f.names = append(f.names, change.Name)
		f.editor.put(change.Name, setting{change.Value, !change.Unset})
	}
	e.forks = append(e.forks, f)
	return f.editor
}

func (f fork) savedEdits() savedEdits {
	isSaved := func(name string) bool { return slices.Contains(f.names, name) }
	return savedEdits{f.marker, f.markerValue, f.names, f.editor.edits.filter(isSaved)}
}
