package cudadouble

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// BoundSymbols reads from the source of a binding, "cu" or "rtc", which symbols it can call.
func BoundSymbols(tb testing.TB, binding string) (symbols []string) {
	tb.Helper()
	files, _ := filepath.Glob(filepath.Join(testenv.ModuleRoot(), "internal", "native", binding, "*.go"))
	bind := regexp.MustCompile(`\.bind\("(\w+)"\)`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for _, match := range bind.FindAllSubmatch(source, -1) {
			symbols = append(symbols, string(match[1]))
		}
	}
	if len(symbols) == 0 {
		tb.Fatalf("found no symbols in internal/native/%s", binding)
	}
	slices.Sort(symbols)
	return slices.Compact(symbols)
}
