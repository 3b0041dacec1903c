package nvrtc_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/nvrtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

// everything needs each kind of the toolkit's headers, a header in memory, a flag and lowered names.
const everything = `
#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <cuda/std/array>
#include <cuda/std/type_traits>
#include "mine/offset.h"

namespace space { __constant__ int table[2]; }

template <typename T> __global__ void scale(T *values, T factor) {
	static_assert(cuda::std::is_floating_point<T>::value, "");
	unsigned i = cooperative_groups::this_thread_block().thread_rank();
	cuda::std::array<T, 2> terms{values[i] * factor, __half2float(__float2half(HALF))};
	values[i] = terms[0] + terms[1] + offset + space::table[1];
}`

func everythingOptions(device *driver.Device) nvrtc.Options {
	return nvrtc.Options{
		Device:  device,
		Flags:   []string{"-DHALF=0.5f"},
		Headers: map[string]string{"mine/offset.h": `#include "base.h"` + "\nconstexpr int offset = base;", "base.h": "constexpr int base = 100;"},
		Names:   []string{"scale<float>", "&space::table"},
	}
}

const proof = `extern "C" __global__ void cudaenv_proof(unsigned *out, unsigned n) {
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = i * i + 1;
}`

// must is for the steps that set a test up.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var realVersions = []string{"11.8", "12.4", "12.9", "13.0"}

func realToolkit(t *testing.T, version string) string {
	t.Helper()
	if version != "11.8" {
		return testenv.Conda(t, version)
	}
	root := t.TempDir() // Debian's packages are unpacked outside /usr, so give them the installer's layout.
	require.NoError(t, os.Symlink(filepath.Join(testenv.Debian(t), "usr/include"), filepath.Join(root, "include")))
	require.NoError(t, os.Symlink(filepath.Join(testenv.Debian(t), "usr/lib/x86_64-linux-gnu"), filepath.Join(root, "lib64")))
	return root
}

func TestRealCompilers(t *testing.T) {
	if !testenv.InChild() {
		t.Parallel()
	}
	for _, version := range realVersions {
		t.Run(version, func(t *testing.T) {
			if !testenv.InChild() {
				t.Parallel()
				testenv.RunInChild(t, "CUDA_BIN_PATH="+realToolkit(t, version), "LD_LIBRARY_PATH=")
				return
			}
			c := must(nvrtc.Open())
			assert.Equal(t, version, c.Version().String())
			assert.Contains(t, c.File(), "-"+version+"/")
			assert.Contains(t, c.Capabilities(), driver.Capability{Major: 8, Minor: 9})
			t.Run("outputs", func(t *testing.T) { givesEachOutput(t, c) })
			t.Run("errors", func(t *testing.T) { reportsErrors(t, c) })
			t.Run("together", func(t *testing.T) { compilesTogether(t, c) })
			t.Run("no linker", func(t *testing.T) { explainsMissingLinker(t, c) })
			t.Run("cancellation", func(t *testing.T) { cancels(t, c) })
			t.Run("devices", func(t *testing.T) { suitsDevices(t, c) })
			if version == "11.8" || version == "13.0" { // The oldest and the newest layout of the headers.
				t.Run("headers and names", func(t *testing.T) { compilesEverything(t, c) })
				t.Run("together with halves", func(t *testing.T) { joinsSourcesWithHalves(t, c) })
			}
			if version == "12.9" { // It has precompiled headers, and warns about its oldest architectures.
				t.Run("precompiled headers change nothing", func(t *testing.T) { precompiledHeadersChangeNothing(t, c) })
				t.Run("together as PTX", func(t *testing.T) { keepsFaultsOutOfSharedPTX(t, c) })
				t.Run("together with options for ptxas", func(t *testing.T) { keepsRelocatableCodeApart(t, c) })
			}
			if version == "12.4" || version == "13.0" { // One has neither cancellation nor precompiled headers, and one has both.
				t.Run("once", func(t *testing.T) { compilesOnce(t, c) })
				t.Run("precompiled headers", func(t *testing.T) { precompilesHeaders(t, c) })
				t.Run("missing headers", func(t *testing.T) { explainsMissingHeaders(t, c) })
			}
			if version == "13.0" { // These test our own logic, which is the same for every NVRTC.
				t.Run("cache", func(t *testing.T) { cachesResults(t, c) })
				t.Run("changed headers", func(t *testing.T) { seesChangedHeaders(t, c) })
				t.Run("one of a hundred", func(t *testing.T) { cachesEachSource(t, c) })
				t.Run("unresolved symbols", func(t *testing.T) { namesUnresolvedSymbols(t, c, doubleDevice(t, "13000", "8.6")) })
				t.Run("example", func(t *testing.T) { assert.Equal(t, "_Z5twiceI6__halfEvPT_\n", outputOf(t, Example)) })
				t.Run("close", func(t *testing.T) { closesUnderUse(t, c) })
			}
		})
	}
}

