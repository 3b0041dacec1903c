package inspect

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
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
	dir := filepath.Clean(ldso.Absolute(path))
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		if name := strings.ToLower(filepath.Base(parent)); name == "site-packages" || name == "dist-packages" {
			return &owner{dir: dir, site: parent}
		}
	}
	return &owner{}
}

// environmentCopy returns the library of this name that a package of a Python environment provides, or "".
// Frameworks load those by full path before their extensions, so the loader need not be able to find them.
func (c *checker) environmentCopy(site, name string) string {
	return c.sites.get(site, func() map[string]string { return sharedLibraries(site) })[strings.ToLower(name)]
}

// preloads reports whether an installed package can be expected to load one of the environment's CUDA libraries before a file.
func (c *checker) preloads(u *unit, library identity) bool {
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
	source := readStart(filepath.Join(u.owner.dir, "__init__.py"), maxMetadata)
	return slices.ContainsFunc([]string{"CDLL", "LoadLibrary", "load_library", "add_dll_directory", "pathfinder", "import torch", "import cupy"},
		func(call string) bool { return bytes.Contains(source, []byte(call)) })
}

// requirementsOf returns the requirements of the wheel or the installed distribution that has a file.
func (c *checker) requirementsOf(u *unit) requirements {
	if u.owner.site == "" {
		return u.owner.requirements
	}
	return c.installed.get(u.owner.dir, func() requirements { return installedRequirements(u.owner.dir) })
}

// sharedLibraries lists the libraries in the directories where wheels and conda keep them, by name in lower case.
func sharedLibraries(site string) map[string]string {
	var dirs []string
	for _, pattern := range []string{
		"nvidia/*/lib", "nvidia/*/lib64", "nvidia/*/*/lib", "nvidia/*/*/lib64", "nvidia/*/bin", "nvidia/*/bin/*", "nvidia/*/*/bin",
		"*/lib", "*/lib64", "*_libs", "*.libs",
	} {
		matches, _ := fs.Glob(os.DirFS(site), pattern) // The patterns are valid.
		for _, match := range matches {
			dirs = append(dirs, filepath.Join(site, match))
		}
	}
	if prefix := condaPrefixOf(site); prefix != "" {
		dirs = append(dirs, filepath.Join(prefix, "lib"), filepath.Join(prefix, "Library/bin"))
	}
	libraries := map[string]string{}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // One that cannot be listed provides nothing.
		for _, entry := range entries {
			if name := strings.ToLower(entry.Name()); libraries[name] == "" && (strings.Contains(name, ".so") || strings.HasSuffix(name, ".dll")) {
				libraries[name] = filepath.Join(dir, entry.Name())
			}
		}
	}
	return libraries
}

// condaPrefixOf returns the conda environment that a site-packages directory is in, or "".
func condaPrefixOf(site string) string {
	for _, up := range []string{"../../..", "../.."} { // Linux, and Windows.
		if prefix := filepath.Join(site, up); isCondaPrefix(prefix) {
			return prefix
		}
	}
	return ""
}

func isCondaPrefix(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "conda-meta"))
	return err == nil
}
