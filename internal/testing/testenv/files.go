package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// WriteFile writes a file, and makes its parent directories first.
func WriteFile(tb testing.TB, file, content string, mode fs.FileMode) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		tb.Fatal(err)
	}
	// A child that a parallel test forks now would inherit the open file, and running the file would then fail with
	// "text file busy" (https://go.dev/issue/22315).
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(file, []byte(content), mode); err != nil {
		tb.Fatal(err)
	}
}
