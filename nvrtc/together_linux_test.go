package nvrtc_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// fragment is a part of a source: declarations, and an integer expression that uses them. @ stands for a random number.
// The fragments use few names, so that sources clash.
type fragment struct{ declarations, expression string }

// joinable holds what a source may have and still be compiled with others.
var joinable = []fragment{
	{"#define A @", "A"},
	{"#define A(x) ((x) * @)", "A(3)"},
	{"#ifdef A\n#define B 1\n#else\n#define B @\n#endif", "B"},
	{"#define T short\n#define INLINE static __device__ __forceinline__\nINLINE T g(T x) { return x + @; }", "g(1)"},
	{"constexpr int A = @, B = 2;", "A * B"},
	{"enum { A = @, B };", "B"},
	{"__device__ int f(int x) { return x + @; }", "f(1.5f)"},
	{"__device__ int f(float x) { return x * @; }", "f(2)"},
	{"template <class U> __device__ auto f(U x) -> int { return sizeof x + @; }", "f(1.0)"},
	{"struct T { char a; int b[@]; };", "sizeof(T)"},
	{"typedef struct { char a[@]; } T;", "sizeof(T)"},
	{"template <int N> struct S { static const int v = N; };\ntemplate <> struct S<1> { static const int v = @; };", "S<1>::v"},
	{"template <int N> struct S { static const int v = N + @; };\nusing V = S<1>;", "V::v"},
	{"extern __shared__ int s[];", "(s[threadIdx.x] = @, s[0])"},
	{"__device__ int h() { __shared__ int s[@]; s[threadIdx.x] = 5; __syncthreads(); return s[0]; }", "h()"},
	{"__device__ int h() { int n = 0;\n#pragma unroll\nfor (int i = 0; i < 4; i++) n += @; return n; }", "h()"},
	{"/* one\ntwo */ // three \\\nfour", "__LINE__ * @"},
	{`extern "C" { __global__ void other(int *out) { *out = @; } }`, "max(2, 3)"},
}

// traps holds what would change its meaning in a namespace, or that of another source, and what gives errors and warnings.
var traps = []fragment{
	{"struct W { __device__ W(double) {} };\n__device__ int abs(W) { return @; }", "abs(-3)"},
	{"template <class U> __device__ int pick(U) { return 1; }\ntemplate <class U> __device__ int call(U u) { return pick(u); }\n" +
		"__device__ int pick(float4) { return @; }", "call(float4{})"},
	{"__device__ int operator+(int2, int2) { return @; }", "int2{} + int2{}"},
	{"struct float2 { int a[@]; };", "sizeof(float2)"},
	{"#define min(a, b) @", "min(1, 2)"},
	{"#undef __CUDA_ARCH__\n#undef __CUDACC__", "@"},
	{"#ifdef __CUDACC__\nconstexpr int Z = @;\n#endif", "Z"},
	{"#pragma pack(1)\nstruct P { char a; int b; };", "sizeof(P)"},
	{"#pragma nv_diag_suppress 177", "@"},
	{"__device__ int v = @;", "v++"},
	{"__constant__ int v[2] = {@};", "v[0]"},
	{"__device__ int count() { static int n = @; return n++; }", "count()"},
	{"", "sizeof __FILE__ + sizeof __func__"},
	{"", "__COUNTER__"},
	{"__global__ void mangled(int *out) { *out = @; }", "1"},
	{`extern "C" __device__ __noinline__ int c(int x) { return x + @; }`, "c(1)"},
	{"namespace space { constexpr int Q = @; }", "::space::Q"},
	{"constexpr int G = @;", "::G"},
	{"__device__ int warn() { int unused; return @; }", "warn()"},
	{"", "undeclared"},
	{"} namespace {", "1"},
	{"/* never closed", "1"},
	{"#if 1", "1"},
	{"/* /* */\n#include \"mine.h\"", "1"},
}

// withHeaders holds sources that start with an #include. The first four may be compiled together.
var withHeaders = []fragment{
	{"// One.\n#include \"mine.h\"", "twice(@)"},
	{"#include \"mine.h\" // Two.\n__device__ int f(int x) { return twice(x); }", "f(@)"},
	{"#include \"mine.h\"\nnamespace b = base;\nusing namespace b;", "level(@)"},
	{"#include \"mine.h\"", "counter += @"},
	{"#include \"mine.h\"\n__device__ int twice(double) { return @; }", "twice(1)"},
	{"#include \"mine.h\"\nusing namespace base;\n__device__ int level(double) { return @; }", "level(1)"},
	{"#include \"mine.h\"\n#undef LIMIT\n#define LIMIT @", "LIMIT"},
	{"#include \"mine.h\"", "LIMIT + OPTION"},
	{"#define EARLY @\n#include \"mine.h\"", "early"},
}

