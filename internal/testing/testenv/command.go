package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// builtPrograms maps the go command's variables and arguments to the program that this process has built with them.
var builtPrograms sync.Map

// Command puts cuda-env at file, and returns file. A name that ends in .exe gets the Windows build.
// The file is a hard link to a program that all tests share, so do not write to it.
func Command(tb testing.TB, file string) string {
	tb.Helper()
	var env []string
	if strings.HasSuffix(file, ".exe") {
		env = []string{"GOOS=windows", "GOARCH=amd64"}
	}
	return Build(tb, file, env, "./cmd/cuda-env")
}

// Build is like Command for any program of the checkout. The arguments are those of go build, without -o.
func Build(tb testing.TB, file string, env []string, args ...string) string {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.Link(buildOnce(tb, env, args), file); err != nil {
		tb.Fatal(err)
	}
	return file
}

// buildOnce builds into a file whose name depends only on the checkout and the arguments. go build does not link
// an output that is up to date, so the test programs of all packages share one link, which takes seconds.
func buildOnce(tb testing.TB, env, args []string) string {
	tb.Helper()
	key := fmt.Sprintf("%q %q %q", ModuleRoot(), env, args)
	if program, isBuilt := builtPrograms.Load(key); isBuilt {
		return program.(string)
	}
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("cudaenv-programs-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		tb.Fatal(err)
	}
	program := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	lock := flock.New(program + ".lock")
	if err := lock.Lock(); err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = lock.Unlock() }()
	if _, isBuilt := builtPrograms.Load(key); !isBuilt { // A parallel test may have built it while we waited.
		Go(tb, env, append([]string{"build", "-o", program}, args...)...)
		builtPrograms.Store(key, program)
	}
	return program
}
