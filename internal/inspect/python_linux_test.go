package inspect_test

import (
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/inspect"
)

const site = "venv/lib/python3.12/site-packages/"

// record writes what pip keeps of an installed distribution.
func (l *lab) record(name, metadata string, files ...string) {
	l.write(site+name+".dist-info/METADATA", metadata)
	l.write(site+name+".dist-info/RECORD", strings.Join(files, ",sha256=x,1\n")+",sha256=x,1\n")
}

// environment has the libraries of PyTorch, CuPy, bitsandbytes and vLLM as their wheels link them.
func environment(t *testing.T) *lab {
	lab := newLab(t)
	library := func(name string, b build) string { return lab.library(site+name, b) }
	all := times(3, "sm_75 sm_80 sm_90 compute_90:8.4")
	cudart := library("nvidia/cuda_runtime/lib/libcudart.so.12", build{})
	jitlink := library("nvidia/nvjitlink/lib/libnvJitLink.so.12", build{defines: "__nvJitLinkAddData_12_4"})
	sparse := library("nvidia/cusparse/lib/libcusparse.so.12", build{
		needs: []string{jitlink}, calls: "__nvJitLinkAddData_12_4", runpath: "$ORIGIN/../../nvjitlink/lib", modules: all,
	})
	sparseLt := library("nvidia/cusparselt/lib/libcusparseLt.so.0", build{modules: times(1, "sm_80 sm_90")})
	cudnn := library("nvidia/cudnn/lib/libcudnn.so.9", build{})
	runpath := "$ORIGIN"
	for _, wheel := range []string{"cuda_runtime", "cusparse", "cusparselt", "cudnn"} {
		runpath += ":$ORIGIN/../../nvidia/" + wheel + "/lib"
	}
	torch := library("torch/lib/libtorch_cuda.so", build{
		needs: []string{cudart, sparse, sparseLt, cudnn}, modules: slices.Repeat(all, 3), runpath: runpath, defines: "_ZN3c103oldEv",
	})
	library("torch/lib/libtorch_cuda_linalg.so", build{needs: []string{torch}, modules: times(1, "sm_80 sm_90")})
	library("torch/lib/libc10_cuda.so", build{needs: []string{cudart}})
	library("torchvision/_C.so", build{needs: []string{torch, cudart}, modules: all})
	const toCUDART = "$ORIGIN/../nvidia/cuda_runtime/lib"
	library("cupy_backends/runtime.so", build{needs: []string{cudart}, runpath: toCUDART})
	library("cupy_backends/cutensor.so", build{needs: []string{lab.library("absent/libcutensor.so.2", build{})}})
	library("bitsandbytes/libbitsandbytes_cuda124.so", build{needs: []string{cudart}, modules: all, runpath: toCUDART})
	library("bitsandbytes/libbitsandbytes_cuda130.so", build{needs: []string{lab.library("absent/libcudart.so.13", build{})}, modules: all})
	library("vllm/_C.so", build{modules: all})
	library("vllm/_flashmla_C.so", build{modules: times(1, "sm_90a")})
	library("vllm/fast.so", build{needs: []string{lab.library("absent/libnccl.so.2", build{})}})
	lab.record("vllm-1", "Requires-Dist: nvidia-nccl-cu12; extra == 'multi'\n", "vllm/fast.so")
	require.NoError(t, os.Symlink("lib", lab.path("venv/lib64")))
	return lab
}

