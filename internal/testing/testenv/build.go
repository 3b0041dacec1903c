package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Run runs a command that must succeed, and returns its standard output.
func Run(tb testing.TB, cmd *exec.Cmd) string {
	tb.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// Go runs the go command in the checkout, without cgo unless env says otherwise.
// A program that it builds does not know the address of NVIDIA's site, so no test can download from there.
func Go(tb testing.TB, env []string, args ...string) string {
	tb.Helper()
	cmd := exec.Command(Program(tb, "go"), args...)
	cmd.Dir = ModuleRoot()
	// go vet and debug information each take seconds for a target, and no test needs them.
	flags := os.Getenv("GOFLAGS") + " -vet=off '-ldflags=-w " + withoutSite + "'"
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS="+flags)
	cmd.Env = append(cmd.Env, env...)
	return Run(tb, cmd)
}

// SharedLibrary compiles C source into the Linux library at file, and returns file.
func SharedLibrary(tb testing.TB, file, source string, options ...string) string {
	tb.Helper()
	if runtime.GOOS != "linux" {
		Skip(tb, "needs Linux")
	}
	return compile(tb, "gcc", file, source, append([]string{"-fPIC"}, options...))
}

// DLL compiles C source into the Windows library at file, and returns file.
func DLL(tb testing.TB, file, source string, options ...string) string {
	tb.Helper()
	return compile(tb, "x86_64-w64-mingw32-gcc", file, source, options)
}

func compile(tb testing.TB, compiler, file, source string, options []string) string {
	tb.Helper()
	cmd := exec.Command(Program(tb, compiler), append([]string{"-shared", "-o", file, "-x", "c", "-", "-x", "none"}, options...)...)
	cmd.Stdin = strings.NewReader(source)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		tb.Fatal(err)
	}
	Run(tb, cmd)
	return file
}
