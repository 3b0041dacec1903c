package testenv

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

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
	return buildWithGo(tb, file, env, []string{"build"}, args)
}

// BuildTests is like Build for the tests of a package, such as "./driver".
func BuildTests(tb testing.TB, file string, env []string, pkg string) string {
	tb.Helper()
	return buildWithGo(tb, file, env, []string{"test", "-c"}, []string{pkg})
}

// buildWithGo builds a program at a path that the tests of all packages share, and makes file a hard link to it. Linking a
// Go program takes seconds, but the go command skips it if the output is up to date, so only the first test pays for it.
func buildWithGo(tb testing.TB, file string, env, subcommand, args []string) string {
	tb.Helper()
	key := fmt.Sprintf("%q %q %q %q", ModuleRoot(), env, subcommand, args)
	program := Shared(tb, key, func(program string) {
		Go(tb, env, slices.Concat(subcommand, []string{"-o", program}, args)...)
	})
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.Link(program, file); err != nil {
		tb.Fatal(err)
	}
	return file
}

// Shared returns a file that belongs to key, and that the tests of all packages share. Each process calls update once,
// under a lock, to make the file. The file may be there already, from another package or an earlier run.
func Shared(tb testing.TB, key string, update func(file string)) string {
	tb.Helper()
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("cudaenv-programs-%d", os.Getuid()))
	file := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	if _, isUpdated := updatedFiles.Load(file); isUpdated {
		return file
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		tb.Fatal(err)
	}
	lock := flock.New(file + ".lock")
	if err := lock.Lock(); err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = lock.Unlock() }()
	if _, isUpdated := updatedFiles.Load(file); !isUpdated { // A parallel test may have made it while we waited.
		update(file)
		updatedFiles.Store(file, true)
	}
	return file
}

// updatedFiles has the files of Shared that this process has brought up to date.
var updatedFiles sync.Map