func outputOf(t *testing.T, example func()) string {
	t.Helper()
	file, stdout := must(os.Create(filepath.Join(t.TempDir(), "output"))), os.Stdout
	os.Stdout = file
	example()
	os.Stdout = stdout
	require.NoError(t, file.Close())
	return string(must(os.ReadFile(file.Name())))
}

func compilesEverything(t *testing.T, c *nvrtc.Compiler) {
	options := everythingOptions(doubleDevice(t, "13000", "8.6"))
	program, err := c.Compile(everything, options)
	require.NoError(t, err)
	require.False(t, program.Cached)
	program.Cached = true
	require.Equal(t, program, must(c.Compile(everything, options)))
	assert.Equal(t, map[string]string{"scale<float>": "_Z5scaleIfEvPT_S0_", "&space::table": "_ZN5space5tableE"}, program.LoweredNames)
	assert.Contains(t, program.PTX, ".entry _Z5scaleIfEvPT_S0_")
	assert.Empty(t, program.Log)

	mine := filepath.Join(t.TempDir(), "my headers")
	require.NoError(t, os.Mkdir(mine, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(mine, "cuda_fp16.h"), []byte("#error mine comes first"), 0o644))
	_, err = c.Compile("#include <cuda_fp16.h>", nvrtc.Options{Flags: []string{"-I" + mine}})
	require.ErrorContains(t, err, "mine comes first")
}

func givesEachOutput(t *testing.T, c *nvrtc.Compiler) {
	device := doubleDevice(t, "13000", "9.0")
	for want, options := range map[string]nvrtc.Options{
		"":           {},
		"sm_90":      {Device: device},
		"compute_80": {Device: device, Architecture: "compute_80"},
		"sm_80":      {Device: device, Flags: []string{"-arch=sm_80"}},
		"sm_86":      {Device: device, Flags: []string{"--gpu-architecture", "sm_86"}},
	} {
		program, err := c.Compile(proof, options)
		require.NoError(t, err, want)
		assert.Equal(t, want, program.Architecture)
		assert.Contains(t, program.PTX, ".target "+strings.Replace(want, "compute", "sm", 1))
		assert.Equal(t, strings.HasPrefix(want, "sm_"), strings.HasPrefix(string(program.Image()), "\x7fELF"), want)
	}
	must(c.Compile("static_assert(__cplusplus == 201703);", nvrtc.Options{}))
	must(c.Compile(`static_assert(__cplusplus == 201402, "");`, nvrtc.Options{Flags: []string{"-std=c++14"}}))
	assert.Contains(t, must(c.Compile("__global__ void k() { int unused; }", nvrtc.Options{})).Log, "unused")
}

func reportsErrors(t *testing.T, c *nvrtc.Compiler) {
	_, err := c.Compile("\n__global__ void k() { undeclared(); }", nvrtc.Options{FileName: "mine.cu"})
	var failure *nvrtc.Error
	require.ErrorAs(t, err, &failure)
	require.ErrorIs(t, err, nvrtc.ErrCompilation)
	assert.Regexp(t, `^nvrtcCompileProgram: NVRTC_ERROR_COMPILATION \(6\)\nmine.cu\(2\): error.*undeclared`, err.Error())
	assert.Contains(t, failure.Log, "undeclared")

	for i, bad := range []struct {
		options nvrtc.Options
		want    error
	}{
		{nvrtc.Options{Flags: []string{"--no-such-flag"}}, nvrtc.ErrInvalidOption},
		{nvrtc.Options{Architecture: "sm_1"}, nvrtc.ErrInvalidOption},
		{nvrtc.Options{Names: []string{"absent<int>"}}, nvrtc.ErrCompilation},
		{nvrtc.Options{Architecture: "sm_80", Flags: []string{"-arch=sm_86"}}, nvrtc.ErrArgument},
		{nvrtc.Options{Headers: map[string]string{"a.h": "cut\x00short"}}, nvrtc.ErrArgument},
		{nvrtc.Options{Device: new(driver.Device)}, driver.ErrClosed},
	} {
		_, err := c.Compile(proof, bad.options)
		require.ErrorIs(t, err, bad.want, i)
	}
}

func doubleDevice(t *testing.T, version, capability string) *driver.Device {
	t.Helper()
	t.Setenv("CUDADOUBLE_VERSION", version)
	t.Setenv("CUDADOUBLE_CAPABILITY", capability)
	d := must(driver.OpenFile(cudadouble.Library(t)))
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	return must(d.Device(0))
}

