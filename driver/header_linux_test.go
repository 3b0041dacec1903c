package driver_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// realHeaders returns the include directory of each real toolkit, by version.
func realHeaders(t *testing.T) map[string]string {
	t.Helper()
	directories := map[string]string{"11.8": filepath.Join(testenv.Debian(t), "usr/include")}
	for _, version := range []string{"12.4", "12.9", "13.0"} {
		directories[version] = condaTarget(t, version, "include")
	}
	return directories
}

func gcc(t *testing.T, include, source string, options ...string) string {
	t.Helper()
	testenv.File(t, "/usr/include/GL/gl.h", "libgl-dev")
	cmd := exec.Command(testenv.Program(t, "gcc"), append(options, "-I"+include, "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader(source)
	return testenv.Run(t, cmd)
}

// Each symbol must be what the plain name means in CUDA 11.8. The double's function of that name must have the
// header's prototype, so that the scenarios, in which the double checks the arguments, check the binding.
func TestSymbolsAgreeWithTheHeaders(t *testing.T) {
	t.Parallel()
	headers := realHeaders(t)
	var plain, want []string
	for _, symbol := range cudadouble.BoundSymbols(t, "cu") {
		if symbol != "cuDeviceGetUuid_v2" && symbol != "cuStreamGetCaptureInfo_v2" { // The header declares both versions by their full names.
			plain, want = append(plain, strings.TrimSuffix(symbol, "_v2")), append(want, symbol)
		}
	}
	expanded := strings.Fields(gcc(t, headers["11.8"], "#include <cuda.h>\n#include <cudaGL.h>\n"+strings.Join(plain, " "), "-E", "-P"))
	assert.Equal(t, want, expanded[len(expanded)-len(want):])
	for _, version := range []string{"11.8", "12.4"} {
		gcc(t, headers[version], cudadouble.Options{}.Source(t), "-fsyntax-only", "-DREAL_HEADERS", "-Werror=missing-prototypes")
	}
	for version := range headers {
		if version != "11.8" { // Its tree has no stub.
			exported := testenv.Run(t, exec.Command(testenv.Program(t, "nm"), "-D", condaTarget(t, version, "lib/stubs/libcuda.so")))
			for _, symbol := range cudadouble.BoundSymbols(t, "cu") {
				assert.Equal(t, !strings.Contains(symbol, "D3D11"), strings.Contains(exported, " T "+symbol+"\n"), "%s in %s", symbol, version)
			}
		}
	}
}

// goConstants returns the constants in files that are written as numbers, by name.
func goConstants(t *testing.T, files ...string) map[string]string {
	t.Helper()
	constants := map[string]string{}
	for _, file := range files {
		ast.Inspect(must(parser.ParseFile(token.NewFileSet(), file, nil, 0)), func(node ast.Node) bool {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && spec.Names[0].IsExported() {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
					constants[spec.Names[0].Name] = literal.Value
				}
			}
			return true
		})
	}
	return constants
}

// cName finds among names the one that a Go constant stands for: they differ in prefix, case and underscores.
func cName(constant string, names []string) string {
	if constant == "ErrInsufficientDriver" {
		return "cudaErrorInsufficientDriver"
	}
	for _, pair := range [][2]string{
		{"Err", "CUDA_ERROR"}, {"Attr", "CU_DEVICE_ATTRIBUTE"}, {"Func", "CU_FUNC_ATTRIBUTE"}, {"Context", "CU_CTX"},
		{"FormatUint", "CU_AD_FORMAT_UNSIGNED_INT"}, {"FormatInt", "CU_AD_FORMAT_SIGNED_INT"},
		{"FormatFloat16", "CU_AD_FORMAT_HALF"}, {"FormatFloat32", "CU_AD_FORMAT_FLOAT"},
		{"GraphicsSurfaceLoadStore", "CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST"}, {"Graphics", "CU_GRAPHICS_REGISTER_FLAGS"}, {"", "CU"},
	} {
		if rest, ok := strings.CutPrefix(constant, pair[0]); ok {
			for _, name := range names {
				if strings.EqualFold(strings.ReplaceAll(name, "_", ""), strings.ReplaceAll(pair[1], "_", "")+rest) {
					return name
				}
			}
		}
	}
	return "no_C_name_for_" + constant
}

func TestConstantsAndLayoutsAgreeWithTheHeaders(t *testing.T) {
	t.Parallel()
	headers := realHeaders(t)
	var facts []string
	names := regexp.MustCompile(`\bCU(DA)?_\w+`).FindAllString(string(must(os.ReadFile(filepath.Join(headers["13.0"], "cuda.h")))), -1)
	constants := goConstants(t, append(must(filepath.Glob("*.go")), must(filepath.Glob("../internal/native/cu/*.go"))...)...)
	require.Greater(t, len(constants), 100)
	for constant, value := range constants {
		name := cName(constant, names)
		facts = append(facts, name+" == "+value)
		if strings.HasPrefix(constant, "Err") {
			var code driver.Code
			must(fmt.Sscan(value, (*int32)(&code)))
			assert.EqualError(t, code, name+" ("+value+")")
		}
	}
	for _, match := range regexp.MustCompile(`\t(CU\w+) = (\w+),`).FindAllStringSubmatch(cudadouble.Options{}.Source(t), -1) {
		facts = append(facts, match[1]+" == "+match[2])
	}
	facts = append(facts, layout("CUDA_MEMCPY2D", reflect.TypeFor[cu.Copy2D]())...)
	facts = append(facts, layout("CUlaunchConfig", reflect.TypeFor[cu.LaunchConfig]())...)
	facts = append(facts, layout("CUDA_ARRAY_DESCRIPTOR", reflect.TypeFor[cu.ArrayDescriptor]())...)
	facts = append(facts,
		fmt.Sprint("sizeof(CUlaunchAttribute) == ", unsafe.Sizeof(cu.LaunchAttribute{})),
		fmt.Sprint("offsetof(CUlaunchAttribute, value) == ", unsafe.Offsetof(cu.LaunchAttribute{}.Value)),
		fmt.Sprint("sizeof(CUmemPoolProps) == ", unsafe.Sizeof(cu.MemPoolProps{})),
		fmt.Sprint("offsetof(CUmemPoolProps, location.id) == ", unsafe.Offsetof(cu.MemPoolProps{}.LocationID)))
	facts = append(facts, fmt.Sprint("sizeof(CUuuid) == ", len(driver.UUID{})), fmt.Sprint("sizeof(CUdeviceptr) == ", reflect.TypeFor[cu.Handle]().Size()))

	for version, include := range headers {
		var source strings.Builder
		source.WriteString("#include <stddef.h>\n#include <cuda.h>\n#include <driver_types.h>\n")
		for _, fact := range facts {
			if version == "13.0" || !strings.Contains(fact, "CALL_REQUIRES_NEWER_DRIVER") {
				fmt.Fprintf(&source, "_Static_assert(%s, %q);\n", fact, fact)
			}
		}
		gcc(t, include, source.String(), "-fsyntax-only")
	}
}

// layout states a struct's size, and each field's offset and size. The field Src.Y stands for srcY.
func layout(cType string, goType reflect.Type) []string {
	facts := []string{fmt.Sprintf("sizeof(%s) == %d", cType, goType.Size())}
	var walk func(prefix string, base uintptr, t reflect.Type)
	walk = func(prefix string, base uintptr, t reflect.Type) {
		for field := range t.Fields() {
			if field.Type.Kind() == reflect.Struct {
				walk(strings.ToLower(field.Name), base+field.Offset, field.Type)
				continue
			}
			name := prefix + field.Name
			if cType == "CUlaunchConfig" {
				name = strings.ToLower(name[:1]) + name[1:]
			}
			facts = append(facts, fmt.Sprintf("offsetof(%[1]s, %[2]s) == %[3]d && sizeof(((%[1]s *)0)->%[2]s) == %[4]d",
				cType, name, base+field.Offset, field.Type.Size()))
		}
	}
	walk("", 0, goType)
	return facts
}
