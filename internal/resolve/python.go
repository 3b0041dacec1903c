package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// Interpreter is the Python that the user's next command would run.
type Interpreter struct {
	Prefix string   // Empty if there is none.
	Sites  []string // The directories that it imports packages from, in its own order. Some may not exist.
}

// Python finds the active Python from files.
func Python(m host.Machine) Interpreter {
	isRelative := func(dir string) bool { return !host.Paths(m).IsAbs(dir) }
	python := Interpreter{Prefix: activePrefix(m), Sites: slices.DeleteFunc(host.Lists(m).Split(m.Getenv("PYTHONPATH")), isRelative)}
	if python.Prefix != "" {
		python.Sites = append(python.Sites, sitesOf(m, python.Prefix)...)
	}
	return python
}

// activePrefix prefers an environment on PATH to CONDA_PREFIX, because conda's base is often active under a virtual environment.
func activePrefix(m host.Machine) string {
	if prefix := directoryIn(m, "VIRTUAL_ENV"); prefix != "" {
		return prefix
	}
	paths, program := host.Paths(m), firstPython(m)
	prefix := prefixOf(m, program)
	if prefix != "" && (host.Exists(m, paths.Join(prefix, "pyvenv.cfg")) || host.Exists(m, paths.Join(prefix, "conda-meta"))) {
		return prefix
	}
	if prefix := directoryIn(m, "CONDA_PREFIX"); prefix != "" || program == "" {
		return prefix
	}
	if paths.Base(paths.Dir(program)) == "shims" {
		return cmp.Or(discover.NewSurvey(m).PyenvPrefix(), "/usr") // pyenv's version "system" has no prefix.
	}
	return prefixOf(m, host.RealPath(m, program))
}

func directoryIn(m host.Machine, variable string) string {
	for _, dir := range []string{m.Getenv(variable), version.Trim(m.Getenv(variable))} {
		if paths := host.Paths(m); paths.IsAbs(dir) && host.Exists(m, dir) {
			return paths.Clean(dir)
		}
	}
	return ""
}

func firstPython(m host.Machine) string {
	name := "python3"
	if host.Paths(m).Windows {
		name = "python"
	}
	for match := range (pathsearch.Search{Syntax: host.Lists(m), Program: true, Getenv: m.Getenv, Stat: m.Stat}).All(name) {
		return match.File
	}
	return ""
}

func prefixOf(m host.Machine, program string) string {
	if program == "" {
		return ""
	}
	paths := host.Paths(m)
	dir := paths.Dir(program)
	if paths.Windows && !strings.EqualFold(paths.Base(dir), "Scripts") {
		return dir
	}
	return paths.Dir(dir)
}

// sitesOf follows Python's site module: a virtual environment sees the user's and the base Python's
// packages only if pyvenv.cfg says so, and after its own.
func sitesOf(m host.Machine, prefix string) []string {
	paths := host.Paths(m)
	name := libraryName(m, prefix)
	settings, err := m.Lines(paths.Join(prefix, "pyvenv.cfg"), 2, func(line string) bool {
		return strings.HasPrefix(line, "home") || strings.HasPrefix(line, "include-system-site-packages")
	})
	if err != nil {
		return append(userSites(m, name), prefixSites(m, prefix, name)...)
	}
	values := map[string]string{}
	for _, line := range settings {
		key, value, _ := strings.Cut(line.Text, "=")
		values[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	sites := prefixSites(m, prefix, name)
	if home := values["home"]; strings.EqualFold(values["include-system-site-packages"], "true") && paths.IsAbs(home) {
		sites = slices.Concat(sites, userSites(m, name), prefixSites(m, prefixOf(m, paths.Join(home, "python")), name))
	}
	return sites
}

// libraryName returns "python3.12" for a Unix prefix. The interpreter's real name usually tells it,
// which saves listing a large lib directory.
func libraryName(m host.Machine, prefix string) string {
	paths := host.Paths(m)
	if paths.Windows {
		return paths.Base(prefix) // Python312, for a Python that its installer placed.
	}
	isVersioned := func(name string) bool {
		return strings.HasPrefix(name, "python3.") || strings.HasPrefix(name, "pypy3.")
	}
	if name := paths.Base(host.RealPath(m, paths.Join(prefix, "bin/python3"))); isVersioned(name) && host.Exists(m, paths.Join(prefix, "lib", name)) {
		return name
	}
	names, _ := m.List(paths.Join(prefix, "lib"), isVersioned)
	if len(names) == 0 {
		return "python3"
	}
	// By number: python3.9 is older than python3.12, and conda links python3.1 to it.
	return slices.MaxFunc(names, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
}

func prefixSites(m host.Machine, prefix, name string) []string {
	paths := host.Paths(m)
	if paths.Windows {
		return []string{paths.Join(prefix, "Lib/site-packages")}
	}
	if prefix != "/usr" {
		return []string{paths.Join(prefix, "lib", name, "site-packages"), paths.Join(prefix, "lib64", name, "site-packages")}
	}
	// pip installs under /usr/local. Debian says dist-packages, and Fedora keeps compiled packages in lib64.
	return slices.Concat([]string{"/usr/local/lib/" + name + "/dist-packages"}, prefixSites(m, "/usr/local", name),
		[]string{"/usr/lib/python3/dist-packages", "/usr/lib64/" + name + "/site-packages", "/usr/lib/" + name + "/site-packages"})
}

func userSites(m host.Machine, name string) []string {
	paths := host.Paths(m)
	variable, below, site := "HOME", ".local", paths.Join("lib", name, "site-packages")
	if paths.Windows {
		variable, below, site = "APPDATA", "Python", paths.Join(name, "site-packages")
	}
	base := m.Getenv("PYTHONUSERBASE")
	if base == "" {
		base = paths.Join(m.Getenv(variable), below)
	}
	if !paths.IsAbs(base) || m.Getenv("PYTHONNOUSERSITE") != "" {
		return nil
	}
	return []string{paths.Join(base, site)}
}
