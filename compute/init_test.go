package compute_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A regular expression in a package variable is compiled at every start of every program that imports the package.
func TestNoRegexpIsCompiledAtStart(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"compute", "nvrtc", "driver", "internal/batch", "internal/jitcache", "internal/base/cxx", "internal/native/*"} {
		names, err := filepath.Glob(filepath.Join("..", dir, "*.go"))
		require.NoError(t, err)
		require.NotEmpty(t, names, dir)
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			ast.Inspect(file, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.FuncDecl, *ast.FuncLit:
					return false
				case *ast.CallExpr:
					assert.NotEqual(t, "regexp.MustCompile", types.ExprString(node.Fun), "%s: use sync.OnceValue", name)
				}
				return true
			})
		}
	}
}