func TestPythonEnvironment(t *testing.T) {
	t.Parallel()
	lab := environment(t)
	report := lab.expect("venv", "7.5,9.0 driver 12.4", inspect.Runs, "16 of 16", "cutensor.so", "optional", "cutensor-cu12")
	assert.Equal(t, "12", report.LeastDriver.CUDA)
	assert.Empty(t, lab.expect(site+"torchvision/_C.so", "9.0", inspect.Runs, "libcudart.so.12 (framework)").Findings)
	lab.expect("venv", "7.0", inspect.Fails, "torch/lib/libtorch_cuda.so: has no kernels")
	lab.expect("venv", "9.0 driver 11.8", inspect.Fails, "supports only CUDA 11.8")

	// What a package's code may do is no evidence.
	cudart, torch := site+"nvidia/cuda_runtime/lib/libcudart.so.12", site+"torch/lib/libtorch_cuda.so"
	mine := lab.library(site+"mine/ext.so", build{needs: []string{cudart}, defines: "PyInit_ext"})
	lab.write(site+"mine/__init__.py", "import ctypes, torch\nctypes.CDLL('libcudart.so.12')\n")
	for _, input := range []string{mine, site + "mine", "venv"} {
		lab.expect(input, "9.0", inspect.MayRun, "may run", `cuda-env doctor -- python -c "import mine.ext"`)
	}
	// PyTorch does not load this library, although the environment has it.
	curand := lab.library(site+"nvidia/curand/lib/libcurand.so.10", build{})
	lab.expect(lab.library(mine, build{needs: []string{torch, curand}}), "9.0", inspect.MayRun, "needs libcurand.so.10")
	lab.library(mine, build{needs: []string{torch}, calls: "_ZN3c103newEv"})
	lab.expect("venv", "9.0", inspect.Fails, "lacks _ZN3c103newEv", "install a build of mine for this release of torch")
	require.NoError(t, os.Remove(lab.path(mine)))

	// A module in a build directory gets the active Python's framework.
	built := lab.library("build/ops.cpython-312-x86_64-linux-gnu.so", build{needs: []string{torch, cudart}})
	lab.expect(built, "9.0", inspect.Fails, "needs libtorch_cuda.so")
	lab.variables = []string{"PYTHONPATH=" + lab.path(site)}
	assert.Empty(t, lab.check(built, "9.0").Findings)

	lab.library("old/libnvJitLink.so.12", build{defines: "__nvJitLinkAddData_12_1"})
	lab.libraryPath = lab.path("old")
	lab.expect(site+"torch", "9.0", inspect.Fails, "lacks __nvJitLinkAddData_12_4 and hides", "unset LD_LIBRARY_PATH")
	lab.write("old/libnvJitLink.so.12", string(lab.read(site+"nvidia/nvjitlink/lib/libnvJitLink.so.12")))
	assert.Empty(t, lab.check(site+"torch", "9.0").Findings)

	require.NoError(t, os.Remove(lab.path(site+"nvidia/cudnn/lib/libcudnn.so.9")))
	lab.expect("venv", "9.0", inspect.Fails, "libtorch_cuda.so: needs libcudnn.so.9", `pip install "nvidia-cudnn-cu12==9.*"`)
	lab.record("nvidia_cudnn_cu12-9.1.0", "", "nvidia/cudnn/lib/libcudnn.so.9")
	lab.expect("venv", "9.0", inspect.Fails, "--force-reinstall --no-deps", "nvidia-cudnn-cu12==9.1.0")
}

func TestAModulesOwnLibrary(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	own := lab.library(site+"pkg/bin/libkernels.so", build{modules: times(1, "sm_90")})
	module := lab.library(site+"pkg/_C.abi3.so", build{needs: []string{own}})
	for _, input := range []string{module, "venv"} {
		lab.expect(input, "9.0", inspect.MayRun, "needs libkernels.so", "-rpath,$ORIGIN/bin")
	}
	lab.library(module, build{needs: []string{own}, runpath: "$ORIGIN/bin"})
	lab.expect("venv", "9.0", inspect.Runs)

	require.NoError(t, os.Remove(lab.path(own)))
	lab.expect(module, "9.0", inspect.Fails, "needs libkernels.so")
	lab.expect(site+"pkg", "9.0", inspect.Fails, "needs libkernels.so")
	lab.expect("venv", "9.0", inspect.Fails, "needs libkernels.so")
	elsewhere := lab.library(site+"other/libkernels.so", build{})
	lab.expect("venv", "9.0", inspect.MayRun, "only if something has loaded other/libkernels.so")
	require.NoError(t, os.Remove(lab.path(elsewhere)))
	lab.library(site+"pkg/_core.so", build{modules: times(1, "sm_90")})
	lab.expect("venv", "9.0", inspect.Runs, "warning", "needs libkernels.so")
	lab.record("pkg-1.0", "", "pkg/_C.abi3.so", "pkg/bin/libkernels.so")
	lab.expect("venv", "9.0", inspect.Fails, "needs libkernels.so", "--force-reinstall")
}

