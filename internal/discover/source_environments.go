package discover

import (
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

func (s *search) offerLoaded() {
	s.offerEach("loaded", s.machine.Loaded(isRuntime))
}

func isRuntime(file string) bool {
	name, ok := cudalib.Parse(file)
	return ok && name.Stem == cudalib.Runtime
}

// environment is an active Python or conda environment.
type environment struct{ source, prefix string }

var environmentVariables = []string{"VIRTUAL_ENV", "CONDA_PREFIX"}

// environments yields the active environments. A variable that is not set has no prefix.
func (d *disk) environments(yield func(environment) bool) {
	for _, name := range environmentVariables {
		prefix := d.machine.Getenv(name)
		if !d.IsAbs(prefix) || !d.exists(prefix) {
			prefix = unquote(prefix)
		}
		if !yield(environment{name, prefix}) {
			return
		}
	}
	for _, dir := range d.pathDirs() {
		if prefix, ok := d.environmentOf(dir); ok && !yield(environment{"PATH", prefix}) {
			return
		}
	}
}

// environmentOf returns the environment whose programs are in a directory.
func (d *disk) environmentOf(dir string) (prefix string, ok bool) {
	prefix = dir // On Windows, a conda environment keeps python.exe in its prefix.
	if d.named(dir, "bin", "scripts") {
		if prefix = d.Dir(dir); d.Windows && d.named(prefix, "library") {
			prefix = d.Dir(prefix)
		}
	} else if !d.Windows {
		return "", false
	}
	return prefix, d.exists(d.Join(prefix, "pyvenv.cfg")) || d.exists(d.Join(prefix, "conda-meta"))
}

func (s *search) offerEnvironments() {
	seen := map[string]bool{}
	for env := range s.environments {
		switch key := s.Fold(s.Clean(env.prefix)); {
		case env.prefix == "":
			s.offerNothing(env.source, "not set")
		case !s.IsAbs(env.prefix):
			s.offer(env.source, env.prefix, finding{problem: "is a relative path"})
		case !seen[key]:
			if seen[key] = true; !s.offer(env.source, env.prefix, s.inEnvironment(s.tidy(env.prefix))) {
				return
			}
		}
	}
}

// inEnvironment finds an environment's own toolkit and its wheels, even if it lacks the file that marks it as one.
func (c *catalog) inEnvironment(prefix string) finding {
	found := c.identify(prefix)
	if !found.exact {
		found.installations = nil
	}
	found.installations = unique(append(found.installations, c.wheelsIn(prefix)...))
	return found
}

func (c *catalog) wheelsIn(prefix string) []*Installation {
	return c.enterAll(c.environmentWheels(c.real(prefix)))
}

func (c *catalog) enterAll(shapes []shape) []*Installation {
	var found []*Installation
	for _, s := range shapes {
		if entry := c.enter(s); entry.installation != nil {
			found = append(found, entry.installation)
		}
	}
	return newestFirst(unique(found))
}

// offerSitePackages offers the wheels of the user, and then of the system.
func (s *search) offerSitePackages() {
	for _, sites := range []struct {
		source string
		dirs   func() []string
	}{{"user site-packages", s.userSites}, {"system site-packages", s.systemSites}} {
		var shapes []shape
		for _, site := range sites.dirs() {
			shapes = append(shapes, s.siteWheels(site)...)
		}
		if !s.offer(sites.source, "", finding{installations: s.enterAll(shapes), problem: "no CUDA wheels"}) {
			return
		}
	}
}

func (d *disk) userSites() []string {
	base := d.variableDir("PYTHONUSERBASE", "")
	if !d.Windows {
		if base == "" {
			base = d.variableDir("HOME", ".local")
		}
		return d.prefixSites(base)
	}
	if base == "" {
		base = d.variableDir("APPDATA", "Python")
	}
	var sites []string
	for _, base := range append([]string{base}, d.storePythonBases()...) {
		for _, python := range d.pythonsIn(base) {
			sites = append(sites, d.Join(python, "site-packages"))
		}
	}
	return append(sites, d.prefixSites(d.pythonsIn(d.variableDir("LOCALAPPDATA", "Programs/Python"))...)...)
}

// storePythonBases are where the Microsoft Store's Pythons keep the user's packages.
func (d *disk) storePythonBases() []string {
	packages := d.variableDir("LOCALAPPDATA", "Packages")
	if packages == "" {
		return nil
	}
	bases := d.children(packages, startingWith("pythonsoftwarefoundation.python.3"))
	for i, app := range bases {
		bases[i] = d.Join(app, "LocalCache/local-packages")
	}
	return bases
}

func (d *disk) systemSites() []string {
	usual := []string{"/usr/local", "/usr"}
	if d.Windows {
		usual = append(d.pythonsIn(d.programFiles()), d.pythonsIn(`C:\`)...)
	}
	return d.prefixSites(unique(append(d.pathPython(), usual...))...)
}

// pathPython returns the prefix of the first Python on PATH, if any: a CI runner or a module keeps it anywhere.
func (d *disk) pathPython() []string {
	name := "python3"
	if d.Windows {
		name = "python"
	}
	python, err := d.pathSearch().First(name)
	if err != nil {
		return nil
	}
	prefix := d.Dir(d.real(python.File))
	if !d.Windows {
		prefix = d.Dir(prefix)
	}
	return []string{prefix}
}

func (d *disk) prefixSites(prefixes ...string) []string {
	var sites []string
	for _, prefix := range prefixes {
		if prefix != "" {
			sites = append(sites, d.sitePackages(prefix)...)
		}
	}
	return sites
}

func (d *disk) pythonsIn(dir string) []string {
	if dir == "" {
		return nil
	}
	return d.children(dir, func(name string) bool { return strings.HasPrefix(name, "python3") })
}

// variableDir returns a path below the directory that a variable names, or "" if it names none.
func (d *disk) variableDir(name, below string) string {
	if dir := unquote(d.machine.Getenv(name)); d.IsAbs(dir) {
		return d.Join(d.tidy(dir), below)
	}
	return ""
}
