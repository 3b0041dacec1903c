//go:build !nodlopen

package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// library compiles a shared library whose soname is its file's name.
func (s *staged) library(name, source string, options ...string) string {
	file := s.write(name, "")
	gcc := exec.Command(testenv.Program(s.t, "gcc"), append([]string{"-shared", "-fPIC", "-xc", "-", "-xnone", "-o", file, "-Wl,-soname," + filepath.Base(name)}, options...)...)
	gcc.Stdin = strings.NewReader(source)
	output, err := gcc.CombinedOutput()
	require.NoError(s.t, err, string(output))
	return file
}

// linkedTorch gives PyTorch a library that needs a symbol of its own nvJitLink, which it returns.
func (s *staged) linkedTorch(tags string) string {
	s.torch("12.9", "sm_90")
	own := s.library(site+"/nvidia/nvjitlink/lib/libnvJitLink.so.12", "int __nvJitLinkAddData_12_9;")
	s.library(site+"/torch/lib/libtorch_cuda.so", "extern int __nvJitLinkAddData_12_9; int f(void) { return __nvJitLinkAddData_12_9; }",
		own, "-Wl,"+tags+",-rpath,$ORIGIN/../../nvidia/nvjitlink/lib")
	return own
}

func TestPythonCauses(t *testing.T) {
	const runPath, rPath = "--enable-new-dtags", "--disable-new-dtags"
	const torchPage = "xdg-open https://pytorch.org/get-started/locally/  # install its build for CUDA "
	older := func(s *staged) string { return s.library("old/libnvJitLink.so.12", "int __nvJitLinkAddData_12_4;") }
	stageEach(t, map[string]func(*staged){
		"a build for the CPU": func(s *staged) {
			s.torch("")
			s.says(s.examine().Text(false), "python (the active PyTorch is not built for CUDA)")
		},
		"another major, and a toolkit that fits": func(s *staged) {
			s.torch("13.0", "sm_90")
			s.write("home/.conda/environments.txt", s.conda("13.0")+"\n")
			s.set("HOME=" + s.root + "/home")
			s.says(s.expect("python", Warning, `eval "$(cuda-env --for-python)"  # CUDA 13.0, for PyTorch`), "chosen toolkit is CUDA 12.9")
		},
		"another major, and no toolkit that fits": func(s *staged) {
			s.torch("13.0", "sm_90")
			s.expect("python", Warning, `cuda-env install 13.0 --require nvcc,nvrtc --for-python && eval "$(cuda-env --cuda 13.0 --for-python)"`)
		},
		"driver too old": func(s *staged) {
			s.use("12.4")
			s.torch("13.0", "sm_90")
			s.driver.supports = "12.4"
			text := s.expect("python", Failure, torchPage+"12.6  # or: xdg-open https://www.nvidia.com/drivers")
			s.says(text, "needs driver 580")
			s.says(text, "also: PyTorch was built for CUDA 13.0, and the chosen toolkit is CUDA 12.4")
		},
		"GPU too old": func(s *staged) {
			s.torch("12.8", "sm_75", "sm_90")
			s.driver.capability = "6.1"
			s.says(s.expect("python", Failure, torchPage+"12.6"), "no kernels for Test Double 0 (compute capability 6.1)")
		},
		"an assumed GPU is too new": func(s *staged) {
			s.torch("12.6", "sm_80", "sm_90")
			s.options.NoGPU = true
			s.request = resolve.Options{Driver: version.Version{Major: 13}, GPUs: []compat.GPU{{Capability: compat.FromNumber(120)}}}
			s.expect("python", Failure, torchPage+"12.8")
			s.torch("12.6", "sm_80", "compute_90")
			s.expectHealthy()
			s.request.GPUs[0].Capability = compat.FromNumber(86)
			s.says(s.examine().Text(false), "CUDA 12.9 supports compute capability 8.6\n")
		},
		"a hidden library lacks a symbol": func(s *staged) {
			s.linkedTorch(runPath)
			s.ahead(older(s))
			s.says(s.expect("python", Failure, withoutIt), "lacks __nvJitLinkAddData_12_9")
		},
		"an RPATH comes before the variable": func(s *staged) {
			s.linkedTorch(rPath)
			s.ahead(older(s))
			s.expectHealthy()
		},
		"a copy of the same library hides nothing": func(s *staged) {
			own, err := os.ReadFile(s.linkedTorch(runPath))
			require.NoError(s.t, err)
			s.ahead(s.write("copy/libnvJitLink.so.12", string(own)))
			s.expectHealthy()
		},
		"an update of the same CUDA release hides nothing": func(s *staged) {
			s.linkedTorch(runPath)
			s.write(site+"/nvidia/cuda_runtime/include/cuda.h", "#define CUDA_VERSION 12090")
			s.write(site+"/nvidia/cuda_runtime/include/cuda_runtime_api.h", "x")
			s.sketch("12090", compilerFiles...)
			s.ahead(s.library("sdk/lib64/libnvJitLink.so.12", "int __nvJitLinkAddData_12_9, update;"))
			s.expectHealthy()
		},
		"a part that cuDNN opens by name is hidden": func(s *staged) {
			s.linkedTorch(rPath)
			s.library(site+"/nvidia/cudnn/lib/libcudnn_graph.so.9", "int release_10;")
			s.ahead(s.library("old/libcudnn_graph.so.9", "int release_01;"))
			s.says(s.expect("python", Warning, withoutIt), "old/libcudnn_graph.so.9 hides")
		},
		"JAX opens every library by name": func(s *staged) {
			s.torch("")
			s.write(site+"/jax_cuda12_plugin/__init__.py", "")
			s.library(site+"/nvidia/nvjitlink/lib/libnvJitLink.so.12", "int __nvJitLinkAddData_12_9;")
			s.expectHealthy()
			s.ahead(older(s))
			s.says(s.expect("python", Warning, withoutIt), "LD_LIBRARY_PATH hides libraries of JAX")
		},
		"a library is missing": func(s *staged) {
			require.NoError(s.t, os.Remove(s.linkedTorch(rPath)))
			s.says(s.expect("python", Failure, "cuda-env inspect "+s.root+"/"+site+"/torch  # gives the fix for each file"), "needs libnvJitLink.so.12")
		},
		"a profile disagrees with the framework": func(s *staged) {
			s.torch("13.0", "sm_90")
			s.set("CUDA_PATH=" + s.conda("13.0"))
			assert.Contains(s.t, s.examine().Text(false), "fix: eval \"$(cuda-env --for-python)\"  # CUDA 13.0, for PyTorch\n"+indent+"or:  "+s.setUp("12.9"))
		},
	})
}
