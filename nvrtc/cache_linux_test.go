package nvrtc_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// writeHeader gives every file the same time, so that only content can tell two apart.
func writeHeader(t *testing.T, file, text string) {
	t.Helper()
	testenv.WriteFile(t, file, text, 0o644)
	require.NoError(t, os.Chtimes(file, time.Unix(1e9, 0), time.Unix(1e9, 0)))
}

const storesValue = `extern "C" __global__ void k(int *out) { *out = VALUE; }`

func cachesResults(t *testing.T, c *nvrtc.Compiler) {
	t.Setenv(jitcache.DirVariable, t.TempDir())
	twice := func(source string, options nvrtc.Options) [2]bool {
		return [2]bool{must(c.Compile(source, options)).Cached, must(c.Compile(source, options)).Cached}
	}
	for i, options := range []nvrtc.Options{
		{}, {Architecture: "sm_80"}, {Architecture: "compute_80"}, {Flags: []string{"--use_fast_math"}}, {FileName: "other.cu"},
		{Flags: []string{"-Xptxas", "-v", "-D", "X=1", "-lineinfo"}}, {Names: []string{"cudaenv_proof"}},
		{Headers: map[string]string{"a.h": "1"}}, {Headers: map[string]string{"a.h": "2"}},
	} {
		assert.Equal(t, [2]bool{false, true}, twice(proof, options), i)
	}
	assert.Zero(t, twice(proof, nvrtc.Options{NoCache: true}))
	assert.Zero(t, twice("#define NAME <cuda_fp16.h>\n#include NAME", nvrtc.Options{}))
	assert.Zero(t, twice("__device__ char now[] = NOW;", nvrtc.Options{Flags: []string{"-DNOW=__TIME__"}}))

	for _, file := range must(filepath.Glob(filepath.Join(jitcache.Default().Dir, "*"))) {
		require.NoError(t, os.Truncate(file, 40))
	}
	assert.Equal(t, [2]bool{false, true}, twice(proof, nvrtc.Options{}), "after damage")
	for name, value := range map[string]string{jitcache.OffVariable: "1", jitcache.DirVariable: "/dev/null/x", "NVRTC_APPEND_FLAGS": "-DX"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, value)
			assert.Zero(t, twice(proof, nvrtc.Options{}))
		})
	}
}

func seesChangedHeaders(t *testing.T, c *nvrtc.Compiler) {
	const include = "#include \"value.h\"\n"
	for i, way := range []struct {
		file, start string
		options     nvrtc.Options
	}{
		{"value.h", include, nvrtc.Options{}},
		{"sub/value.h", include, nvrtc.Options{FileName: "sub/k.cu"}},
		{"my dir/value.h", include, nvrtc.Options{Flags: []string{"-Imy dir"}}},
		{"dir/value.h", include, nvrtc.Options{Flags: []string{"-I", "dir"}}},
		{"dir/value.h", include, nvrtc.Options{Flags: []string{"--include-path=dir"}}},
		{"dir/value.h", "", nvrtc.Options{Flags: []string{"-I dir", "-include", "value.h"}}},
		{"dir/value.h", "#include <a.h>\n", nvrtc.Options{Flags: []string{"-I=dir"}, Headers: map[string]string{"a.h": include}}},
	} {
		t.Chdir(t.TempDir())
		for _, value := range []string{"11111", "22222"} {
			writeHeader(t, way.file, "#define VALUE "+value)
			assert.Contains(t, must(c.Compile(way.start+storesValue, way.options)).PTX, value, i)
			assert.True(t, must(c.Compile(way.start+storesValue, way.options)).Cached, i)
		}
	}
}

// openPCHs counts the precompiled headers, which are open files that have no name.
func openPCHs() (count int) {
	for _, link := range must(filepath.Glob("/proc/self/fd/*")) {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, jitcache.Default().Dir) {
			count++
		}
	}
	return count
}

func precompilesHeaders(t *testing.T, c *nvrtc.Compiler) {
	t.Setenv(jitcache.DirVariable, t.TempDir())
	t.Chdir(t.TempDir())
	source := func(n int) string {
		return fmt.Sprintf("// A comment.\n#include <cuda_fp16.h>\n#include \"value.h\"\n#define N %d\n"+
			"__global__ void k(int *out) { out[(int)__float2half(2)] = VALUE + N * __LINE__; }", n)
	}
	for _, value := range []int{10000, 20000} { // NVRTC itself would go on using the PCH of the first.
		writeHeader(t, "value.h", fmt.Sprint("#define VALUE ", value))
		var group sync.WaitGroup
		for n := range 3 {
			group.Go(func() {
				program := must(c.Compile(source(n), nvrtc.Options{}))
				assert.Contains(t, program.PTX, fmt.Sprint(value+5*n))
				assert.Empty(t, program.Log)
			})
		}
		group.Wait()
	}
	assert.Equal(t, must(c.Compile(source(7), nvrtc.Options{NoCache: true})), must(c.Compile(source(7), nvrtc.Options{})))
	_, err := c.Compile(source(0)+"\nmistake", nvrtc.Options{})
	require.ErrorContains(t, err, "kernel.cu(6)")
	assert.Equal(t, map[string]int{"12.9": 2, "13.0": 2}[c.Version().String()], openPCHs())
	assert.Empty(t, must(filepath.Glob(filepath.Join(jitcache.Default().Dir, "*.partial"))))
}

