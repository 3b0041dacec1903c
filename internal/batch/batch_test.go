package batch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Package nvrtc compares joined sources with single ones under each real NVRTC. These tests need no toolkit.

const kernel = `extern "C" __global__ void __launch_bounds__(64) k(float *x) { *x = 1; }`

func parse(source string, headerTexts ...string) (*Part, error) {
	headers, err := ReadHeaders(headerTexts)
	if err != nil {
		return nil, err
	}
	return Parse(source, "#define OPTION __device__\n#define GONE __device__\n#undef GONE\n", headers)
}

func TestParseFindsWhatIsDeclared(t *testing.T) {
	for source, want := range map[string]string{
		kernel: "k",
		"OPTION float4 f(half a);\nOPTION float4 f(half a) { return {}; }":             "f",
		"template <class T, int N = (1 > 2)> __device__ auto f(T) noexcept -> T {}":    "f",
		"struct __align__(16) A : B<int, 2> { int c; }; struct D;":                     "A D",
		"typedef struct A { int b; } C; typedef unsigned D[4];":                        "A C D",
		"enum A { B = 1, C }; enum class D : int { E }; enum { F };":                   "A B C D F",
		"using A = b::C<int, 2>; using b::D; namespace e = b; using namespace e;":      "A D e",
		"static constexpr int A = 1 < 2, B = 3; const float C[] = {1, 2};":             "A B C",
		"void f() { extern __shared__ int a[] __attribute__((aligned(16))); }":         "a f",
		"void f() { extern __shared__ A<int, 2> b[], c[][4]; int d[2]; }":              "b c f",
		"enum { A }; void f() { using b::c; using D = b::E; g = b::h; }":               "A c f",
		"void f() { using b::c; }":                                                     "f",
		"extern __shared__ float a[]; __shared__ extern int a[]; static_assert(true);": "a",
		"#if A\nconstexpr int B = 1;\n#else\nconstexpr int C = 1;\n#endif":             "B C",
	} {
		part, err := parse(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, strings.Join(part.declared, " "))
	}
}

func TestParseRefuses(t *testing.T) {
	for _, source := range []string{
		"__device__ int a;", "int a;", "const int *a = 0;", "__device__ A b(1);", "struct A {} b;", "__attribute__((device)) const int a = 1;",
		"__device__ half (*a)(int);", "typedef int (*A)(int);", "typedef int A, B;", "const int a = 1, *b;",
		"__global__ void k() {}", `extern "C" static __global__ void k() {}`, `extern "C" __device__ void f() {}`,
		"#define NAME k\n" + `extern "C" __global__ void NAME() {}`, kernel + "__device__ void k() {}",
		"__device__ void A::f() {}", "__device__ A operator+(A, A) {}", "namespace a {}", "void f() { extern int a; __shared__ int b; }", "int main() {}",
		"#define F(x) x\nF(int a;)", "GONE void f() {}", "A void f() {}\n#define A __device__", "#define A B\n#define B int\nA f() {}",
		"#define END }", "#define JOIN(a, b) a##b", "void f() { assert(1); }", "#line 7", "#pragma once", "#pragma unroll",
		"const int a = 1;\n#include <b>", "#if 0\n{\n#endif\n}", "void f() {\n#if 0\n} {\n#endif\n}", "#endif", "#if 1", "}", "( ]", "/*",
		"#if A\nstatic\n#endif\nvoid f() {}", "template <class T> void f(T t) { g(t); } void g(float4) {}",
		"using enum E;", "// \xff", "void f(float4) {} void g() { using a::f; }",
		"#include <a>\nvoid swap(float4 &, float4 &) {}", "\ufeff" + kernel, "// cudaenv_part",
		"struct A { friend int abs(int) { return 1; } };", "using A = struct float2 {};", "using A = enum { B };",
		"struct A {}; void f() { using b::operator+; }", "#define U using a::abs;", "#define S(a) extern __shared__ int a[]",
		"void f() { extern __shared__ int k[]; }" + kernel, "#include <a>\nstruct A { operator half(); };",
		"#include <a>\nusing b::swap;", "void f() { _CCCL_PRAGMA(pack(1)) }", "const int a = __builtin_COLUMN();",
		"constexpr int WARP_SZ = 32;", `extern "C" __global__ void __nv_sinf() {}`,
		strings.Repeat("(", 1000) + strings.Repeat(")", 1000),
	} {
		_, err := parse(source)
		assert.Error(t, err, source)
	}
	for header, source := range map[string]string{
		"#define HERE __FILE__":                    kernel,
		`#define PACK _Pragma("pack()")`:           kernel,
		"template <class T> void f(T);":            "struct A {};",
		"template <class T> void g(T);":            "void f() { struct A {} a; g(a); }",
		"template <class T> void h(T);":            "void f() { h([] {}); }",
		"template <class T> void i(T);":            "#define L [] {}\nvoid f() { i(L); }",
		"#define L [] {}\nvoid j(auto);":           "void f() { j(L); }",
		"void f(const char * = __builtin_FILE());": kernel,
		"void f() { hook(); }":                     "void hook(float4) {}",
		"template <class T> void f(T t) { g(t); }": "using a::g;",
		"void f() { extern __shared__ int a[]; }":  "extern __shared__ float a[];",
		"#pragma nv_diag_error 177":                kernel,
	} {
		_, err := parse(source, header)
		assert.Error(t, err, header)
	}
	_, err := parse("template <class T, class U> void g(T a[2], U) { f(a[0][1], (a)[1]); }", "template <class T> void f(T);")
	assert.NoError(t, err, "it defines no type")
}

