package pyenv

import (
	"iter"
	"slices"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Environment is an active virtual or conda environment.
type Environment struct {
	Source string // The variable that led to it.
	Prefix string // The variable's value, not yet cleaned or checked. Empty if the variable is not set.
}

// Environments yields one Environment for VIRTUAL_ENV and one for CONDA_PREFIX, even if these variables are not set.
// Then it yields each environment whose bin directory is on PATH. A toolkit may be in any of them. For the one whose
// Python would run, see [ActivePython].
func Environments(d *disk.Disk) iter.Seq[Environment] {
	return func(yield func(Environment) bool) {
		for _, name := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
			if !yield(Environment{name, variableValue(d, name)}) {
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

// variableValue returns a variable that names a directory. It removes quotes, unless they are a part of the directory's name.
func variableValue(d *disk.Disk, name string) string {
	value := d.Machine.Getenv(name)
	if d.IsAbs(value) && d.Exists(value) {
		return value
	}
	return disk.Unquote(value)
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

// ActivePrefixes returns the prefixes of the [Active] environments.
func ActivePrefixes(m host.Machine) []string {
	var prefixes []string
	for _, env := range Active(plainDisk(m)) {
		prefixes = append(prefixes, env.Prefix)
	}
	return prefixes
}

// environmentOf returns the environment whose programs are in a directory.
func environmentOf(d *disk.Disk, dir string) (prefix string, ok bool) {
	prefix = dir // On Windows, a conda environment keeps python.exe in its prefix.
	if d.Named(dir, "bin", "scripts") {
		prefix = d.Dir(dir)
		if d.Windows && d.Named(prefix, "library") { // conda's PREFIX\Library\bin.
			prefix = d.Dir(prefix)
		}
	} else if !d.Windows {
		return "", false
	}
	return prefix, isEnvironment(d, prefix)
}

// isEnvironment reports whether a directory is the prefix of a virtual or conda environment.
// A directory like /tmp never is, because any user could have put a pyvenv.cfg there.
func isEnvironment(d *disk.Disk, prefix string) bool {
	if !d.Exists(d.Join(prefix, "pyvenv.cfg")) && !d.Exists(d.Join(prefix, "conda-meta")) {
		return false
	}
	_, sticky := d.IsShared(prefix)
	return !sticky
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
