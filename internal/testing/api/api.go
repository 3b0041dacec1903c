// Package api compares what the project offers with the record in api/, so that an accidental change fails a test.
package api

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// updateVariable makes Compare rewrite the record. `make api` sets it.
const updateVariable = "CUDAENV_UPDATE_API"

// Compare checks features, the current list of what the project offers, against the file api/NAME, which has one feature
// on each line. If the environment variable CUDAENV_UPDATE_API is set, it rewrites the file instead. Even then, the test
// fails for a removed or changed feature that CHANGELOG.md does not mention.
func Compare(t *testing.T, name string, features []string) {
	t.Helper()
	features = slices.Compact(slices.Sorted(slices.Values(features)))
	file := filepath.Join(testenv.ModuleRoot(), "api", name)
	recorded := strings.FieldsFunc(read(t, file), func(r rune) bool { return r == '\n' || r == '\r' })
	changelog := read(t, filepath.Join(testenv.ModuleRoot(), "CHANGELOG.md"))
	updating := os.Getenv(updateVariable) != ""

	for _, feature := range recorded {
		switch {
		case slices.Contains(features, feature):
		case !isAnnounced(feature, changelog):
			t.Errorf("users may depend on this: keep it, or give the upgrade step for `%s` in CHANGELOG.md: %s", nameOf(feature), feature)
		case !updating:
			t.Errorf("CHANGELOG.md announces that this is gone or changed, so run make api: %s", feature)
		}
	}
	if updating && !t.Failed() {
		if err := os.WriteFile(file, []byte(strings.Join(features, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, feature := range features {
		if !slices.Contains(recorded, feature) {
			t.Errorf("this is new, and users will depend on it: if it is right, run make api: %s", feature)
		}
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// namePattern matches the start of a line in api/ up to its type: a JSON key, a command with its flag, or a Go name.
var namePattern = regexp.MustCompile(`^(json .* \S*\.\S+|cuda-env.* --\S+|cuda-env.*|[^ \[]+)`)

// nameOf returns the name by which CHANGELOG.md must mention a line of api/, such as toolkit.Finder.Root or cuda-env info --json.
func nameOf(feature string) string {
	return namePattern.FindString(feature)
}

// isAnnounced reports whether the changelog has the feature's name in backquotes. A Go type stands for its fields and methods too.
func isAnnounced(feature, changelog string) bool {
	name := nameOf(feature)
	if strings.Contains(changelog, "`"+name+"`") {
		return true
	}
	parts := strings.Split(name, ".")
	isMember := len(parts) == 3 && !strings.Contains(name, " ")
	return isMember && strings.Contains(changelog, "`"+parts[0]+"."+parts[1]+"`")
}
