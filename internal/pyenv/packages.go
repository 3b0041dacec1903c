package pyenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// The functions in this file read installed packages on the real machine. A snapshot does not record them.

// PackageOf returns the top directory of the installed package that holds a file, and that package's
// site-packages. Both are "" for a file outside any site-packages. The path must be absolute.
func PackageOf(file string) (dir, site string) {
	dir = filepath.Clean(file)
	for site = filepath.Dir(dir); site != dir; dir, site = site, filepath.Dir(site) {
		if name := strings.ToLower(filepath.Base(site)); name == "site-packages" || name == "dist-packages" {
			return dir, site
		}
	}
	return "", ""
}

// CondaPrefix returns the conda environment that a site-packages directory is in, or "".
func CondaPrefix(site string) string {
	for _, up := range []string{"../../..", "../.."} { // PREFIX/lib/python3.12/site-packages, and PREFIX\Lib\site-packages.
		prefix := filepath.Join(site, up)
		if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err == nil {
			return prefix
		}
	}
	return ""
}

// libraryPatterns are the directories below site-packages in which wheels keep shared libraries.
var libraryPatterns = []string{
	"nvidia/*/lib", "nvidia/*/lib64", "nvidia/*/*/lib", "nvidia/*/*/lib64", "nvidia/*/bin", "nvidia/*/bin/*", "nvidia/*/*/bin",
	"*/lib", "*/lib64", "*_libs", "*.libs",
	"*", // As in pyarrow/libarrow.so.2100.
}

// SharedLibraries returns the shared libraries of a site-packages directory's wheels and of its conda
// environment. The keys are the files' names in lower case.
func SharedLibraries(site string) map[string]string {
	var dirs []string
	for _, pattern := range libraryPatterns {
		matches, _ := fs.Glob(os.DirFS(site), pattern) // Glob fails only for a malformed pattern.
		for _, match := range matches {
			dirs = append(dirs, filepath.Join(site, match))
		}
	}
	if prefix := CondaPrefix(site); prefix != "" {
		dirs = append(dirs, filepath.Join(prefix, "lib"), filepath.Join(prefix, "Library/bin"))
	}
	libraries := map[string]string{}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A directory that cannot be listed provides nothing.
		for _, entry := range entries {
			name := strings.ToLower(entry.Name())
			isLibrary := strings.Contains(name, ".so") || strings.HasSuffix(name, ".dll")
			if isLibrary && libraries[name] == "" {
				libraries[name] = filepath.Join(dir, entry.Name())
			}
		}
	}
	return libraries
}
