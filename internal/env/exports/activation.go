package exports

import (
	"fmt"
	"strconv"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// Deactivating a virtual or conda environment puts back the values that activating it saved. If the
// exports changed only the variables, deactivating would bring part of an earlier choice back: for
// example the PATH of CUDA 12.4 beside the C_INCLUDE_PATH of 13.0. So they change the saved values too.

const (
	venvMarker  = "VIRTUAL_ENV"
	condaMarker = "CONDA_PREFIX"

	// condaUnset is what the activation script of conda-forge's cuda-nvcc saves for a variable that is not set.
	condaUnset = "UNSET"
)

// planDeactivation plans the exports once more for each active environment, on the variables as they will
// be after it is deactivated.
func (p *planner) planDeactivation() {
	if path := pathBeforeVenv(p.in.Machine, p.start); path != "" {
		later := p.fork(venvMarker, envvar.Change{Name: "PATH", Value: path})
		later.planPath()
		p.PathAfterVenv = later.env.Getenv("PATH")
	}

	backups := condaBackups(p.lists, p.start, p.env)
	if len(backups) == 0 {
		return
	}
	var saved []envvar.Change
	for _, backup := range backups {
		saved = append(saved, backup.saved)
	}
	later := p.fork(condaMarker, saved...)
	later.planVariables()
	for _, backup := range backups {
		p.backups = append(p.backups, backup.holding(changeTo(p.lists, backup.saved.Name, later.env.Environ())))
	}
}

// fork returns a planner for the variables after a deactivation. Its warnings are not shown.
func (p *planner) fork(marker string, saved ...envvar.Change) *planner {
	later := *p
	later.Plan = Plan{Root: p.Root, NVCC: p.NVCC}
	later.alwaysPrinted = nil
	later.compiler = nil
	later.env = p.env.Fork(marker, saved)
	return &later
}

// pathBeforeVenv returns the PATH that the active virtual environment has saved, or "" if none is active.
// environ must be without our own edits.
//
// Most shells do not export the saved value, so we cannot read it. But `activate` puts the environment's
// programs in front of the PATH that it saves, so the saved value is what follows them.
func pathBeforeVenv(machine host.Machine, environ []string) string {
	paths, lists := host.Paths(machine), host.Lists(machine)
	venv, _ := lists.LookupEnv(environ, venvMarker)
	path, _ := lists.LookupEnv(environ, "PATH")
	if !paths.IsAbs(venv) {
		return ""
	}
	entries := lists.Split(path)
	for i, entry := range entries {
		dir := paths.Clean(entry)
		if paths.Equal(dir, paths.Join(venv, "bin")) || paths.Equal(dir, paths.Join(venv, "Scripts")) {
			saved, _ := lists.Join(entries[i+1:])
			return saved
		}
	}
	return ""
}

// A condaBackup is a variable, such as CONDA_BACKUP_CFLAGS, in which `conda activate` has saved the old value of
// another variable.
type condaBackup struct {
	name  string
	saved envvar.Change // What `conda deactivate` would do to the original variable if the exports had never run.
}

// condaBackups returns the backups of the variables that the exports may change.
func condaBackups(lists pathsearch.Syntax, environ []string, editor *undo.Editor) []condaBackup {
	if editor.Getenv(condaMarker) == "" {
		return nil
	}
	level, _ := strconv.Atoi(editor.Getenv("CONDA_SHLVL"))
	var backups []condaBackup
	for _, variable := range variables() {
		if variable == "PATH" || variable == undo.Variable {
			continue
		}
		// If a variable has several backups, the one that is restored last comes first here.
		for _, name := range []string{
			fmt.Sprintf("__CONDA_SHLVL_%d_%s", level-1, variable), // conda itself, for `conda env config vars`.
			"CONDA_BACKUP_" + variable,                            // conda-forge's compilers.
			variable + "_BACKUP",                                  // cuda-nvcc.
			variable + "_CONDA_NVCC_BACKUP",                       // nvcc_linux-64, for CUDA 11.
			"CONDA_CUPY_" + variable,                              // cupy.
		} {
			value, isSet := lists.LookupEnv(environ, name)
			if !isSet {
				continue
			}
			saved := envvar.Change{Name: variable, Value: value}
			if value == condaUnset {
				saved = envvar.Change{Name: variable, Unset: true}
			}
			backups = append(backups, condaBackup{name, editor.RevertSaved(condaMarker, saved)})
			break
		}
	}
	return backups
}

// holding returns the change to the backup variable that makes `conda deactivate` apply the wanted change to the
// original variable.
func (b condaBackup) holding(wanted envvar.Change) envvar.Change {
	if wanted.Unset && b.name == wanted.Name+"_BACKUP" {
		return envvar.Change{Name: b.name, Value: condaUnset}
	}
	return envvar.Change{Name: b.name, Value: wanted.Value}
}