var clashOptions = nvrtc.Options{Architecture: "sm_80", Flags: []string{"-DOPTION=7"}, NoCache: true, Headers: map[string]string{"mine.h": `
	#define LIMIT 9
	#ifdef EARLY
	constexpr int early = EARLY;
	#endif
	__device__ int counter;
	inline __device__ int twice(int x) { return 2 * x; }
	namespace base { inline __device__ int level(int x) { return x; } }`}}

// seedVariable chooses other sources to compare CompileAll and Compile on. A flag would not reach the child processes.
const seedVariable = "CUDAENV_TEST_SEED"

// clashingSources uses every fragment, in random order. Each source has a kernel called k, and some have one called other.
func clashingSources(random *rand.Rand) (sources []string, mustJoin []bool) {
	all := slices.Concat(joinable, traps, withHeaders)
	for _, i := range random.Perm(len(all)) {
		first, second := all[i], fragment{expression: "0"}
		isJoinable := i < len(joinable)
		if isJoinable && random.IntN(3) == 0 { // Two may clash inside the source, which is an error or a warning.
			second, isJoinable = joinable[random.IntN(len(joinable))], false
		}
		source := fmt.Sprintf("%s\n%s%s\nextern \"C\" __global__ void k(int *out) {\n\tout[0] = %s;\n\tout[1] = %s;\n}",
			first.declarations, strings.Repeat("\n", random.IntN(4)), second.declarations, first.expression, second.expression)
		sources = append(sources, strings.ReplaceAll(source, "@", fmt.Sprint(2+random.IntN(90))))
		mustJoin = append(mustJoin, isJoinable)
	}
	return sources, mustJoin
}

var (
	entry = regexp.MustCompile(`(?s)\.entry (\w+)\(.*?\n}\n`)
	// incidental matches comments, the number of the function that is part of labels, and names that a namespace mangles, such as s.
	incidental = regexp.MustCompile(`//.*|_Z\w+|\bs\b|BB\d+_|__local_depot\d+`)
)

// kernels returns the code of a program's own kernels, by name.
func kernels(program *nvrtc.Program) map[string]string {
	found := map[string]string{}
	for _, match := range entry.FindAllStringSubmatch(program.PTX, -1) {
		if !strings.Contains(match[1], "cudaenv_part") {
			found[match[1]] = incidental.ReplaceAllString(match[0], "")
		}
	}
	return found
}

func wasJoined(program *nvrtc.Program) bool { return strings.Contains(program.PTX, "cudaenv_part") }

func errorOf(err error, index int) error {
	all, _ := err.(interface{ Unwrap() []error })
	if all == nil {
		return err
	}
	for _, one := range all.Unwrap() {
		if failure, ok := errors.AsType[*nvrtc.SourceError](one); ok && failure.Index == index {
			return failure.Err
		}
	}
	return nil
}

// agreesWithCompile returns the programs that compiled: together, and alone.
func agreesWithCompile(t *testing.T, c *nvrtc.Compiler, options nvrtc.Options) (together, alone []*nvrtc.Program) {
	seed := must(strconv.ParseUint(cmp.Or(os.Getenv(seedVariable), "0"), 10, 64))
	sources, mustJoin := clashingSources(rand.New(rand.NewPCG(seed, uint64(100*c.Version().Major+c.Version().Minor))))
	if c.Version().Major < 13 { // Each takes a different sample, to save time. Other seeds give it the other sources.
		sources = sources[:len(sources)/4]
	}
	programs, allErr := c.CompileAll(t.Context(), sources, options)
	require.Len(t, programs, len(sources))
	for i, source := range sources {
		want, err := c.Compile(source, options)
		require.Equal(t, err, errorOf(allErr, i), source)
		if err != nil {
			assert.Nil(t, programs[i])
			continue
		}
		require.NotEmpty(t, kernels(want))
		assert.Equal(t, kernels(want), kernels(programs[i]), source)
		assert.Equal(t, want.Log, programs[i].Log, source)
		assert.True(t, wasJoined(programs[i]) || !mustJoin[i], "it was compiled alone:\n%s", source)
		together, alone = append(together, programs[i]), append(alone, want)
	}
	return together, alone
}

