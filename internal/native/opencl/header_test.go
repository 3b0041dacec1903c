package opencl

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// includes gives the real headers, as they are for the given version of OpenCL.
func includes(t *testing.T, version int) string {
	testenv.File(t, "/usr/include/CL/cl.h", "opencl-c-headers")
	return fmt.Sprintf("#define CL_TARGET_OPENCL_VERSION %d\n#include <CL/cl.h>\n#include <CL/cl_ext.h>\n", version)
}

func gcc(t *testing.T, source string, options ...string) string {
	cmd := exec.Command(testenv.Program(t, "gcc"), append(options, "-x", "c", "-")...)
	cmd.Stdin = strings.NewReader(source)
	return testenv.Run(t, cmd)
}

func staticAssert(condition, subject string) string {
	return fmt.Sprintf("_Static_assert(%s, %q);\n", condition, subject)
}

func TestConstantsAgreeWithTheHeaders(t *testing.T) {
	source, count := includes(t, 120), 0
	for _, name := range []string{"types.go", "status.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if constant, ok := node.(*ast.ValueSpec); ok {
				cName := strings.TrimSpace(constant.Comment.Text())
				require.Regexp(t, `^CL_\w+$`, cName, "the comment of %s", constant.Names[0])
				source += staticAssert(fmt.Sprintf("%s == (%s)", cName, types.ExprString(constant.Values[0])), constant.Names[0].Name)
				count++
			}
		}
	}
	require.Greater(t, count, 40)
	gcc(t, source, "-fsyntax-only")
}

func TestEveryErrorCodeOfTheHeaderHasItsName(t *testing.T) {
	macros := gcc(t, strings.TrimSuffix(includes(t, 300), "#include <CL/cl_ext.h>\n"), "-E", "-dM")
	codes := regexp.MustCompile(`(?m)^#define (CL_\w+) (-\d+)$`).FindAllStringSubmatch(macros, -1)
	require.Greater(t, len(codes), 60)
	for _, code := range codes {
		if regexp.MustCompile(`^CL_(BUILD_(NONE|ERROR|IN_PROGRESS)|(FLT|DBL|HALF)_.*)$`).MatchString(code[1]) {
			continue // Negative, but no error codes.
		}
		var status Status
		_, err := fmt.Sscan(code[2], &status)
		require.NoError(t, err)
		assert.EqualError(t, status, fmt.Sprintf("%s (%s)", code[1], code[2]))
	}
	assert.EqualError(t, platformNotFound, "CL_PLATFORM_NOT_FOUND_KHR (-1001)")
	assert.EqualError(t, Status(-9999), "OpenCL error -9999")
}

// cType gives the C type that a Go type stands for.
func cType(t *testing.T, goType reflect.Type) string {
	if goType.Kind() == reflect.Pointer {
		return cType(t, goType.Elem()) + " *"
	}
	name, ok := map[string]string{
		"Platform": "cl_platform_id", "Device": "cl_device_id", "Context": "cl_context", "Queue": "cl_command_queue",
		"Memory": "cl_mem", "Program": "cl_program", "Kernel": "cl_kernel", "Event": "cl_event", "callback": "callback",
		"unsignedChar": "unsigned char",
	}[goType.Name()]
	if !ok {
		name, ok = map[reflect.Kind]string{
			reflect.Uint8: "char", reflect.Int32: "int32_t", reflect.Uint32: "uint32_t", reflect.Uint64: "uint64_t",
			reflect.Uint: "size_t", reflect.Int: "intptr_t", reflect.UnsafePointer: "void *",
		}[goType.Kind()]
	}
	require.True(t, ok, "no C type for %s", goType)
	return name
}

func TestSignaturesAgreeWithTheHeaders(t *testing.T) {
	// Go has no const, and passes null for every callback whatever its type.
	header := gcc(t, includes(t, 120), "-E", "-P", "-Dconst=")
	header = regexp.MustCompile(`void \(\s*\*\s*pfn_notify\)\([^)]*\)`).ReplaceAllString(header, "callback pfn_notify")
	source := "typedef void (*callback)(void);\n" + header
	for method := range reflect.TypeFor[*functions]().Methods() {
		var parameters []string
		for i := 1; i < method.Type.NumIn(); i++ {
			parameters = append(parameters, cType(t, method.Type.In(i)))
		}
		signature := fmt.Sprintf("%s (%s)", cType(t, method.Type.Out(0)), strings.Join(parameters, ", "))
		source += staticAssert(fmt.Sprintf("__builtin_types_compatible_p(__typeof__(cl%s), %s)", method.Name, signature), signature)
	}
	require.Equal(t, reflect.TypeFor[functions]().NumField(), reflect.TypeFor[*functions]().NumMethod())
	gcc(t, source, "-fsyntax-only")
}

// Each function of the library notes its own number and its arguments, and returns the address of the notes.
func TestEachMethodPassesItsArgumentsToItsFunction(t *testing.T) {
	const maxArguments = 10
	methods := reflect.TypeFor[*functions]()
	source := "#include <stdint.h>\ntypedef uintptr_t w;\nw notes[11];\n"
	for method := range methods.Methods() {
		source += fmt.Sprintf(`w cl%s(w a, w b, w c, w d, w e, w f, w g, w h, w i, w j) {
			w seen[] = {%d, a, b, c, d, e, f, g, h, i, j};
			__builtin_memcpy(notes, seen, sizeof seen);
			return (w)notes;
		}`, method.Name, method.Index)
	}
	library := open(t, testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "libnotes.so"), source))
	address, err := library.Symbol("notes")
	require.NoError(t, err)
	notes := unsafe.Slice((*uintptr)(ccall.Pointer(address)), 1+maxArguments)
	bound, err := bind(library)
	require.NoError(t, err)

	for method := range methods.Methods() {
		arguments, want := []reflect.Value{reflect.ValueOf(bound)}, []uintptr{uintptr(method.Index)}
		for i := 1; i < method.Type.NumIn(); i++ {
			argument, word := distinct(method.Type.In(i), i)
			arguments, want = append(arguments, argument), append(want, word)
		}
		result := method.Func.Call(arguments)[0]
		assert.Equal(t, want, notes[:len(want)], method.Name)
		switch {
		case result.CanInt():
			assert.EqualValues(t, int32(address), result.Int(), method.Name)
		case result.CanUint():
			assert.EqualValues(t, address, result.Uint(), method.Name)
		default:
			assert.Equal(t, address, result.Pointer(), method.Name)
		}
	}
}

// distinct returns a value that fills its type, and the word that C must receive for it.
func distinct(goType reflect.Type, position int) (reflect.Value, uintptr) {
	switch goType.Kind() {
	case reflect.Pointer:
		pointer := reflect.New(goType.Elem())
		return pointer, pointer.Pointer()
	case reflect.UnsafePointer:
		pointer := reflect.ValueOf(unsafe.Pointer(new(int)))
		return pointer, pointer.Pointer()
	default:
		number := reflect.ValueOf(uint64(position) * 0x0101010101010101).Convert(goType)
		return number, uintptr(number.Uint())
	}
}

func open(t *testing.T, file string) *dlinfo.Library {
	library, err := dlinfo.Open(file)
	skipIfUnsupported(t, err)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, library.Close()) })
	return library
}