// pip's wheels count on the libstdc++ that conda's python finds through its own RPATH.
func TestRPathOfCondasPython(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	module := lab.library(site+"pkg/_C.so", build{needs: []string{lab.library("venv/lib/libcudart.so.12", build{})}})
	lab.expect(module, "", inspect.Fails)
	lab.compile("venv/bin/python", "int main(void) {}\n", build{}, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib")
	lab.expect(module, "", inspect.Runs, "libcudart.so.12 (RPATH)")
}

func TestFixesKeepTheFilesMajor(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	cusolver := lab.library("absent/libcusolver.so.11", build{}) // CUDA 11 and 12 both have this name.
	module := lab.library(site+"pkg/_C.so", build{needs: []string{cusolver}})
	lab.expect(module, "", inspect.Fails, "nvidia-cusolver-cu12")
	lab.write(site+"torch/version.py", "cuda = '11.8'\n")
	lab.expect(module, "", inspect.Fails, "nvidia-cusolver-cu11")
	lab.library(module, build{needs: []string{cusolver}, modules: times(1, "compute_80:8.4")})
	lab.expect(module, "", inspect.Fails, "nvidia-cusolver-cu12")
}

func TestRequirementsOfAWheel(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	for library, cases := range map[string]struct{ good, bad []string }{
		"libcublas.so.12": {
			good: []string{
				"nvidia-cublas-cu12 (>=12.1)", "nvidia-cudnn-cu12", "torch>=2", "jax[cuda12]", "jax-cuda12-plugin[with-cuda]",
				"jax_cuda12_plugin[with_cuda]==0.5", "cupy-cuda12x[ctk]", "cuda-toolkit[cublas,nvrtc]==12.8.1",
			},
			bad: []string{"nvidia-cublas-cu11", "nvidia-cublas==13.1.0.3", "cuda-toolkit[cublas]==13.0", "cupy-cuda12x", "jax-cuda13-plugin[with-cuda]"},
		},
		"libcublas.so.13": {good: []string{"nvidia-cublas==13.1.0.3", "nvidia-cublas", "cupy-cuda13x[ctk]"}, bad: []string{"nvidia-cublas-cu12"}},
		"libcudart.so.13": {good: []string{"nvidia-cuda-runtime~=13.0", "cuda-toolkit[all]"}, bad: []string{"nvidia-cuda-runtime==14.0"}},
		"libcufft.so.12":  {good: []string{"nvidia-cufft==12.0.0.61"}, bad: []string{"nvidia-cufft-cu12"}},
		"libcudnn.so.9": {
			good: []string{"nvidia_cudnn_cu12==9.1.0.70; platform_system == 'Linux'", "nvidia-cudnn-cu13"},
			bad:  []string{"nvidia-cudnn-cu12~=8.9", "nvidia-cudnn-cu12; sys_platform == 'win32'", "nvidia-cudnn-cu12; extra == 'dnn'"},
		},
		"libnvinfer.so.10": {good: []string{"tensorrt", "tensorrt-cu12==10.3", "tensorrt-cu13-libs"}, bad: []string{"tensorrt==8.6.1", "torch"}},
		"libtorch_cuda.so": {good: []string{"torch"}, bad: []string{"numpy"}},
		"libtbb.so.12":     {good: []string{"tbb"}, bad: []string{"numpy"}},
	} {
		members := []string{"pkg/ext.so=" + lab.library("ext.so", build{needs: []string{lab.library(library, build{})}})}
		for _, requirement := range slices.Concat(cases.good, cases.bad) {
			report := lab.check(lab.wheel("pkg.whl", members, requirement), "")
			assert.Equal(t, slices.Contains(cases.good, requirement), report.Verdict.OK(), "%s: %s", requirement, printed(report))
		}
	}
}

func TestWheel(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	cudnn, vendored := lab.library("system/libcudnn.so.9", build{}), lab.library("libcudart-9335f6a2.so.12", build{})
	link := func(runpath string, more ...string) {
		lab.library("ext.so", build{needs: append(more, cudnn, vendored), runpath: runpath, modules: times(1, "sm_80")})
	}
	members := []string{"pkg-1.0.data/platlib/pkg/ext.so=ext.so", "pkg.libs/" + vendored + "=" + vendored}
	wheel := func(requirements ...string) string { return lab.wheel("pkg.whl", members, requirements...) }

	link("$ORIGIN/../pkg.libs:$ORIGIN/../nvidia/cudnn/lib")
	assert.Empty(t, lab.check(wheel("nvidia-cudnn-cu12"), "8.6").Findings)
	lab.expect(wheel("cuda-toolkit[cublas]"), "8.6", inspect.Fails, "neither carries nor requires", "add nvidia-cudnn-cu12==9.*")
	lab.expect(wheel("nvidia-cudnn-cu12; extra == 'dnn' and os_name=='a'"), "8.6", inspect.Fails, "with its extra [dnn]")
	lab.libraryPath = lab.path("system")
	lab.expect(wheel(), "8.6", inspect.MayRun, "neither carries nor requires. This machine has")
	lab.selfContained(wheel(), inspect.Fails)
	lab.libraryPath = ""

	link("$ORIGIN/../pkg.libs")
	lab.expect(wheel("nvidia-cudnn-cu12"), "8.6", inspect.MayRun, `install it and run: cuda-env doctor -- python -c "import pkg"`)
	link("$ORIGIN/../pkg.libs", lab.library("libtorch_cuda.so", build{}))
	assert.Empty(t, lab.check(wheel("torch"), "8.6").Findings)
	link("", "libtorch_cuda.so")
	lab.expect(wheel("torch"), "8.6", inspect.MayRun, "needs "+vendored)

	lab.library("old.so", build{needs: []string{vendored}, calls: "cudartNew", runpath: "$ORIGIN/../pkg.libs"})
	lab.library(vendored, build{defines: "cudartOld"})
	lab.expect(lab.wheel("old.whl", []string{"pkg/ext.so=old.so", members[1]}), "", inspect.Fails, "lacks cudartNew")
}

func TestWheelsThatAreHardToRead(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	module := string(lab.read(lab.library("ext.so", build{modules: times(1, "sm_80")})))
	lab.write("large.so", module+string(must(io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 5<<20)))))
	lab.wheel("dist/pkg.whl", []string{"pkg/ext.so=large.so"}, "torch")
	lab.expect("dist", "9.0", inspect.Fails, "pkg.whl/pkg/ext.so: has no kernels")

	data := lab.read("dist/pkg.whl")
	data[len(data)/2]++
	lab.write("flipped.whl", string(data))
	lab.expect("flipped.whl", "8.6", inspect.Unknown, "is damaged")
	lab.write("bomb.so", module+strings.Repeat("\x00", 8<<20))
	lab.expect(lab.wheel("bomb.whl", []string{"a.so=bomb.so"}), "8.6", inspect.Unknown, "which is the limit")
	lab.expect(lab.wheel("nested.whl", []string{"inner.whl=flipped.whl"}), "8.6", inspect.Unknown, "a wheel inside a wheel")
	lab.expect(lab.wheel("pure.whl", nil), "8.6", inspect.NoCUDA)
}
