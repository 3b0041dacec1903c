package compute_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// doubleOfCUDA has the driver's test double, which runs no device code: it is told what the kernel add does.
func doubleOfCUDA(t *testing.T) []string {
	library := cudadouble.Options{Kernels: `KERNEL(add) {
		size_t n = AT_MOST_THREADS(1 << 30);
		BUFFER(int, values, 0, n);
		for (size_t i = 0; i < n; i++) values[i] += ARG(int, 1);
	}`}.Library(t)
	return []string{"LD_LIBRARY_PATH=" + filepath.Dir(library)}
}

func conda(version string) func(*testing.T) []string {
	return func(t *testing.T) []string { return []string{"CUDA_HOME=" + testenv.Conda(t, version)} }
}

// Without a GPU, this is the part of the suite that needs no other kernel to run, with the real NVRTC.
func TestSuiteOnTheDoubleOfCUDA(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(os.Args[0], "-test.v", "-test.timeout=5m", "-test.run",
		"^Test(Buffer|Device|CloseWhile|KernelErrors|Launch(OnZeroCopy|Follows|Refuses|AfterA|FromMany|Allocates))")
	cmd.Env = append(os.Environ(), variables(t, doubleOfCUDA, conda("12.9"), noOpenCL)...)
	assert.Contains(t, testenv.Run(t, cmd), "--- PASS: TestLaunchFromManyGoroutines/cuda-0")
}

func TestCUDAComesFirstAndLeavesNothingBehind(t *testing.T) {
	if !inChild(t, doubleOfCUDA, conda("13.0"), madeUpOpenCL, with("CUDADOUBLE_DEVICES=2")) {
		return
	}
	probe := cudadouble.NewProbe(t, filepath.Join(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))[0], "libcuda.so.1"))
	device, err := compute.Open(compute.Config{Profile: true})
	require.NoError(t, err)
	_, loaded := dlinfo.Loaded("libOpenCL.so.1")
	assert.False(t, loaded, "OpenCL was not needed")
	info := device.Info()
	assert.Equal(t, []any{"Test Double 0", compute.GPU, uint64(1 << 30), 4, "9.0", 512},
		[]any{info.Name, info.Type, info.Memory, info.ComputeUnits, info.Capability.String(), info.Cores})
	assert.Equal(t, []string{"Test Double 0", "Test Double 1", "Red busy"}, names(t, compute.Config{})[:3])
	assert.Equal(t, "Red discrete", open(t, compute.Config{Vendor: compute.AMD}).Info().Name)

	for _, kind := range everyKind() {
		buffer, err := compute.Alloc[int32](device, 256, kind)
		require.NoError(t, err)
		launch(t, target{Device: device}.kernel(t, inBoth(kernels), "add"), items(256), buffer, int32(1))
	}
	assert.Equal(t, 1, probe.Calls("cuModuleLoadDataEx"))
	assert.Equal(t, 8, probe.Calls("cuEventRecord"))
	require.NoError(t, device.Close())
	assert.Zero(t, probe.LiveObjects())
}

// The double runs no code, but it counts the modules that are loaded.
func TestCUDAReplacesABuildOnlyIfItsCodeChanges(t *testing.T) {
	if !inChild(t, doubleOfCUDA, conda("12.4")) {
		return
	}
	probe := cudadouble.NewProbe(t, filepath.Join(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))[0], "libcuda.so.1"))
	d := open(t, compute.Config{Backend: compute.CUDA})
	for _, include := range []string{`#include "answer.h"`, "#define NAME <answer.h>\n#include NAME"} {
		directory := t.TempDir()
		program := inFiles(t, directory, include+"\n"+answerKernel)
		kernelWith := func(header string) *compute.Kernel {
			write(t, directory, "answer.h", header)
			return d.kernel(t, program, "answer")
		}
		first, same := kernelWith("#define ANSWER 1"), kernelWith("#define ANSWER 1 // Edited.")
		assert.Equal(t, first.Handle(), same.Handle())
		objects := probe.LiveObjects()
		assert.NotEqual(t, first.Handle(), kernelWith("#define ANSWER 2").Handle())
		assert.Greater(t, probe.LiveObjects(), objects)
		require.NoError(t, first.Close())
		require.NoError(t, same.Close())
		assert.Equal(t, objects, probe.LiveObjects(), "the old code is freed with its last kernel")
	}
}

