// Package api compares what the project offers with the record in api/, so that a break fails a test.
package api

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// updateVariable lets a test add to the record. Nothing lets it remove a line.
const updateVariable = "CUDAENV_UPDATE_API"

// Compare checks the features that exist, one a line, against a file in api/.
func Compare(t *testing.T, name string, features []string) {
	t.Helper()
	features = slices.Compact(slices.Sorted(slices.Values(features)))
	file := filepath.Join(testenv.ModuleRoot(), "api", name)
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, feature := range recorded {
		if !slices.Contains(features, feature) {
			t.Errorf("this is released, and must keep working: %s", feature)
		}
	}
	if os.Getenv(updateVariable) != "" && !t.Failed() {
		if err := os.WriteFile(file, []byte(strings.Join(features, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, feature := range features {
		if !slices.Contains(recorded, feature) {
			t.Errorf("this is new, and can never be taken back: if it is right, run make api: %s", feature)
		}
	}
}
