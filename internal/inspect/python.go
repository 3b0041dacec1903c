package inspect

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// owner is what some of the input's files belong to: a wheel, an installed Python package, or else the input itself.
type owner struct {
	dir     string // The wheel, or the package's top directory. Empty for the rest.
	site    string // For an installed package, its site-packages directory.
	isWheel bool
	units   []*unit

	requirements requirements // Of a wheel.
	byVariant    map[string][]*unit
}

func (o *owner) isPython() bool { return o.dir != "" }

// installedOwner returns a new owner for a file on disk.
func installedOwner(path string) *owner {
	dir, site := pyenv.PackageOf(ldso.Absolute(path))
	return &owner{dir: dir, site: site}
}

// environmentCopy returns the library of this name that a package of a Python environment provides, or "".
// Frameworks load those by full path before their extensions, so the loader need not be able to find them.
func (c *checker) environmentCopy(site, name string) string {
	return c.sites.get(site, func() map[string]string { return pyenv.SharedLibraries(site) })[strings.ToLower(name)]
}

// preloads reports whether an installed package can be expected to load one of the environment's CUDA libraries before a file.
func (c *checker) preloads(u *unit, library needs.Identity) bool {
	startsWith := func(prefixes ...string) func(string) bool {
		return func(name string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		}
	}
	if startsWith("torch", "cupy", "jax", "tensorflow", "tensorrt", "onnxruntime", "paddle", "nvidia")(filepath.Base(u.owner.dir)) ||
		slices.ContainsFunc(u.file.Needed, startsWith("libtorch", "libc10", "torch_", "c10")) {
		return true
	}
	if _, required := c.requirementsOf(u).bring(library, u.file.OS); required {
		return true
	}
	source := readStart(filepath.Join(u.owner.dir, "__init__.py"), pyenv.MaxMetadata)
	return slices.ContainsFunc([]string{"CDLL", "LoadLibrary", "load_library", "add_dll_directory", "pathfinder", "import torch", "import cupy"},
		func(call string) bool { return bytes.Contains(source, []byte(call)) })
}

// requirementsOf returns the requirements of the wheel or the installed distribution that has a file.
func (c *checker) requirementsOf(u *unit) requirements {
	if u.owner.site == "" {
		return u.owner.requirements
	}
	return c.installed.get(u.owner.dir, func() requirements { return pyenv.InstalledRequirements(u.owner.dir) })
}

func isCondaPrefix(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "conda-meta"))
	return err == nil
}