func compilesTogether(t *testing.T, c *nvrtc.Compiler) {
	together, alone := agreesWithCompile(t, c, clashOptions)
	context := must(doubleDevice(t, "13000", "8.6").PrimaryContext())
	modules := must(nvrtc.LoadAll(context, together))
	for i, program := range together {
		own := must(context.LoadModule(program.Image()))
		for _, name := range []string{"k", "other"} {
			_, isDefined := kernels(alone[i])[name]
			_, ownErr := own.Function(name)
			_, sharedErr := modules.Function(i, name)
			assert.Equal(t, [2]bool{isDefined, isDefined}, [2]bool{ownErr == nil, sharedErr == nil}, name)
		}
	}
	require.NoError(t, modules.Close())
}

// runsTogether runs each kernel twice, to show the state that it keeps: compiled alone, from its own image, and from LoadAll.
func runsTogether(t *testing.T, c *nvrtc.Compiler, device *driver.Device) {
	options := clashOptions
	options.Architecture, options.Device = "", device
	together, alone := agreesWithCompile(t, c, options)
	context := must(device.PrimaryContext())
	modules := must(nvrtc.LoadAll(context, together))
	run := func(kernel *driver.Function) []int32 {
		out := must(driver.Upload(context, []int32{-1, -1}))
		for range 2 {
			require.NoError(t, kernel.Launch(driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 1}, SharedMemory: 64}, out))
		}
		return must(out.Download())
	}
	for i := range together {
		for name, code := range kernels(alone[i]) {
			want := run(must(must(context.LoadModule(alone[i].Image())).Function(name)))
			assert.Equal(t, want, run(must(must(context.LoadModule(together[i].Image())).Function(name))), code)
			assert.Equal(t, want, run(must(must(context.LoadModule([]byte(together[i].PTX))).Function(name))), code)
			assert.Equal(t, want, run(must(modules.Function(i, name))), code)
		}
	}
}

func numbered(count int) (sources []string) {
	for n := range count {
		sources = append(sources, fmt.Sprintf(`extern "C" __global__ void k(int *out) { *out = %d; }`, 1000+n))
	}
	return sources
}

func compiledAfresh(programs []*nvrtc.Program) (indices []int) {
	for i, program := range programs {
		if !program.Cached {
			indices = append(indices, i)
		}
	}
	return indices
}

func cachesEachSource(t *testing.T, c *nvrtc.Compiler) {
	t.Setenv(jitcache.DirVariable, t.TempDir())
	sources, options := numbered(100), nvrtc.Options{Architecture: "sm_80"}
	first := must(c.CompileAll(t.Context(), sources, options))
	require.Len(t, compiledAfresh(first), 100)

	sources[42] = strings.Replace(sources[42], "1042", "7777", 1)
	second := must(c.CompileAll(t.Context(), sources, options))
	assert.Equal(t, []int{42}, compiledAfresh(second))
	assert.Contains(t, kernels(second[42])["k"], "7777")
	assert.False(t, wasJoined(second[42]), "no other source was compiled with it")
	first[7].Cached = true
	assert.Equal(t, first[7], second[7])
	assert.Equal(t, first[7], must(c.Compile(sources[7], options)))

	library := cudadouble.Library(t)
	t.Setenv("CUDADOUBLE_CAPABILITY", "8.6")
	cuda := must(driver.OpenFile(library))
	context, probe := must(must(cuda.Device(0)).PrimaryContext()), cudadouble.NewProbe(t, library)
	objects := probe.LiveObjects()
	modules := must(nvrtc.LoadAll(context, second))
	assert.Less(t, probe.Calls("cuModuleLoadDataEx"), 10)
	assert.NotEqual(t, must(modules.Function(0, "k")).Handle(), must(modules.Function(1, "k")).Handle())
	_, err := modules.Function(100, "k")
	require.ErrorIs(t, err, nvrtc.ErrArgument)
	require.NoError(t, modules.Close())
	second[0].Cubin = nil // The caller wants the PTX of this one to be loaded.
	second[1].Cubin[8]++  // The caller has patched this one in place.
	modules = must(nvrtc.LoadAll(context, second[:4]))
	assert.NotSame(t, modules.Module(0), modules.Module(2))
	assert.NotSame(t, modules.Module(1), modules.Module(2))
	assert.Same(t, modules.Module(2), modules.Module(3))
	require.NoError(t, modules.Close())
	_, err = nvrtc.LoadAll(context, append(second, nil))
	require.ErrorContains(t, err, "source 100")
	assert.Equal(t, objects, probe.LiveObjects())
	require.NoError(t, cuda.Close())

	// The code of a batch is an entry of its own, which may be evicted before the small entries that point to it.
	for _, file := range must(filepath.Glob(filepath.Join(jitcache.Default().Dir, "*.kernel"))) {
		if must(os.Stat(file)).Size() > 200 {
			require.NoError(t, os.Remove(file))
		}
	}
	assert.Equal(t, []int{0, 1}, compiledAfresh(must(c.CompileAll(t.Context(), sources[:2], options))))
	assert.Empty(t, must(c.CompileAll(t.Context(), nil, options)))
	_, err = c.CompileAll(t.Context(), sources, nvrtc.Options{Flags: []string{"--no-such-flag"}})
	require.ErrorIs(t, err, nvrtc.ErrInvalidOption)
}

