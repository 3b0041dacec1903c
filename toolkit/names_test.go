package toolkit_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
)

// A row works without a constant, but a constant must name a row.
func TestConstantsMatchTheTables(t *testing.T) {
	t.Parallel()
	file, err := parser.ParseFile(token.NewFileSet(), "names.go", nil, 0)
	require.NoError(t, err)
	declared := map[string][]string{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			value, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
			require.NoError(t, err)
			kind := spec.Type.(*ast.Ident).Name
			declared[kind] = append(declared[kind], value)
		}
	}
	var components, layouts []string
	for _, row := range component.Table {
		components = append(components, string(row.Name))
	}
	for _, name := range layout.Names() {
		layouts = append(layouts, string(name))
	}
	require.NotEmpty(t, declared["Component"])
	assert.Subset(t, components, declared["Component"])
	require.NotEmpty(t, declared["Layout"])
	assert.Subset(t, layouts, declared["Layout"])
}