func proves(t *testing.T, device *driver.Device, program *nvrtc.Program) {
	t.Helper()
	context := must(device.PrimaryContext())
	module, err := context.LoadModule(program.Image())
	require.NoError(t, err, program.Architecture)
	out := must(driver.Alloc[uint32](context, 4))
	require.NoError(t, must(module.Function("cudaenv_proof")).Launch(driver.ForElements(4), out, uint32(4)))
	assert.Equal(t, []uint32{1, 2, 5, 10}, must(out.Download()))
}

// suitsDevices loads each output into a double that refuses newer PTX and other GPUs' cubins.
func suitsDevices(t *testing.T, c *nvrtc.Compiler) {
	firstOfMajor := c.Version().String()[:2] + "000"
	for _, machine := range [][3]string{{firstOfMajor, "8.0", "sm_80"}, {"13000", "7.5", "sm_75"}, {"13000", "20.0", "compute_"}} {
		device := doubleDevice(t, machine[0], machine[1])
		program := must(c.Compile(proof, nvrtc.Options{Device: device}))
		assert.Contains(t, program.Architecture, machine[2])
		proves(t, device, program)
	}
	_, err := c.Compile(proof, nvrtc.Options{Device: doubleDevice(t, "10020", "7.5")})
	require.ErrorIs(t, err, nvrtc.ErrNoTarget)
}

func namesUnresolvedSymbols(t *testing.T, c *nvrtc.Compiler, device *driver.Device) {
	const source = `extern __device__ int elsewhere(int); extern __shared__ int shared[];
		extern "C" __global__ void k(int *x) { printf("%d", shared[*x]); *x = CALL(*x); }`
	load := func(call, name string) error {
		program := must(c.Compile(source, nvrtc.Options{Device: device, Flags: []string{"-rdc=true", "-DCALL=" + call}}))
		module, err := must(device.PrimaryContext()).LoadModule(program.Image())
		if err == nil {
			_, err = module.Function(name)
		}
		return err
	}
	err := load("elsewhere", "k")
	t.Log(err)
	require.ErrorContains(t, err, "unresolved symbols (_Z9elsewherei)")
	assert.NotContains(t, err.Error(), `extern "C"`)
	if err := load("abs", "k"); err != nil { // The real driver refuses even this.
		assert.ErrorContains(t, err, "relocatable code: compile it without -rdc")
	}
	assert.NotContains(t, load("elsewhere", "other").Error(), "unresolved")
}

func closesUnderUse(t *testing.T, c *nvrtc.Compiler) {
	var group sync.WaitGroup
	var stackBefore, stackAfter syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_STACK, &stackBefore))
	first := make(chan struct{}, 8)
	for range cap(first) {
		group.Go(func() {
			_, err := c.Compile(proof, nvrtc.Options{NoCache: true})
			assert.NoError(t, err)
			for first <- struct{}{}; err == nil; {
				_, err = c.Compile(proof, nvrtc.Options{NoCache: true})
			}
			assert.ErrorIs(t, err, nvrtc.ErrClosed)
		})
	}
	for range cap(first) {
		<-first
	}
	require.NoError(t, c.Close())
	group.Wait()
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_STACK, &stackAfter))
	assert.Equal(t, stackBefore, stackAfter, "overlapping compilations must restore the stack limit")
	require.ErrorIs(t, c.Close(), nvrtc.ErrClosed)
	assert.Contains(t, must(must(nvrtc.Open()).Compile(proof, nvrtc.Options{NoCache: true})).PTX, "cudaenv_proof")
}

func TestOneInstallationForEachProcess(t *testing.T) {
	first, second := testenv.Conda(t, "12.4"), testenv.Conda(t, "12.9")
	if !testenv.InChild() {
		t.Parallel()
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+filepath.Join(second, "lib"))
		return
	}
	c := must(nvrtc.OpenToolkit(must(toolkit.Finder{Root: first}.Find())))
	assert.Contains(t, must(c.Compile(proof, nvrtc.Options{})).PTX, ".version 8.4")
	assert.False(t, slices.ContainsFunc(dlinfo.LoadedFiles(), func(file string) bool {
		return strings.HasPrefix(file, second) && strings.Contains(file, "nvrtc")
	}))
	_, err := nvrtc.OpenToolkit(must(toolkit.Finder{Root: second}.Find()))
	require.ErrorIs(t, err, toolkit.ErrConflict)
}