func joinsSourcesWithHalves(t *testing.T, c *nvrtc.Compiler) {
	var sources []string
	for _, source := range numbered(3) {
		sources = append(sources, "#include <cuda_fp16.h>\n"+strings.Replace(source, "*out =", "extern __shared__ __half s[]; *out = (int)s[0] +", 1))
	}
	programs := must(c.CompileAll(t.Context(), sources, nvrtc.Options{NoCache: true}))
	assert.True(t, wasJoined(programs[2]))
	assert.Equal(t, kernels(must(c.Compile(sources[2], nvrtc.Options{NoCache: true}))), kernels(programs[2]))
}

// keepsFaultsOutOfSharedPTX has a source that compiles to PTX, which the driver would then refuse.
func keepsFaultsOutOfSharedPTX(t *testing.T, c *nvrtc.Compiler) {
	sources := append(numbered(2), `extern "C" __global__ void k() { asm("no_such_instruction;"); }`)
	programs := must(c.CompileAll(t.Context(), sources, nvrtc.Options{NoCache: true}))
	assert.NotContains(t, programs[0].PTX, "no_such_instruction")
	assert.Contains(t, programs[2].PTX, "no_such_instruction")

	lowest := c.Capabilities()[0] // NVRTC 12.9 warns that it is deprecated.
	options := nvrtc.Options{Flags: []string{"-arch", fmt.Sprintf("compute_%d%d", lowest.Major, lowest.Minor)}, NoCache: true}
	want, got := must(c.Compile(sources[0], options)), must(c.CompileAll(t.Context(), sources[:2], options))[0]
	assert.True(t, wasJoined(got))
	assert.Equal(t, []any{want.Log, want.Architecture, want.Cubin, kernels(want)}, []any{got.Log, got.Architecture, got.Cubin, kernels(got)})
}

// keepsRelocatableCodeApart passes options to ptxas. With -c, it makes a cubin that Link accepts.
func keepsRelocatableCodeApart(t *testing.T, c *nvrtc.Compiler) {
	for flag, want := range map[string]bool{"-Xptxas=-c": false, "-Xptxas=-O2": true} {
		options := nvrtc.Options{Architecture: "sm_80", Flags: []string{flag}, NoCache: true}
		assert.Equal(t, want, wasJoined(must(c.CompileAll(t.Context(), numbered(2), options))[0]), flag)
	}
}

// The copies of one result share the memory of their PTX, so its address tells compilations apart.
func compilesOnce(t *testing.T, c *nvrtc.Compiler) {
	t.Setenv(jitcache.DirVariable, t.TempDir())
	var group sync.WaitGroup
	programs := make([]*nvrtc.Program, 8)
	for i := range programs {
		group.Go(func() { programs[i] = must(c.Compile(proof, nvrtc.Options{Architecture: "sm_80"})) })
	}
	group.Wait()
	compilations := map[*byte]bool{}
	for _, i := range compiledAfresh(programs) {
		compilations[unsafe.StringData(programs[i].PTX)] = true
	}
	assert.Len(t, compilations, 1)
	clear(programs[0].Cubin)
	assert.NotEqual(t, programs[0].Cubin, programs[1].Cubin, "each caller has its own copy")

	// Calls that lead each other's sources do not wait for each other for ever, and one that is cancelled fails no other.
	sources := numbered(6)
	cancelled, cancel := context.WithCancel(t.Context())
	group.Go(func() { _, _ = c.CompileAll(cancelled, sources, nvrtc.Options{}) })
	for i := range 3 {
		group.Go(func() {
			rotated := slices.Concat(sources[2*i:], sources[:2*i], sources[:1])
			assert.Contains(t, kernels(must(c.CompileAll(t.Context(), rotated, nvrtc.Options{}))[0])["k"], fmt.Sprint(1000+2*i))
		})
	}
	must(c.Compile("", nvrtc.Options{})) // This gives the calls time to start.
	cancel()
	group.Wait()
}
