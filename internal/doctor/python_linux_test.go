//go:build !nodlopen

package doctor

import (
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// linkedTorch gives a real Python a PyTorch that loads a library which needs a symbol of its own nvJitLink. It returns that nvJitLink.
func (s *staged) linkedTorch(pathOption string) string {
	s.torch("12.9", "sm_90")
	s.link("venv/bin/python3", testenv.File(s.t, "/usr/bin/python3", "python3"))
	s.set("PYTHONPATH=" + s.root + "/" + site) // The real Python's version may not be the one in site.
	s.options.NoGPU, s.python = true, child.Run
	own := s.library(site+"/nvidia/nvjitlink/lib/libnvJitLink.so.12", "int __nvJitLinkAddData_12_9;")
	s.library(site+"/torch/lib/libtorch_cuda.so", "extern int __nvJitLinkAddData_12_9; int f(void) { return __nvJitLinkAddData_12_9; }",
		own, pathOption+"$ORIGIN/../../nvidia/nvjitlink/lib")
	s.write(site+"/torch/__init__.py", "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libtorch_cuda.so')\n")
	s.write(site+"/nvidia_nvjitlink_cu12-12.9.86.dist-info/METADATA", "")
	s.write(site+"/torch-2.8.0.dist-info/METADATA", "")
	s.write(site+"/pip/__init__.py", "")
	return own
}

func TestAFrameworkReallyRuns(t *testing.T) {
	const reinstall = "pip install --force-reinstall --no-deps nvidia-nvjitlink-cu12==12.9.86"
	older := func(s *staged, dir string) string {
		return s.library(dir+"/libnvJitLink.so.12", "int __nvJitLinkAddData_12_4;")
	}
	stageEach(t, map[string]func(*staged){
		"a hidden library lacks a symbol": func(s *staged) {
			s.linkedTorch(runPath)
			s.ahead(older(s, "old"))
			text := s.cures("python", Failure)
			s.says(text, "lacks __nvJitLinkAddData_12_9")
			s.says(text, withoutIt)
		},
		"an RPATH comes before the variable": func(s *staged) {
			s.linkedTorch(rPath)
			s.ahead(older(s, "old"))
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
			s.ahead(s.toolkitLibrary("libnvJitLink.so.12", "int __nvJitLinkAddData_12_9, update;"))
			s.expectHealthy()
		},
		"a wheel has lost its library": func(s *staged) {
			require.NoError(s.t, os.Remove(s.linkedTorch(rPath)))
			found := s.finding("python")
			s.says(found.Summary, "libnvJitLink.so.12 was not found")
			assert.Equal(s.t, reinstall, found.alternatives[0])
		},
		"a wheel was overwritten": func(s *staged) {
			s.linkedTorch(rPath)
			older(s, site+"/nvidia/nvjitlink/lib")
			s.expect("python", Failure, reinstall+" && pip install torch")
		},
		"a wheel was never installed": func(s *staged) {
			require.NoError(s.t, os.Remove(s.linkedTorch(rPath)))
			require.NoError(s.t, os.RemoveAll(s.root+"/"+site+"/nvidia_nvjitlink_cu12-12.9.86.dist-info"))
			assert.Regexp(s.t, `^pip install .?nvidia-nvjitlink-cu12.* && export LD_LIBRARY_PATH=\S+/nvidia/nvjitlink/lib"`, s.finding("python").Fix)
		},
		"without a GPU, a missing driver is no finding": func(s *staged) {
			s.linkedTorch(rPath)
			s.write(site+"/torch/__init__.py", "import ctypes\nctypes.CDLL('libcuda.so.99')\n")
			s.expectHealthy()
		},
		"the script really computes, and the environment stays as it was": func(s *staged) {
			s.linkedTorch(rPath)
			s.options.NoGPU = false
			s.write(site+"/torch/__init__.py", `class Tensor:
    def __init__(self, value): self.value = value
    def __matmul__(self, other): return Tensor(self.value * other.value)
    def __sub__(self, other): return Tensor(self.value - other.value)
    def cuda(self): return Tensor(self.value + 1)
    def max(self): return self.value
    float = cpu = __abs__ = lambda self: self
def manual_seed(seed): pass
def randint(low, high, shape): return Tensor(high)
`)
			s.says(s.finding("python").Evidence[0], "the matrix product on the GPU is wrong, by up to 9.0")
			assert.NoDirExists(s.t, s.root+"/"+site+"/torch/__pycache__")
		},
	})
}

func TestPythonCauses(t *testing.T) {
	const torchPage = "xdg-open https://pytorch.org/get-started/locally/  # install its build for CUDA "
	answers := func(s *staged, answer func(args []string) child.Result) {
		s.python = func(command child.Command, _ []string, _ time.Duration) (child.Result, error) {
			return answer(command.Args), nil
		}
	}
	fails := func(s *staged, output string) {
		answers(s, func([]string) child.Result { return child.Result{Output: child.Text(output), Failure: "exit status 1"} })
	}
	jax := func(s *staged) {
		s.write(site+"/jax_cuda12_plugin/__init__.py", "")
		s.write(site+"/jax/__init__.py", "")
	}
	stageEach(t, map[string]func(*staged){
		"a build for the CPU": func(s *staged) {
			s.torch("")
			s.expect("python", Warning, torchPage+"12.6")
			s.options.NoGPU = true
			s.says(s.examine().Text(false), "python (the active PyTorch is not built for CUDA)")
		},
		"--no-run": func(s *staged) {
			s.torch("12.9", "sm_90")
			fails(s, "")
			s.options.NoRun = true
			assert.Equal(s.t, Skipped, s.finding("python").Status)
		},
		"a framework that works needs no toolkit": func(s *staged) {
			s.torch("12.9", "sm_90")
			s.set("CUDA_HOME=")
			s.expect("toolkit", Warning, `cuda-env install --require nvcc,nvrtc --for-python && eval "$(cuda-env --for-python)"`)
		},
		"its own wheels have no nvcc, so the fix is not more wheels": func(s *staged) {
			s.torch("12.9", "sm_90")
			s.set("CUDA_HOME=")
			s.write(site+"/nvidia/cuda_runtime/include/cuda.h", "#define CUDA_VERSION 12090")
			s.write(site+"/nvidia/cuda_runtime/include/cuda_runtime_api.h", "x")
			s.expect("components", Warning, `cuda-env install --require nvcc,nvrtc --for-python && eval "$(cuda-env --for-python)"`)
		},
		"with a broken driver it only imports, and the driver is the one finding": func(s *staged) {
			s.torch("12.9", "sm_90")
			s.driver.initCode = 803
			answers(s, func(args []string) child.Result {
				assert.NotContains(s.t, args, "gpu")
				return child.Result{}
			})
			s.expect("driver-match", Failure, "sudo reboot")
			assert.Equal(s.t, Skipped, s.finding("python").Status)
		},
		"a GPU that takes one process at a time": func(s *staged) {
			s.torch("12.9", "sm_90")
			jax(s)
			var calls atomic.Int32
			answers(s, func([]string) child.Result {
				if calls.Add(1) == 2 {
					return child.Result{Output: "CUDA-capable device(s) is/are busy or unavailable", Failure: "exit status 1"}
				}
				return child.Result{}
			})
			s.expectHealthy()
			assert.EqualValues(s.t, 3, calls.Load())
		},
		"a damaged library that the short test survives, and an optional one": func(s *staged) {
			s.torch("12.9", "sm_90")
			opens := func(file string) {
				answers(s, func([]string) child.Result {
					return child.Result{OutputFile: child.Text("1:\tfile=" + file + " [0];  dynamically loaded by python3 [0]\n")}
				})
			}
			opens(s.write("cudnn/libcudnn_heuristic.so.9", ""))
			found := s.finding("python")
			assert.Equal(s.t, Warning, found.Status)
			s.says(found.Summary, "libcudnn_heuristic.so.9 is unusable")
			opens("libcutensor.so.2")
			s.options.NoGPU = true
			s.expectHealthy()
			opens("libcudnn.so.9")
			assert.Equal(s.t, Warning, s.finding("python").Status)
		},
		"a hang": func(s *staged) {
			s.torch("12.9", "sm_90")
			s.python = func(child.Command, []string, time.Duration) (child.Result, error) {
				return child.Result{}, child.ErrHung
			}
			s.expect("python", Failure, "cuda-env doctor --timeout 10m0s")
		},
		"a variable keeps JAX on the CPU": func(s *staged) {
			s.torch("")
			jax(s)
			s.set("JAX_PLATFORMS=cpu")
			fails(s, "RuntimeError: Unknown backend gpu")
			s.expect("python", Failure, "unset JAX_PLATFORMS")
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
			fails(s, "RuntimeError: The NVIDIA driver on your system is too old (found version 12040)")
			text := s.expect("python", Failure, torchPage+"12.6  # or: xdg-open https://www.nvidia.com/drivers")
			s.says(text, "needs driver 580")
			s.says(text, "also: PyTorch was built for CUDA 13.0, and the chosen toolkit is CUDA 12.4")
		},
		"GPU too old, unless the run shows otherwise": func(s *staged) {
			s.torch("12.8", "sm_75", "sm_90")
			s.driver.capability = "6.1"
			s.expectHealthy()
			fails(s, "CUDA error: no kernel image is available for execution on the device")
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
		"a library that the run did not open is hidden": func(s *staged) {
			s.torch("")
			jax(s)
			s.write(site+"/nvidia/cudnn/lib/libcudnn_adv.so.9", aLibrary+"9.10")
			s.expectHealthy()
			s.ahead(s.write("old/libcudnn_adv.so.9", aLibrary+"9.1"))
			text := s.expect("python", Warning, withoutIt)
			s.says(text, "LD_LIBRARY_PATH hides libraries of JAX")
			s.says(text, "old/libcudnn_adv.so.9 hides")
		},
		"a profile disagrees with the framework": func(s *staged) {
			s.torch("13.0", "sm_90")
			s.set("CUDA_PATH=" + s.conda("13.0"))
			assert.Contains(s.t, s.examine().Text(false), "fix: eval \"$(cuda-env --for-python)\"  # CUDA 13.0, for PyTorch\n"+indent+"or:  "+s.setUp("12.9"))
		},
	})
}
