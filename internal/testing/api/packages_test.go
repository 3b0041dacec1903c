package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const module = "github.com/cudaenv/cudaenv/"

// public are the packages that users import.
var public = []string{"pathsearch", "dlinfo", "toolkit", "fakefs", "driver", "nvrtc", "compute", "provide"}

func TestPackages(t *testing.T) {
	all := featuresOn(t, "linux")
	for _, feature := range featuresOn(t, "windows") {
		if !slices.Contains(all, feature) {
			all = append(all, feature+" (windows)")
		}
	}
	Compare(t, "go.txt", all)
}

func featuresOn(t *testing.T, goos string) (all []string) {
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for _, name := range public {
		args = append(args, "./"+name)
	}
	exports := map[string]string{}
	for line := range strings.Lines(testenv.Go(t, []string{"GOOS=" + goos, "GOARCH=amd64"}, args...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, name := range public {
		pkg, err := compiled.Import(module + name)
		require.NoError(t, err)
		for _, symbol := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(symbol); object.Exported() {
				all = append(all, describe(name+"."+symbol, object)...)
			}
		}
	}
	return all
}

// spell leaves out the names of parameters, which no caller depends on.
func spell(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return types.TypeString(t, (*types.Package).Name)
	}
	tuple := func(vars *types.Tuple) (spelt []string) {
		for v := range vars.Variables() {
			spelt = append(spelt, spell(v.Type()))
		}
		return spelt
	}
	parameters, results := tuple(signature.Params()), tuple(signature.Results())
	if last := len(parameters) - 1; signature.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	return "func" + typeParameters(signature.TypeParams()) + "(" + strings.Join(parameters, ", ") + ") (" + strings.Join(results, ", ") + ")"
}

func typeParameters(list *types.TypeParamList) (spelt string) {
	for parameter := range list.TypeParams() {
		spelt += "[" + spell(parameter) + " " + spell(parameter.Constraint()) + "]"
	}
	return spelt
}

func describe(name string, object types.Object) []string {
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), constant.Val().ExactString())}
	}
	named, isNamed := types.Unalias(object.Type()).(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !isNamed {
		return []string{name + " " + spell(object.Type())}
	}
	var features []string
	kind := spell(named.Underlying())
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		kind = "struct"
		for field := range underlying.Fields() {
			if field.Exported() {
				features = append(features, name+"."+field.Name()+" field "+spell(field.Type()))
			}
		}
	case *types.Interface:
		if slices.ContainsFunc(slices.Collect(underlying.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			kind = "sealed interface"
		}
	}
	for _, receiver := range []types.Type{named, types.NewPointer(named)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if m := method.Obj(); m.Exported() && receiver == named {
				features = append(features, name+"."+m.Name()+" method "+spell(m.Type()))
			} else if m.Exported() && types.NewMethodSet(named).Lookup(m.Pkg(), m.Name()) == nil {
				features = append(features, name+"."+m.Name()+" pointer method "+spell(m.Type()))
			}
		}
	}
	return append(features, name+typeParameters(named.TypeParams())+" type "+kind)
}