func TestCUDAThatCannotServeGivesWayToOpenCL(t *testing.T) {
	for name, test := range map[string]struct{ setting, problem string }{
		"driver that fails":        {"CUDADOUBLE_INIT=803", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"},
		"driver older than NVRTC":  {"CUDADOUBLE_VERSION=10020", "10.2"},
		"GPU that NVRTC has left":  {"CUDADOUBLE_CAPABILITY=3.5", "CUDA 11.8 or older"},
		"GPU that refuses to open": {"CUDADOUBLE_FAIL=cuDevicePrimaryCtxRetain:46", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if !inChild(t, doubleOfCUDA, conda("13.0"), madeUpOpenCL, with(test.setting)) {
				return
			}
			assert.Equal(t, "Red discrete", open(t, compute.Config{}).Info().Name)
			platforms, problems := compute.Platforms(compute.CUDA)
			require.Len(t, platforms, 1)
			if test.problem == "" {
				_, err := compute.Open(compute.Config{Backend: compute.CUDA})
				require.ErrorIs(t, err, driver.ErrDeviceUnavailable)
				return
			}
			require.Len(t, problems, 1)
			require.ErrorContains(t, problems[0], test.problem)
		})
	}
}

func TestCUDAFindsKernelsByTheirNamesInCPlusPlus(t *testing.T) {
	if !inChild(t, doubleOfCUDA, conda("12.4")) {
		return
	}
	d := open(t, compute.Config{Backend: compute.CUDA})
	assert.NotEqual(t, d.kernel(t, templates(), "space::fill<1>").Handle(), d.kernel(t, templates(), "space::fill<2>").Handle())
	_, err := d.Kernel(templates(), "fill<1>")
	require.ErrorIs(t, err, compute.ErrNoKernel)
}

func templates() compute.Program {
	return compute.Program{CUDA: compute.Source{Text: `#include <cuda_fp16.h>
		namespace space { template <int N> __global__ void fill(int *out) { *out = __half2int_rn(__int2half_rn(N)); } }
		__global__ void plain(int *out) { *out = 9; }`}}
}

func openGPU(t *testing.T) target {
	config := compute.Config{Backend: compute.CUDA}
	if _, err := compute.Devices(config); err != nil {
		t.Skip("needs a GPU that CUDA drives")
	}
	return open(t, config)
}

func TestCUDARunsKernelsThatAreNotExternC(t *testing.T) {
	d := openGPU(t)
	out := upload(t, d, []int32{0}, compute.Normal)
	for name, want := range map[string]int32{"space::fill<3>": 3, "space::fill<4>": 4, "plain": 9} {
		launch(t, d.kernel(t, templates(), name), items(1), out)
		assert.Equal(t, []int32{want}, download(t, out))
	}
}

func TestCUDAFaultIsReportedByWait(t *testing.T) {
	if !inChild(t, doubleOfCUDA, conda("12.9")) {
		return
	}
	device, err := compute.Open(compute.Config{Backend: compute.CUDA})
	require.NoError(t, err)
	short, err := compute.Alloc[int32](device, 1, compute.Normal)
	require.NoError(t, err)
	launch(t, target{Device: device}.kernel(t, inBoth(kernels), "add"), items(256), short, int32(1))
	require.ErrorIs(t, device.Wait(), driver.ErrIllegalAddress)
	require.ErrorIs(t, device.Close(), driver.ErrIllegalAddress)
	assert.Zero(t, device.Usage().InUse)
}
