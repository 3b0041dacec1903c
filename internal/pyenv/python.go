// Package pyenv is the model of Python on a machine: which Python is active, where it imports packages from,
// and which CUDA frameworks it has. It reads files and variables, and never runs Python.
package pyenv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Python is an interpreter, and the directories that it imports from.
type Python struct {
	Program string   // The interpreter to run. Empty if none was found.
	Prefix  string   // Its sys.prefix. Empty if there is no Python.
	Sites   []string // The directories that it imports packages from, in its own order. Some may not exist.
}

// ActivePython returns the Python that the user's next command would run.
func ActivePython(m host.Machine) Python {
	d := plainDisk(m)
	python := Python{Sites: PathSites(d)}
	python.Prefix, python.Program = activePrefix(d)
	if python.Prefix != "" {
		python.Sites = append(python.Sites, importOrder(d, python.Prefix)...)
	}
	return python
}

// plainDisk returns a disk.Disk with an empty index. Unlike the one that the search uses, it lists a directory only
// when it is asked to.
func plainDisk(m host.Machine) *disk.Disk {
	return disk.New(m, disk.Index{Keep: func(string) bool { return false }})
}

// activePrefix returns the prefix and the interpreter of the active Python. If several environments are active, the
// first on PATH wins, as it does in the shell. That matters because conda's base environment often stays active, with
// CONDA_PREFIX set, under a virtual environment. VIRTUAL_ENV and CONDA_PREFIX decide only where PATH does not, as when
// a CI job sets VIRTUAL_ENV without changing PATH.
func activePrefix(d *disk.Disk) (prefix, program string) {
	venv := existingDir(d, "VIRTUAL_ENV")
	if venv != "" && !isOnPath(d, venv) {
		return venv, programIn(d, venv)
	}
	first := firstOnPath(d)
	if first != "" {
		if prefix := prefixOfProgram(d, first); isEnvironment(d, prefix) {
			return prefix, first
		}
	}
	if prefix := cmp.Or(venv, existingDir(d, "CONDA_PREFIX")); prefix != "" {
		if program := programIn(d, prefix); !isHidden(d, prefix, program) {
			return prefix, program
		}
	}
	switch {
	case first == "":
		return "", ""
	case isShim(d, first):
		// The shim chooses by the working directory, so name the interpreter that it would run from here.
		prefix := cmp.Or(pyenvPrefix(d), "/usr") // pyenv's version "system" has no prefix of its own.
		return prefix, programIn(d, prefix)
	}
	return pathPrefix(d), first
}

// isHidden reports whether an environment is on PATH, but an earlier directory there has an interpreter of the same
// name as program. Only the same name counts: /usr/bin/python3 does not hide an environment that has only bin/python.
func isHidden(d *disk.Disk, prefix, program string) bool {
	if program == "" || !isOnPath(d, prefix) {
		return false
	}
	match, _ := d.OnPath().First(d.Base(program))
	return match.File != "" && !d.Equal(prefixOfProgram(d, match.File), prefix)
}

// existingDir returns the directory that a variable names, or "" if it does not exist.
func existingDir(d *disk.Disk, variable string) string {
	if dir := variableValue(d, variable); d.IsAbs(dir) && d.Exists(dir) {
		return d.Tidy(dir)
	}
	return ""
}

