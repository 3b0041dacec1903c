package nvrtc_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/jitlink"
	"github.com/cudaenv/cudaenv/internal/testing/stage"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/nvrtc"
)

const (
	caller = `extern __device__ int operation(int); extern __device__ int offset;
		extern "C" __global__ void k(int *out) { *out = operation(*out) + offset; }`
	callee = `__device__ int offset = 5; __device__ int operation(int x) { return x * 12345; }`
)

func TestLink(t *testing.T) {
	for _, version := range []string{"12.4", "12.9", "13.0"} {
		t.Run(version, func(t *testing.T) {
			if !testenv.InChild() {
				t.Parallel()
				root, linker := stage.Installer(t, t.TempDir(), version), testenv.Conda(t, version+"-nvjitlink")
				name := "libnvJitLink.so." + version[:2]
				require.NoError(t, os.Symlink(filepath.Join(linker, "lib", name), filepath.Join(root, "lib64", name)))
				testenv.RunInChild(t, "CUDA_BIN_PATH="+root, "LD_LIBRARY_PATH=", jitcache.DirVariable+"="+t.TempDir())
				return
			}
			handlers := testenv.SignalActions()
			c := must(nvrtc.Open())
			links(t, c)
			refusesToLink(t, c)
			assert.Equal(t, handlers, testenv.SignalActions())
			require.NoError(t, c.Close())
			_, err := c.Link(t.Context(), nil, nvrtc.LinkOptions{})
			require.ErrorIs(t, err, nvrtc.ErrClosed)
		})
	}
}

func compileWith(t *testing.T, c *nvrtc.Compiler, flag string, sources ...string) []*nvrtc.Program {
	return must(c.CompileAll(t.Context(), sources, nvrtc.Options{Architecture: "sm_80", Flags: []string{flag}}))
}

func links(t *testing.T, c *nvrtc.Compiler) {
	context := must(doubleDevice(t, "13000", "8.6").PrimaryContext())
	optimized, plain := compileWith(t, c, "-dlto", caller, callee), compileWith(t, c, "-rdc=true", caller, callee)
	for i, programs := range [][]*nvrtc.Program{optimized, plain, {optimized[0], plain[1]}, {plain[0], {PTX: plain[1].PTX}}} {
		linked, err := c.Link(t.Context(), programs, nvrtc.LinkOptions{})
		require.NoError(t, err, i)
		assert.Equal(t, "sm_80", linked.Architecture)
		must(must(context.LoadModule(linked.Image())).Function("k"))
		require.False(t, linked.Cached)
		linked.Cached = true
		assert.Equal(t, linked, must(c.Link(t.Context(), programs, nvrtc.LinkOptions{})))
	}
	assert.False(t, must(c.Link(t.Context(), plain, nvrtc.LinkOptions{NoCache: true})).Cached)
	assert.False(t, must(c.Link(t.Context(), optimized, nvrtc.LinkOptions{Flags: []string{"-maxrregcount=32"}})).Cached)
	assert.Equal(t, optimized[0].LTOIR, compileWith(t, c, "-dlto", caller)[0].LTOIR, "from the cache")

	for _, factor := range []string{"12345", "54321"} {
		programs := compileWith(t, c, "-dlto", caller, strings.Replace(callee, "12345", factor, 1))
		inlined := kernels(must(c.Link(t.Context(), programs, nvrtc.LinkOptions{Architecture: "compute_80"})))["k"]
		assert.Contains(t, inlined, factor)
		assert.NotContains(t, inlined, "call")
	}

	// Both have the same template, the same calls into the driver, and arrays without a size.
	const common = `#include <cuda_fp16.h>
		struct Pair { char a; double b; }; extern __shared__ float shared[];
		template <class T> __noinline__ __device__ T twice(T x) { printf("%f", shared[0]); assert(x); return x + x; }`
	for _, flag := range []string{"-rdc=true", "-dlto"} {
		must(c.Link(t.Context(), compileWith(t, c, flag,
			common+`extern __device__ int table[]; extern __constant__ Pair pair; __device__ Pair f(Pair, bool, __half);
				extern "C" __global__ void k(int *x) { *x = twice(table[*x]) + f(pair, true, __half()).a; }`,
			common+`__device__ int table[3]; __constant__ Pair pair; __device__ Pair f(Pair p, bool, __half) { p.a = twice(1); return p; }`,
		), nvrtc.LinkOptions{}))
	}

	template := must(c.Compile(`extern __device__ int operation(int); template <class T> __global__ void k(T *x) { *x = operation(*x); }`,
		nvrtc.Options{Architecture: "sm_80", Flags: []string{"-dlto"}, Names: []string{"k<short>"}}))
	linked := must(c.Link(t.Context(), []*nvrtc.Program{template, optimized[1]}, nvrtc.LinkOptions{Device: doubleDevice(t, "13000", "8.6")}))
	assert.Equal(t, "sm_86", linked.Architecture)
	must(must(nvrtc.LoadAll(context, []*nvrtc.Program{linked})).Function(0, "k<short>"))
	_, err := nvrtc.LoadAll(context, optimized)
	require.ErrorContains(t, err, "Compiler.Link")
}

