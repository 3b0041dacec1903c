package api

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// layers is the architecture. A package may import its own layer and the earlier ones.
// A directory stands for everything below it.
var layers = [][]string{
	{"internal/base", "internal/cmdline", "pathsearch", "internal/ldso/search"},
	{"internal/cuda"},
	{"internal/object"},
	{"internal/native", "dlinfo"},
	{"internal/host"},
	{"internal/store", "internal/ldso", "internal/pyenv"},
	{"internal/lockfile", "internal/discover", "internal/needs"},
	{"internal/env", "internal/resolve", "internal/jitcache", "internal/batch"},
	{"toolkit"},
	{"fakefs", "internal/snapshot"},
	{"driver"},
	{"nvrtc"},
	{"compute"},
	{"internal/install", "internal/inspect", "internal/probe", "internal/bundle"},
	{"provide"},
	{"internal/doctor", "internal/cli"},
	{"cmd", "examples", "bench"},
	{"internal/testing", "test"},
}

func within(pkg, dir string) bool { return strings.HasPrefix(pkg+"/", dir+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(dirs []string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return within(pkg, dir) })
	})
}

// sourceImports reads the imports of every package, whatever their build tags. It needs no go command, so it never skips.
func sourceImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	tree := os.DirFS(testenv.ModuleRoot())
	require.NoError(t, fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(tree, file)
		require.NoError(t, err)
		parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
		require.NoError(t, err)
		paths := imports[path.Dir(file)]
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			paths = append(paths, imported)
		}
		imports[path.Dir(file)] = paths
		return nil
	}))
	require.Contains(t, imports, "toolkit")
	return imports
}

func TestImportsFollowTheLayers(t *testing.T) {
	for pkg, imports := range sourceImports(t) {
		if !assert.GreaterOrEqual(t, layerOf(pkg), 0, "%s is in no layer", pkg) {
			continue
		}
		for _, imported := range imports {
			if ours, ok := strings.CutPrefix(imported, module); ok {
				assert.LessOrEqual(t, layerOf(ours), layerOf(pkg), "%s imports %s, which is in a later layer", pkg, ours)
			}
			if layerOf(pkg) < layerOf("internal/testing") {
				assert.NotEqual(t, "testing", imported, pkg)
				assert.False(t, imported == "net/http" && !within(pkg, "internal/install"), "%s imports net/http", pkg)
			}
		}
	}
}

// An outside module could bring net/http in, as afero does, so the libraries may reach only those that are known not to.
func TestLibrariesDoNotLinkHTTP(t *testing.T) {
	known := []string{
		"github.com/ebitengine/purego", "github.com/mitchellh/go-homedir", "golang.org/x/sys", "golang.org/x/text", "github.com/rogpeppe/go-internal/lockedfile",
	}
	imports := sourceImports(t)
	pending, seen := []string{"toolkit", "driver", "nvrtc", "compute"}, map[string]bool{}
	for len(pending) > 0 {
		pkg := pending[0]
		pending = pending[1:]
		for _, imported := range imports[pkg] {
			ours, isOurs := strings.CutPrefix(imported, module)
			top, _, _ := strings.Cut(imported, "/")
			switch {
			case isOurs && !seen[ours]:
				seen[ours], pending = true, append(pending, ours)
			case !isOurs && strings.Contains(top, "."):
				assert.True(t, slices.ContainsFunc(known, func(dir string) bool { return within(imported, dir) }), "%s imports %s", pkg, imported)
			default:
				assert.False(t, within(imported, "net/http") || imported == "expvar" || imported == "net/rpc", "%s imports %s", pkg, imported)
			}
		}
	}
}