func TestJoin(t *testing.T) {
	first, err := parse("// One.\n#include <a>\n#define N 1\n" + kernel)
	require.NoError(t, err)
	second, err := parse("#include <a>\nnamespace b = c::d; void f() { using namespace b::e; }\nextern \"C\" __global__ void k\\\n2() {}")
	require.NoError(t, err)
	require.Equal(t, first.Prologue, second.Prologue)
	joined := Join([]*Part{first, second})
	for _, want := range []string{"#line 3\n#define N 1\n", "k" + Suffix(0) + "(", "#undef N\n", "k\\\n2" + Suffix(1), "using namespace c::d::e;"} {
		assert.Contains(t, joined, want)
	}
	assert.Equal(t, map[int]bool{1: true, 12: true}, Blamed(tag(1)+"file(3): error\nptxas: k"+Suffix(12)))
}

func TestOutput(t *testing.T) {
	for _, ptx := range []string{
		".global .align 1 .b8 $str[20] = {99, 117, 100, 97, 101, 110, 118, 95, 112, 97, 114, 116, 48};",
		"call.uni (retval0), \n\t_Z1fi, \n\t(param0);",
		"prototype_0 : .callprototype ()_ ();",
		".extern .shared .align 16 .b8 a[];\n.extern .shared .align 8 .b8 b[];",
		".extern .shared .align 1024 .b8 a[];",
		".extern .shared .align 16 .b8 a[];\n.visible .entry a" + Suffix(1) + "()",
	} {
		assert.Error(t, CheckOutput(ptx))
	}
	assert.NoError(t, CheckOutput("call.uni (retval0), \n\tvprintf, (param0);\ncall.uni \n\t_ZN19"+tag(0)+"space1fEv, ();"))
	for ptx, want := range map[string]bool{
		".global .align 4 .u32 a;\n\tld.global.u32 \t%r1, [a+4];":               true,
		".visible .const .align 4 .b8 a[8] = {1, 2};\n\tmov.u64 \t%rd1, a;":     true,
		".global .attribute(.managed) .align 4 .u32 a = 1;\n\tmov.u64 %rd1, a;": true,
		".global .align 4 .u32 a = 3;\n\tld.global.u32 \t%r1, [%rd1];":          false,
		".global .align 1 .b8 $str[2] = {1, 0};\n\tmov.u64 \t%rd1, $str;":       false,
	} {
		assert.Equal(t, want, HasState(ptx), ptx)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("#include <a>\n#define K extern \"C\" __global__\ntemplate <int N> struct S { enum { A }; };\nK void k() {}")
	f.Add("extern \"C\" { __global__ void a() {} __global__ void b() {} } namespace c = d; using namespace c;")
	f.Fuzz(func(t *testing.T, source string) {
		if part, err := parse(source); err == nil {
			require.True(t, strings.HasSuffix(source, strings.Join(part.body, "")))
		}
	})
}