func refusesToLink(t *testing.T, c *nvrtc.Compiler) {
	for _, flag := range []string{"-dlto", "-rdc=true"} {
		programs := compileWith(t, c, flag, caller, callee)
		for want, inputs := range map[string][]*nvrtc.Program{
			"operation":      programs[:1],
			"(?i)size|bytes": {programs[0], compileWith(t, c, flag, strings.Replace(callee, "int offset", "double offset", 1))[0]},
			"(?i)multipl":    {programs[0], programs[1], compileWith(t, c, flag, callee+"\n")[0]},
		} {
			for range 2 { // A failure is not cached.
				_, err := c.Link(t.Context(), inputs, nvrtc.LinkOptions{})
				var failure *nvrtc.LinkError
				require.ErrorAs(t, err, &failure, "%s %s", flag, want)
				assert.Regexp(t, want, failure.Log)
			}
		}
		_, err := c.Link(t.Context(), programs, nvrtc.LinkOptions{Flags: []string{"-no-such-flag"}})
		require.ErrorContains(t, err, "NVJITLINK_ERROR_UNRECOGNIZED_OPTION")
		_, err = c.Link(t.Context(), programs, nvrtc.LinkOptions{Architecture: "sm_75"})
		require.ErrorAs(t, err, new(*nvrtc.LinkError), "code for a later GPU")
	}
	plain := compileWith(t, c, "-rdc=true", caller, callee)
	_, err := c.Link(t.Context(), compileWith(t, c, "-dlto", caller), nvrtc.LinkOptions{Architecture: "compute_80"})
	require.ErrorContains(t, err, "operation")
	for _, programs := range [][]*nvrtc.Program{
		{plain[0], {PTX: plain[1].PTX}, {PTX: plain[1].PTX}},
		{plain[0], {Cubin: plain[1].Cubin[:len(plain[1].Cubin)*3/4]}},
		{plain[0], plain[1], {Cubin: plain[1].Cubin}},
		append(compileWith(t, c, "-dlto", caller, callee), plain[1]),
		compileWith(t, c, "-rdc=true", caller, strings.Replace(callee, "__device__ int offset", "__constant__ int offset", 1)),
		compileWith(t, c, "-rdc=true", `extern "C" __device__ int f(int); __global__ void k(int *x) { *x = f(1); }`,
			`extern "C" __device__ int f(double x) { return x; }`),
	} {
		_, err := c.Link(t.Context(), programs, nvrtc.LinkOptions{})
		require.ErrorAs(t, err, new(*nvrtc.LinkError))
	}
	for want, bad := range map[string]struct {
		programs []*nvrtc.Program
		options  nvrtc.LinkOptions
	}{
		"no program":               {},
		"source 1: ":               {programs: []*nvrtc.Program{plain[0], nil}},
		"not relocatable":          {programs: compileWith(t, c, "-w", callee)},
		"needs an architecture":    {programs: []*nvrtc.Program{{PTX: plain[1].PTX}}},
		"every program with -dlto": {plain, nvrtc.LinkOptions{Architecture: "compute_80"}},
		"not with -arch":           {plain, nvrtc.LinkOptions{Flags: []string{"-arch=sm_80"}}},
		"NUL":                      {plain, nvrtc.LinkOptions{Flags: []string{"-g\x00"}}},
	} {
		_, err := c.Link(t.Context(), bad.programs, bad.options)
		require.ErrorIs(t, err, nvrtc.ErrArgument, want)
		require.ErrorContains(t, err, want)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = c.Link(cancelled, plain, nvrtc.LinkOptions{})
	require.ErrorIs(t, err, context.Canceled)
}

// explainsMissingLinker runs with installations that have no nvJitLink.
func explainsMissingLinker(t *testing.T, c *nvrtc.Compiler) {
	_, err := c.Link(t.Context(), compileWith(t, c, "-rdc=true", callee), nvrtc.LinkOptions{})
	require.ErrorContains(t, err, "linking needs nvJitLink")
	t.Log(err)
	_, err = c.Compile(callee, nvrtc.Options{Architecture: "sm_80", Flags: []string{"-dlto"}})
	if c.Version().Major < 12 {
		require.ErrorIs(t, err, nvrtc.ErrArgument)
	} else {
		require.NoError(t, err)
	}
}

func runsLinkedCode(t *testing.T, c *nvrtc.Compiler, device *driver.Device) {
	context := must(device.PrimaryContext())
	for _, flag := range []string{"-dlto", "-rdc=true"} {
		programs := must(c.CompileAll(t.Context(), []string{caller, callee}, nvrtc.Options{Device: device, Flags: []string{flag}}))
		module := must(context.LoadModule(must(c.Link(t.Context(), programs, nvrtc.LinkOptions{})).Image()))
		require.NoError(t, must(driver.Global[int32](module, "offset")).Write(0, []int32{7}))
		out := must(driver.Upload(context, []int32{2}))
		require.NoError(t, must(module.Function("k")).Launch(driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 1}}, out))
		assert.Equal(t, []int32{2*12345 + 7}, must(out.Download()), flag)
	}
}

func TestLinkerBindingAgreesWithTheHeader(t *testing.T) {
	source := "#include <nvJitLink.h>\n"
	values := map[string]int{"NVJITLINK_INPUT_CUBIN": int(jitlink.Cubin), "NVJITLINK_INPUT_PTX": int(jitlink.PTX), "NVJITLINK_INPUT_LTOIR": int(jitlink.LTOIR)}
	for result := jitlink.Result(1); strings.HasPrefix(result.String(), "NVJITLINK_"); result++ {
		values[result.String()] = int(result)
	}
	for name, value := range values {
		source += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", name, value)
	}
	include := filepath.Join(testenv.Conda(t, "13.0-nvjitlink"), "targets/x86_64-linux/include")
	cmd := exec.Command(testenv.Program(t, "gcc"), "-fsyntax-only", "-I"+include, "-x", "c", "-")
	cmd.Stdin = strings.NewReader(source)
	testenv.Run(t, cmd)
}
