// Package testenv gives tests the real things that they run against, or skips them with the reason.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	// toolkitsVariable names a directory that holds conda-12.4, conda-12.9, conda-13.0 and debian-11.8.
	toolkitsVariable = "CUDAENV_TEST_TOOLKITS"
	// noSkipVariable turns each skip into a failure, unless the test needs a GPU.
	noSkipVariable = "CUDAENV_TEST_NO_SKIP"
)

// Skip skips a test that lacks something that CI installs. In CI it fails the test.
func Skip(tb testing.TB, format string, args ...any) {
	tb.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv(noSkipVariable) != "" {
		tb.Fatalf("%s, and %s forbids skipping", reason, noSkipVariable)
	}
	tb.Skip(reason)
}

// Program returns the file of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	file, err := exec.LookPath(name)
	if err != nil {
		Skip(tb, "needs %s on PATH", name)
	}
	return file
}

// File returns path, which a Debian package of the given name installs.
func File(tb testing.TB, path, debianPackage string) string {
	tb.Helper()
	if _, err := os.Stat(path); err != nil {
		Skip(tb, "needs %s (Debian: %s)", path, debianPackage)
	}
	return path
}

// ShellEnviron returns a bare environment for a shell, with the given directories first on PATH.
func ShellEnviron(home string, path ...string) []string {
	return []string{
		"PATH=" + strings.Join(slices.Concat(path, []string{"/usr/bin", "/bin"}), ":"),
		"HOME=" + home, "LANG=C.UTF-8", "POWERSHELL_TELEMETRY_OPTOUT=1",
	}
}

// Conda returns the prefix of a real conda-forge CUDA environment: "12.4", "12.9" or "13.0".
func Conda(tb testing.TB, version string) string {
	tb.Helper()
	return fetched(tb, "conda-"+version)
}

// Debian returns the directory into which Debian's CUDA 11.8 packages are unpacked.
func Debian(tb testing.TB) string {
	tb.Helper()
	return fetched(tb, "debian-11.8")
}

func fetched(tb testing.TB, name string) string {
	tb.Helper()
	tree := filepath.Join(os.Getenv(toolkitsVariable), name)
	if _, err := os.Stat(tree); err != nil || !filepath.IsAbs(tree) {
		Skip(tb, "needs a real toolkit in $%s/%s: see docs/testing.md", toolkitsVariable, name)
	}
	return tree
}

// startDir is the directory in which the test program started, which is its package's when go test runs it.
var startDir, _ = os.Getwd()

// ModuleRoot returns the checkout in which the tests run: the nearest directory above the package that has a go.mod.
// The path of this source file would not do, because -trimpath removes it, and a test program may be copied to another machine.
func ModuleRoot() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return startDir
}