func TestBindingAgreesWithTheHeaders(t *testing.T) {
	source := "#include <nvrtc.h>\n"
	for name, code := range map[string]nvrtc.Code{
		"OUT_OF_MEMORY": nvrtc.ErrOutOfMemory, "INVALID_INPUT": nvrtc.ErrInvalidInput, "INVALID_OPTION": nvrtc.ErrInvalidOption,
		"COMPILATION": nvrtc.ErrCompilation, "BUILTIN_OPERATION_FAILURE": nvrtc.ErrBuiltinOperationFailure,
	} {
		source += fmt.Sprintf("_Static_assert(NVRTC_ERROR_%s == %d, %[1]q);\n", name, int32(code))
	}
	source += "void *symbols[] = {" + strings.Join(cudadouble.BoundSymbols(t, "rtc"), ", ") + "};\n"
	for _, version := range []string{"12.4", "12.9", "13.0"} {
		include := filepath.Join(testenv.Conda(t, version), "targets/x86_64-linux/include")
		cmd := exec.Command(testenv.Program(t, "gcc"), "-fsyntax-only", "-I"+include, "-x", "c", "-")
		cmd.Stdin = strings.NewReader(source)
		if version == "12.4" {
			cmd.Args = append(cmd.Args, "-DnvrtcGetPCHCreateStatus=0", "-DnvrtcSetFlowCallback=0") // They came later.
		}
		testenv.Run(t, cmd)
	}
}

func TestExampleProgram(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(testenv.Build(t, filepath.Join(t.TempDir(), "jit"), nil, "./examples/jit"))
	cmd.Env = []string{"CUDA_ENV_CACHE_DIR=" + t.TempDir(), "CUDA_HOME=" + testenv.Conda(t, "13.0"), "LD_LIBRARY_PATH=" + filepath.Dir(cudadouble.Library(t))}
	assert.Equal(t, "[11 22 33 44]\n", testenv.Run(t, cmd))
}

// synchronizesTheGrid runs two kernels that share a precompiled header, and then the first from the cache.
func synchronizesTheGrid(t *testing.T, c *nvrtc.Compiler, device *driver.Device) {
	context := must(device.PrimaryContext())
	for _, step := range []uint32{1, 2, 1} {
		program := must(c.Compile(fmt.Sprintf(`#include <cooperative_groups.h>
			extern "C" __global__ void __launch_bounds__(64) k(unsigned *sums) {
				atomicAdd(sums, %d);
				cooperative_groups::this_grid().sync();
				atomicMin(sums + 1, *(volatile unsigned *)sums);
			}`, step), nvrtc.Options{Device: device}))
		kernel, sums := must(must(context.LoadModule(program.Image())).Function("k")), must(driver.Upload(context, []uint32{0, 1 << 30}))
		blocks := must(kernel.MaxActiveBlocks(64, 0)) * must(device.Properties()).Multiprocessors
		require.NoError(t, kernel.Launch(driver.LaunchConfig{Grid: driver.Dim{X: blocks}, Block: driver.Dim{X: 64}, Cooperative: true}, sums))
		assert.Equal(t, step*uint32(64*blocks), must(sums.Download())[1])
		assert.ErrorContains(t, kernel.Launch(driver.ForElements(1), sums), "this kernel allows 64")
	}
}

func TestOnGPU(t *testing.T) {
	d, err := driver.Open()
	if err == nil {
		defer func() { require.NoError(t, d.Close()) }()
		err = d.Init()
	}
	if err != nil {
		t.Skipf("needs a GPU: %v", err)
	}
	device, c := must(d.Device(0)), must(nvrtc.Open())
	t.Logf("NVRTC %v from %s", c.Version(), c.File())
	proves(t, device, must(c.Compile(proof, nvrtc.Options{})))

	namesUnresolvedSymbols(t, c, device)
	synchronizesTheGrid(t, c, device)
	runsTogether(t, c, device)
	runsLinkedCode(t, c, device)

	program, context := must(c.Compile(everything, everythingOptions(device))), must(device.PrimaryContext())
	for _, image := range [][]byte{program.Image(), []byte(program.PTX)} {
		module, values := must(context.LoadModule(image)), must(driver.Upload(context, []float32{1, 2}))
		require.NoError(t, must(driver.Global[int32](module, program.LoweredNames["&space::table"])).Write(1, []int32{2000}))
		config := driver.LaunchConfig{Grid: driver.Dim{X: 1}, Block: driver.Dim{X: 2}}
		require.NoError(t, must(module.Function(program.LoweredNames["scale<float>"])).Launch(config, values, float32(3)))
		assert.Equal(t, []float32{2103.5, 2106.5}, must(values.Download()))
	}
	require.NoError(t, c.Close())
}
