// Package pyenv finds Python and conda environments, and the directories in which they keep packages. It runs none of them.
package pyenv

import (
	"iter"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Environment is an active virtual or conda environment.
type Environment struct {
	Source string // The variable that led to it.
	Prefix string // As the variable has it. It is empty if the variable is not set.
}

// Environments yields VIRTUAL_ENV and CONDA_PREFIX, set or not, and then the environments whose programs are on PATH.
func Environments(d *disk.Disk) iter.Seq[Environment] {
	return func(yield func(Environment) bool) {
		for _, name := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
			prefix := d.Machine.Getenv(name)
			if !d.IsAbs(prefix) || !d.Exists(prefix) {
				prefix = disk.Unquote(prefix)
			}
			if !yield(Environment{name, prefix}) {
				return
			}
		}
		for _, dir := range d.VariableDirs("PATH") {
			if prefix, ok := environmentOf(d, dir); ok && !yield(Environment{"PATH", prefix}) {
				return
			}
		}
	}
}

// Active returns the Environments that exist, each once, with clean prefixes.
func Active(d *disk.Disk) []Environment {
	var active []Environment
	for env := range Environments(d) {
		if !d.IsAbs(env.Prefix) || !d.IsDir(env.Prefix) {
			continue
		}
		env.Prefix = d.Tidy(env.Prefix)
		if !slices.ContainsFunc(active, func(other Environment) bool { return d.Equal(other.Prefix, env.Prefix) }) {
			active = append(active, env)
		}
	}
	return active
}

// environmentOf returns the environment whose programs are in a directory.
func environmentOf(d *disk.Disk, dir string) (prefix string, ok bool) {
	prefix = dir // On Windows, a conda environment keeps python.exe in its prefix.
	if d.Named(dir, "bin", "scripts") {
		if prefix = d.Dir(dir); d.Windows && d.Named(prefix, "library") {
			prefix = d.Dir(prefix)
		}
	} else if !d.Windows {
		return "", false
	}
	if !d.Exists(d.Join(prefix, "pyvenv.cfg")) && !d.Exists(d.Join(prefix, "conda-meta")) {
		return "", false
	}
	_, sticky := d.IsShared(prefix) // Anyone could have put that file there.
	return prefix, !sticky
}

// maxCondaEnvironments limits the lines of environments.txt that are used.
const maxCondaEnvironments = 1000

// CondaEnvironments returns the prefixes that conda, mamba and micromamba have recorded for the user. Some may be gone.
func CondaEnvironments(d *disk.Disk) []string {
	file := d.Home(".conda/environments.txt")
	if file == "" {
		return nil
	}
	lines, _ := d.Machine.Lines(file, maxCondaEnvironments, d.IsAbs)
	prefixes := make([]string, len(lines))
	for i, line := range lines {
		prefixes[i] = d.Tidy(line.Text)
	}
	return disk.Unique(prefixes)
}

// firstOnPath returns the first Python on PATH, or "".
func firstOnPath(d *disk.Disk) string {
	name := "python3"
	if d.Windows {
		name = "python"
	}
	match, _ := d.OnPath().First(name)
	return match.File
}

// pathPrefix returns the prefix of the first Python on PATH, or "". A CI runner or a module may keep it anywhere.
func pathPrefix(d *disk.Disk) string {
	program := firstOnPath(d)
	if program == "" {
		return ""
	}
	prefix := d.Dir(d.Real(program))
	if !d.Windows {
		prefix = d.Dir(prefix)
	}
	return prefix
}

// PyenvPrefix returns the prefix of the Python that pyenv would run, if the first Python on PATH is one of its shims.
// Otherwise it returns "".
func PyenvPrefix(d *disk.Disk) string {
	shim := firstOnPath(d)
	if shim == "" || !d.Named(d.Dir(shim), "shims") {
		return ""
	}
	root := d.Dir(d.Dir(shim))
	name := pyenvVersion(d, root)
	if name == "" || name == "system" || strings.Contains(name, "..") || strings.ContainsAny(name, `*\`) {
		return ""
	}
	versions := d.Join(root, "versions")
	if prefix := d.Join(versions, name); d.IsDir(prefix) {
		return d.Real(prefix) // pyenv-virtualenv links an environment's name to versions/X/envs/NAME.
	}
	for _, prefix := range d.Glob(versions, name+".*") { // "3.12" means the newest 3.12.x.
		return prefix
	}
	return ""
}

// pyenvVersion follows pyenv's README: PYENV_VERSION, then the nearest .python-version, then the global file.
func pyenvVersion(d *disk.Disk, root string) string {
	if name, _, _ := strings.Cut(disk.Unquote(d.Machine.Getenv("PYENV_VERSION")), ":"); name != "" {
		return name
	}
	var files []string
	if dir, err := d.Machine.Getwd(); err == nil && d.IsAbs(dir) {
		for previous := ""; dir != previous; previous, dir = dir, d.Dir(dir) {
			files = append(files, d.Join(dir, ".python-version"))
		}
	}
	for _, file := range append(files, d.Join(root, "version")) {
		if lines, _ := d.Machine.Lines(file, 1, func(line string) bool { return line[0] != '#' }); len(lines) > 0 {
			return strings.Fields(lines[0].Text)[0]
		}
	}
	return ""
}