// precompiledHeadersChangeNothing compares with results that are compiled afresh.
func precompiledHeadersChangeNothing(t *testing.T, c *nvrtc.Compiler) {
	t.Setenv(jitcache.DirVariable, t.TempDir())
	t.Chdir(t.TempDir())
	writeHeader(t, "large.h", "/*"+strings.Repeat(" ", 3<<20)+"*/")
	for header, warning := range map[string]string{
		`__device__ char base[] = __BASE_FILE__;`:         "",
		`__device__ inline void f() { int never_used; }`:  "never_used",
		"#pragma pack(1)\n#pragma nv_diag_suppress 177\n": "",
	} {
		for i, name := range []string{"a.cu", "a.cu", "b.cu"} {
			source := fmt.Sprintf("#include <large.h>\n#include <mine.h>\nstruct S { char a; int b; };\n"+
				"template <int N> __global__ void k(int *out) { *out = N + sizeof(S) + %d; }", i)
			options := nvrtc.Options{FileName: name, Flags: []string{"-I."}, Headers: map[string]string{"mine.h": header}, Names: []string{"k<1>"}}
			program := must(c.Compile(source, options))
			assert.Contains(t, program.Log, warning)
			options.NoCache = true
			assert.Equal(t, must(c.Compile(source, options)), program)
		}
	}
}

// doneLater is a context that is cancelled just as NVRTC starts, which is when Compile first asks for its channel.
type doneLater struct {
	context.Context
	cancel context.CancelFunc
}

func (d doneLater) Done() <-chan struct{} {
	d.cancel()
	return d.Context.Done()
}

func cancels(t *testing.T, c *nvrtc.Compiler) {
	t.Setenv(jitcache.DirVariable, t.TempDir())
	var ctx doneLater
	ctx.Context, ctx.cancel = context.WithCancel(t.Context())
	_, err := c.CompileContext(ctx, proof, nvrtc.Options{})
	require.ErrorIs(t, err, context.Canceled)
	program := must(c.CompileContext(t.Context(), proof, nvrtc.Options{}))
	ranToTheEnd := map[string]bool{"11.8": true, "12.4": true}[c.Version().String()]
	assert.Equal(t, ranToTheEnd, program.Cached, "a compilation that ran to the end is kept")
	assert.Contains(t, program.PTX, "cudaenv_proof")
}

func explainsMissingHeaders(t *testing.T, c *nvrtc.Compiler) {
	for name, cause := range map[string]string{
		"stdint.h": "include <cuda/std/cstdint>", "type_traits": "include <cuda/std/type_traits>",
		"stdio.h": "remove #include <stdio.h>", "mine.h": "mine.h is not in Options.Headers",
		"cuda.h": "the installation's cuda.h needs <stdlib.h>, so do without",
	} {
		_, err := c.Compile("#include <"+name+">", nvrtc.Options{})
		require.ErrorIs(t, err, nvrtc.ErrCompilation)
		assert.ErrorContains(t, err, cause)
	}
	_, err := c.Compile("", nvrtc.Options{Flags: []string{"--pre-include=mine.h"}})
	require.ErrorContains(t, err, "mine.h is not in Options.Headers")
	must(c.Compile("#include <cuda/std/cstdint>\n"+`__global__ void k(cuda::std::uint32_t n) { assert(n); printf("%f", sqrtf(n)); }`, nvrtc.Options{}))
}

// Each step is a process of its own, and all share one cache.
func TestCacheTellsToolkitsApart(t *testing.T) {
	if testenv.InChild() {
		program := must(must(nvrtc.Open()).Compile(proof, nvrtc.Options{Architecture: "compute_80"}))
		assert.Contains(t, program.PTX, "release "+os.Getenv("RELEASE"))
		assert.Equal(t, os.Getenv("CACHED"), fmt.Sprint(program.Cached))
		return
	}
	t.Parallel()
	cache, link := t.TempDir(), filepath.Join(t.TempDir(), "cuda")
	for i, version := range []string{"12.4", "12.9", "12.4", "12.9"} {
		require.NoError(t, os.Symlink(testenv.Conda(t, version), link))
		testenv.RunInChild(t, "CUDA_BIN_PATH="+link, "RELEASE="+version, fmt.Sprint("CACHED=", i >= 2), jitcache.DirVariable+"="+cache)
		require.NoError(t, os.Remove(link))
	}
}
