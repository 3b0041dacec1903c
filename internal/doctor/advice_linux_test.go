//go:build !nodlopen

package doctor

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

var compilerFiles = []string{"bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/crt/host_config.h", "include/cub/version.cuh"}

func TestAdviceSuitsTheSystem(t *testing.T) {
	jetson := func(s *staged) {
		s.write("etc/os-release", "ID=ubuntu\n")
		s.write("etc/nv_tegra_release", "# R36 (release)\n")
	}
	stageEach(t, map[string]func(*staged){
		"no apt on other systems": func(s *staged) {
			s.cache = nil
			s.sketch("12090", compilerFiles...)
			s.write("sdk/include/crt/host_config.h", "#if __GNUC__ > 14\n")
			s.gcc("gcc", "15")
			for id, fix := range map[string]string{
				"opensuse-tumbleweed\nID_LIKE=\"opensuse suse\"": "sudo zypper install gcc14-c++ && export NVCC_APPEND_FLAGS='-ccbin g++-14'",
				"fedora": "sudo dnf install gcc14-c++ &&", "arch": "--require gxx", "nixos": "nix-shell -p gcc14", "gentoo": "-allow-unsupported-compiler",
			} {
				s.write("etc/os-release", "ID="+id+"\n")
				text := s.examine().Text(false)
				s.says(text, fix)
				assert.NotRegexp(s.t, `\bapt\b`, text)
			}
		},
		"a container gets no image tag": func(s *staged) {
			s.write(".dockerenv", "")
			s.use("13.0")
			s.driver.supports = "12.4"
			s.expect("toolkit-driver", Failure, installs("12.4"))
		},
		"no package manager owns the toolkit": func(s *staged) {
			s.sketch("12090", "include/crt/host_config.h")
			s.expect("components", Failure, `cuda-env install 12.9 && eval "$(cuda-env --cuda 12.9 --require nvrtc)"`)
			s.sketch("12090", compilerFiles...)
			s.set("CUDA_ENV_HOME=/my store")
			s.built = child.Result{Output: "sh: 1: fatbinary: not found", Failure: "exit status 127"}
			s.expect("build", Failure, `cuda-env install 12.9 && eval "$(cuda-env --root '/my store/toolkits'/12.9.*-nvidia-linux-`+s.Arch()+`)"`)
		},
		"Jetson without its driver": func(s *staged) {
			jetson(s)
			s.cache = nil
			s.expect("driver-library", Failure, "sudo apt install --reinstall nvidia-l4t-cuda && sudo reboot")
			s.write(".dockerenv", "")
			s.expect("driver-library", Failure, "docker run --runtime nvidia IMAGE  # on the host, with the NVIDIA Container Toolkit")
		},
		"Jetson without a toolkit": func(s *staged) {
			jetson(s)
			s.set("CUDA_HOME=")
			s.expect("toolkit", Failure, "sudo apt install nvidia-jetpack"+thenExports)
		},
		"Jetson with too new a toolkit": func(s *staged) {
			jetson(s)
			s.use("13.0")
			s.driver.supports = "12.6"
			s.driver.capability = "8.7"
			s.expect("toolkit-driver", Failure, `sudo apt install cuda-nvcc-12-6 cuda-nvrtc-12-6 && eval "$(cuda-env --cuda 12.6)"`)
		},
		"Jetson whose user is not in the group": func(s *staged) {
			jetson(s)
			s.ownedByVideo(s.write("dev/nvmap", ""))
			s.driver.initCode = 100
			s.options.access = func(string) error { return fs.ErrPermission }
			s.says(s.expect("device-nodes", Failure, `sudo usermod -aG video "$USER"  # then log in again`), "/dev/nvmap")
		},
	})
}

func TestHeadersAndAddOns(t *testing.T) {
	conda := func(s *staged) {
		s.sketch("12090", append(compilerFiles, "conda-meta/history")...)
		s.write("sdk/lib/libcusparse.so.12", aLibrary)
		s.set("CONDA_PREFIX=" + s.root + "/sdk")
	}
	cudnn := func(s *staged, dir, major string) {
		s.write(dir+"/libcudnn.so.9", aLibrary)
		s.write(dir+"/libcudnn_engines_precompiled.so.9", aLibrary+"libcublasLt.so."+major)
	}
	const addHeaders = "conda install -c conda-forge cuda-version=12.9 libcusparse-dev"
	stageEach(t, map[string]func(*staged){
		"a library without headers is only listed": func(s *staged) {
			conda(s)
			s.expectHealthy()
			s.says(s.examine().Text(false), addHeaders)
		},
		"unless it is required with nvcc": func(s *staged) {
			conda(s)
			s.request.Require = []component.Name{component.NVCC, component.CuSPARSE}
			s.expect("components", Warning, addHeaders)
		},
		"or PyTorch needs them": func(s *staged) {
			conda(s)
			s.torch("12.9", "sm_90")
			s.built.OutputFile = "/include/cublas_v2.h\n/include/cusolver_common.h\n"
			s.says(s.expect("build", Warning, addHeaders+` && eval "$(cuda-env --root `+s.root+`/sdk)"`), "does not find cusparse.h")
			s.says(s.compiler.Inputs["check.cu"], "#include <cusparse.h>")
		},
		"an add-on is listed, and one for another major is no problem": func(s *staged) {
			s.set("CUDNN_PATH=" + s.root + "/cudnn")
			cudnn(s, "cudnn/lib", "12")
			s.expectHealthy()
			assert.Regexp(s.t, `addons +cuDNN 9\n.* has no headers`, s.examine().Text(false))
			require.NoError(s.t, os.RemoveAll(s.root+"/cudnn"))
			cudnn(s, "cudnn/lib", "13")
			s.expectHealthy()
			assert.Regexp(s.t, `cuDNN 9 for CUDA 13 at .* does not suit`, s.examine().Text(false))
		},
		"a build with another copy of a required add-on is only a warning": func(s *staged) {
			s.set("CUDNN_PATH=" + s.root + "/cudnn")
			cudnn(s, "cudnn/lib", "12")
			s.write("cudnn/include/cudnn_version.h", "#define CUDNN_MAJOR 9\n")
			s.request.Require = []component.Name{component.NVCC, component.CuDNN.Dev()}
			s.built.OutputFile = child.Text(s.write("cudnn/include/cudnn.h", "x"))
			s.expectHealthy()
			s.built.OutputFile = child.Text(s.write("other/cudnn.h", "x"))
			s.expect("build", Warning, strings.Replace(s.setUp("12.9"), ")", " --require cudnn-dev)", 1))
		},
		"an add-on for another major is a problem inside the toolkit": func(s *staged) {
			conda(s)
			cudnn(s, "sdk/lib", "11")
			s.says(s.expect("addons", Warning, "conda install -c conda-forge cuda-version=12.9 cudnn"), "for CUDA 11")
		},
	})
}
