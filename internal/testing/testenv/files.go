package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// WriteFile writes a file, and makes its parent directories first.
func WriteFile(tb testing.TB, file, content string, mode fs.FileMode) {
	tb.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		tb.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), mode); err != nil {
		tb.Fatal(err)
	}
}
