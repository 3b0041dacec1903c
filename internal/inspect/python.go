package inspect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// owner is a group of the input's files that are installed together: a wheel, an installed Python package, or else all
// the files that are in neither.
type owner struct {
	dir     string // The wheel, or the installed package's top directory. Empty for files outside any package.
	site    string // For an installed package, its site-packages directory.
	isWheel bool
	units   []*unit

	requirements requirements       // For a wheel, its Requires-Dist lines.
	byVariant    map[string][]*unit // By unit.variantKey. It is filled on first use.
}

func (o *owner) isPython() bool { return o.dir != "" }

// installedOwner returns a new owner for a file on disk.
func installedOwner(path string) *owner {
	dir, site := pyenv.PackageOf(ldso.Absolute(path))
	return &owner{dir: dir, site: site}
}

// isModule reports whether a unit's name marks it as an extension module of Python, such as
// _C.cpython-312-x86_64-linux-gnu.so. Inside a package, so does any name that does not start with "lib".
func (u *unit) isModule() bool {
	name := strings.ToLower(filepath.Base(u.path))
	hasTag := strings.Contains(name, ".cpython-") || strings.Contains(name, ".abi3.") || strings.HasSuffix(name, ".pyd")
	inPackage := u.owner.isPython() && strings.HasSuffix(name, ".so") && !strings.HasPrefix(name, "lib")
	return u.file.Kind == object.Library && (hasTag || inPackage)
}

// isPythonsOwn reports whether a library is the interpreter itself: libpython3.12.so.1.0 or python312.dll.
func isPythonsOwn(library string) bool {
	return strings.HasPrefix(strings.TrimPrefix(strings.ToLower(library), "lib"), "python3")
}

// besidePythonOnWindows returns the copy of a DLL that an installed package gets from its Python: one in the directory of
// python.exe, or in Library\bin, which conda's Python adds to the search (conda-forge/python-feedstock issue 280).
func besidePythonOnWindows(u *unit, name string) ldso.Copy {
	if u.owner.site == "" || u.file.OS != "windows" || u.file.Kind != object.Library {
		return ldso.Copy{}
	}
	prefix := filepath.Join(u.owner.site, "../..")
	dirs := []string{prefix}
	if isCondaPrefix(prefix) {
		dirs = append(dirs, filepath.Join(prefix, "Library/bin"))
	}
	for _, dir := range dirs {
		if path := filepath.Join(dir, name); fileExists(path) {
			return ldso.Copy{Path: path, Source: search.Beside}
		}
	}
	return ldso.Copy{}
}

// sitesOf returns the site-packages from which a unit's Python imports. For a module
// outside any, such as one in a build directory, they are those of the active Python.
func (c *checker) sitesOf(u *unit) []string {
	if u.owner.site != "" {
		return []string{u.owner.site}
	}
	if u.isModule() && !u.owner.isWheel {
		return c.activeSites()
	}
	return nil
}

// environmentCopy returns the library of this name that any package of a unit's Python environment has, or "".
func (c *checker) environmentCopy(u *unit, name string) string {
	for _, site := range c.sitesOf(u) {
		if path := c.copyInSite(site, name); path != "" {
			return path
		}
	}
	return ""
}

func (c *checker) copyInSite(site, name string) string {
	return c.sites.get(site, func() map[string]string { return pyenv.SharedLibraries(site) })[strings.ToLower(name)]
}

// fromPythonsRPath returns the copy that a package's library gets through the RPATH of conda's python, which is PREFIX/lib.
// A program's RPATH also serves what it opens with dlopen, unless the file that asks has a RUNPATH.
func (c *checker) fromPythonsRPath(u *unit, parent *ldso.Node, name string) ldso.Copy {
	if u.owner.site == "" || u.file.Kind != object.Library || parent.File.RunPath != nil {
		return ldso.Copy{}
	}
	python := c.pythons.get(u.owner.site, func() *ldso.Node {
		path := filepath.Join(u.owner.site, "../../../bin/python")
		file, err := c.loader.Read(path)
		if err != nil || file.RPath == nil || file.Arch != u.file.Arch {
			return nil
		}
		return c.loader.Load(path, file, nil)[0]
	})
	if python == nil {
		return ldso.Copy{}
	}
	for found := range c.loader.Copies(python, name) {
		if found.Source == search.RPath {
			return found
		}
		break // The RPATH is searched first, so no later copy comes from it.
	}
	return ldso.Copy{}
}

// distributionsOf returns the installed distributions that have files in a unit's package.
func (c *checker) distributionsOf(u *unit) []pyenv.Distribution {
	if u.owner.site == "" {
		return nil
	}
	return c.installed.get(u.owner.dir, func() []pyenv.Distribution { return pyenv.DistributionsOf(u.owner.dir) })
}

// requirementsOf returns the requirements of the wheel or the installed package that has a unit.
func (c *checker) requirementsOf(u *unit) requirements {
	list := slices.Clone(u.owner.requirements)
	for _, distribution := range c.distributionsOf(u) {
		list = append(list, distribution.Requirements()...)
	}
	return list
}

// wasInstalled reports whether a unit's own package came with a library. If that library is missing, the package is damaged.
func (c *checker) wasInstalled(u *unit, library string) bool {
	return slices.ContainsFunc(c.distributionsOf(u), func(d pyenv.Distribution) bool { return d.Lists(library) })
}

func isCondaPrefix(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "conda-meta"))
	return err == nil
}