// isOnPath reports whether PATH has the directory of an environment's programs.
func isOnPath(d *disk.Disk, prefix string) bool {
	return slices.ContainsFunc(d.VariableDirs("PATH"), func(dir string) bool {
		return d.Named(dir, "bin", "scripts") && d.Equal(d.Dir(dir), prefix)
	})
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

// pathPrefix returns the prefix of the first Python on PATH, after following links, or "" if there is none. It need not
// be /usr: a CI runner or an environment module may keep a Python anywhere.
func pathPrefix(d *disk.Disk) string {
	program := firstOnPath(d)
	if program == "" {
		return ""
	}
	return prefixOfProgram(d, d.Real(program))
}

// prefixOfProgram returns PREFIX for PREFIX/bin/python3, PREFIX\Scripts\python.exe and PREFIX\python.exe.
func prefixOfProgram(d *disk.Disk, program string) string {
	dir := d.Dir(program)
	if d.Windows && !d.Named(dir, "scripts") {
		return dir
	}
	return d.Dir(dir)
}

// programIn returns the interpreter of a prefix, or "" if it has none.
func programIn(d *disk.Disk, prefix string) string {
	names := []string{"bin/python3", "bin/python"}
	if d.Windows {
		names = []string{"Scripts/python.exe", "python.exe"}
	}
	for _, name := range names {
		if program := d.Join(prefix, name); d.Exists(program) {
			return program
		}
	}
	return ""
}

// importOrder returns the package directories of a prefix's Python, as Python's site module orders them.
// A virtual environment sees the user's and the base Python's packages only if its pyvenv.cfg says so,
// and then after its own. See https://docs.python.org/3/library/site.html.
func importOrder(d *disk.Disk, prefix string) []string {
	name := libraryName(d, prefix)
	own := prefixSites(d, prefix, name)
	lines, err := d.Machine.Lines(d.Join(prefix, "pyvenv.cfg"), 2, disk.HasPrefix("home", "include-system-site-packages"))
	if err != nil {
		return append(userSite(d, name), own...)
	}
	settings := map[string]string{}
	for _, line := range lines {
		key, value, _ := strings.Cut(line.Text, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	home := settings["home"] // The directory of the base Python's program.
	if !strings.EqualFold(settings["include-system-site-packages"], "true") || !d.IsAbs(home) {
		return own
	}
	base := prefixOfProgram(d, d.Join(home, "python"))
	return slices.Concat(own, userSite(d, name), prefixSites(d, base, name))
}

// libraryName returns the name of the directory that holds one Python version's packages:
// "python3.12" below a Unix prefix's lib, and "Python312" for a Python that the Windows installer placed.
func libraryName(d *disk.Disk, prefix string) string {
	if d.Windows {
		return d.Base(prefix)
	}
	isVersioned := disk.HasPrefix("python3.", "pypy3.")
	// bin/python3 is usually a link to python3.12 or the like. That gives the name without listing a large lib
	// directory.
	name := d.Base(d.Real(d.Join(prefix, "bin/python3")))
	if isVersioned(name) && d.Exists(d.Join(prefix, "lib", name)) {
		return name
	}
	names, _ := d.Machine.List(d.Join(prefix, "lib"), isVersioned)
	if len(names) == 0 {
		return "python3"
	}
	// Take the newest version. A longer name is newer: python3.12 comes after python3.9, and after the link python3.1
	// that conda makes.
	return slices.MaxFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
}

func prefixSites(d *disk.Disk, prefix, name string) []string {
	if d.Windows {
		return []string{d.Join(prefix, "Lib/site-packages")}
	}
	if prefix != "/usr" {
		return []string{d.Join(prefix, "lib", name, "site-packages"), d.Join(prefix, "lib64", name, "site-packages")}
	}
	// pip installs under /usr/local. Debian says dist-packages, and Fedora keeps compiled packages in lib64.
	return slices.Concat(
		[]string{"/usr/local/lib/" + name + "/dist-packages"},
		prefixSites(d, "/usr/local", name),
		[]string{"/usr/lib/python3/dist-packages", "/usr/lib64/" + name + "/site-packages", "/usr/lib/" + name + "/site-packages"},
	)
}

// userSite returns the directory of "pip install --user" for one Python version, or none if Python ignores it.
func userSite(d *disk.Disk, name string) []string {
	base := userBase(d)
	switch {
	case base == "" || d.Machine.Getenv("PYTHONNOUSERSITE") != "":
		return nil
	case d.Windows:
		return []string{d.Join(base, name, "site-packages")}
	}
	return []string{d.Join(base, "lib", name, "site-packages")}
}
