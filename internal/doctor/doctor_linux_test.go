//go:build !nodlopen

package doctor

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

const (
	target        = "/targets/x86_64-linux"
	targetLib     = target + "/lib"
	withoutIt     = "export LD_LIBRARY_PATH=/kept"
	startWithGPUs = "docker run --gpus all IMAGE  # on the host, with the NVIDIA Container Toolkit"
	thenExports   = ` && eval "$(cuda-env)"`
	kernelLog     = "sudo dmesg | grep NVRM  # shows the kernel module's errors"
	driverPage    = "https://www.nvidia.com/drivers"
)

func installs(release string) string {
	return "cuda-env install " + release + ` && eval "$(cuda-env --cuda ` + release + `)"`
}

func statuses(report Report) map[string]Status {
	byID := map[string]Status{}
	for _, f := range report.Checks {
		byID[f.ID] = f.Status
	}
	return byID
}

func TestHealthyMachines(t *testing.T) {
	stageEach(t, map[string]func(*staged){
		"every check passes": func(s *staged) {
			s.torch("12.8", "sm_80", "sm_90")
			s.shell("true")
			report := s.examine()
			require.Len(s.t, report.Checks, len(checks()))
			for _, f := range report.Checks {
				assert.Equal(s.t, OK, f.Status, f)
			}
			s.says(report.Text(true), "\x1b[32mok")
			assert.NotContains(s.t, report.Text(false), "\x1b")
		},
		"a build machine needs no driver": func(s *staged) {
			s.cache, s.options.NoGPU = nil, true
			report := s.examine()
			assert.True(s.t, report.OK)
			assert.Equal(s.t, []Status{OK, Skipped}, []Status{statuses(report)["host-compiler"], statuses(report)["driver-library"]})
		},
		"a newer compat library is what compat is for": func(s *staged) {
			s.ahead(s.driverIn("compat", "590.44.01"))
			assert.Equal(s.t, []Status{OK, OK}, []Status{statuses(s.examine())["driver-match"], statuses(s.examine())["kernel"]})
		},
		"a release newer than our tables is unknown": func(s *staged) {
			s.sketch("14020", "bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/crt/host_config.h", "include/cub/version.cuh")
			s.driver.supports = "14.2"
			report := s.examine()
			assert.True(s.t, report.OK)
			s.says(report.Text(false), "toolkit-gpu (unknown")
		},
	})
}

// sketch makes CUDA_HOME a toolkit that has the headers of a version, and the given files.
func (s *staged) sketch(number string, files ...string) {
	s.write("sdk/include/cuda.h", "#define CUDA_VERSION "+number)
	for _, file := range append(files, "include/cuda_runtime_api.h") {
		s.write("sdk/"+file, "x")
	}
	s.set("CUDA_HOME=" + s.root + "/sdk")
}

func TestToolkitCauses(t *testing.T) {
	stageEach(t, map[string]func(*staged){
		"none": func(s *staged) {
			s.set("CUDA_HOME=/gone")
			s.says(s.expect("toolkit", Failure, "cuda-env install"+thenExports), "CUDA_HOME: /gone: does not exist")
			assert.Equal(s.t, []Status{OK, Skipped}, []Status{statuses(s.examine())["driver-start"], statuses(s.examine())["kernel"]})
		},
		"none, but a damaged one in a usual place": func(s *staged) {
			s.set("CUDA_HOME=")
			s.write("opt/cuda/README", "")
			text := s.expect("toolkit", Failure, "cuda-env install"+thenExports)
			s.says(text, "/opt/cuda: ")
			assert.NotContains(s.t, text, "/usr")
		},
		"none of the version": func(s *staged) {
			s.request.Version = ">=13"
			s.expect("toolkit", Failure, `cuda-env install ">=13" && eval "$(cuda-env --cuda '>=13')"`)
		},
		"none with the component": func(s *staged) {
			s.alsoInstall("12.4")
			s.request = resolve.Options{Version: "12.4", Require: []component.Name{"nvcc", "cuDNN"}}
			s.expect("toolkit", Failure, `conda install -c conda-forge cuda-version=12.4 cudnn && eval "$(cuda-env --root `+s.conda("12.4")+` --require cudnn)"`)
		},
		"a strict search refuses a stale variable": func(s *staged) {
			s.request.Strict = true
			s.set("CUDA_BIN_PATH=/gone")
			f := s.finding("toolkit")
			assert.Equal(s.t, "the search is strict, so these warnings are errors", f.Summary)
			require.Len(s.t, f.Evidence, 1)
			s.says(f.Evidence[0], "CUDA_BIN_PATH=/gone")
		},
		"none at the root": func(s *staged) {
			s.request.Root = "/gone"
			text := s.expect("toolkit", Failure, "cuda-env list  # then pass one of these as --root")
			s.says(text, "/gone: does not exist")
			assert.NotContains(s.t, text, "12.9")
		},
		"incomplete, beside a complete one": func(s *staged) {
			s.sketch("12090", "include/crt/host_config.h")
			s.expect("components", Failure, s.alsoInstall("12.4"))
		},
		"incomplete": func(s *staged) {
			s.sketch("12090", "conda-meta/history", "include/crt/host_config.h")
			s.says(s.expect("components", Failure, "conda install -p "+s.root+"/sdk -c conda-forge cuda-version=12.9 cuda-cccl cuda-nvrtc"), "lacks cccl, nvrtc")
		},
		"stale variable": func(s *staged) {
			s.set("CUDA_PATH=/gone")
			s.says(s.expect("variables", Warning, "unset CUDA_PATH"), "CUDA_PATH=/gone")
		},
		"variables disagree": func(s *staged) {
			s.set("CUDA_PATH=" + s.conda("13.0"))
			s.says(s.expect("variables", Warning, s.alsoInstall("12.9")), "names CUDA 13.0")
		},
		"another version on the loader's path": func(s *staged) {
			s.ahead(s.conda("12.4") + targetLib + "/libcudart.so.12")
			s.says(s.expect("libraries", Warning, withoutIt), "belongs to CUDA 12.4")
		},
		"another version in the working directory": func(s *staged) {
			s.link("work/libcudart.so.12", s.conda("12.4")+targetLib+"/libcudart.so.12")
			s.set("LD_LIBRARY_PATH=/kept:")
			s.says(s.expect("libraries", Warning, withoutIt), "an empty entry of LD_LIBRARY_PATH")
		},
		"the active environment and a profile disagree": func(s *staged) {
			other := s.alsoInstall("12.4")
			s.set("PATH=" + s.conda("12.4") + "/bin:" + s.root + "/bin")
			s.expect("variables", Warning, other+"  # CUDA 12.4, from the active environment  # or: "+s.setUp("12.9")+"  # CUDA 12.9, from CUDA_HOME")
		},
		"a flag variable leads to another toolkit": func(s *staged) {
			s.set("CXXFLAGS=-O2 -I" + s.conda("12.4") + "/targets/x86_64-linux/include")
			s.says(s.expect("variables", Warning, s.setUp("12.9")), "CXXFLAGS has -I")
		},
		"a stray quote in PATH": func(s *staged) {
			s.set("PATH=" + s.root + `/bin:/kept"`)
			s.expect("variables", Warning, "export PATH="+s.root+"/bin:/kept")
		},
		"two other versions on the loader's path": func(s *staged) {
			s.set("LD_LIBRARY_PATH=" + s.conda("13.0") + targetLib + ";/kept:" + s.conda("12.4") + targetLib)
			s.expect("libraries", Warning, withoutIt)
		},
		"another version in the loader's cache": func(s *staged) {
			s.cache = append(s.cache, ldcache.Entry{Name: "libnvrtc.so.12", Path: s.conda("12.4") + targetLib + "/libnvrtc.so.12"})
			s.says(s.expect("libraries", Warning, s.alsoInstall("12.9")), "by ld.so.cache")
		},
		"gcc too new, and one that fits": func(s *staged) {
			s.gcc("gcc", "15.1.0")
			fitting := s.gcc("g++-13", "13")
			text := s.expect("host-compiler", Warning, s.setUp("12.9"))
			s.says(text, "none newer than 14")
			s.says(text, "NVRTC needs no host compiler")
			s.set("NVCC_APPEND_FLAGS=-ccbin " + fitting)
			assert.Equal(s.t, OK, statuses(s.examine())["host-compiler"], "the fix works")
		},
		"gcc too new, and the user's options are kept": func(s *staged) {
			s.gcc("gcc", "15")
			s.set("NVCC_APPEND_FLAGS=-lineinfo -ccbin gcc")
			s.expect("host-compiler", Warning, "export NVCC_APPEND_FLAGS='-lineinfo -ccbin gcc -ccbin "+s.gcc("g++-13", "13")+"'")
		},
		"doctor accepts its own fix for a compiler whose path has a space": func(s *staged) {
			s.gcc("gcc", "15")
			s.write("my tools/g++-13", "#!/bin/sh\necho 13\n")
			s.set("PATH="+s.root+"/bin:"+s.root+"/my tools", "NVCC_APPEND_FLAGS=-ccbin gcc")
			s.apply(s.finding("host-compiler").Fix)
			s.expectHealthy()
		},
		"gcc without g++": func(s *staged) {
			s.sketch("12090", "bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/cub/version.cuh")
			s.write("sdk/include/crt/host_config.h", "#if __GNUC__ > 14\n")
			s.write("bin/gcc", "#!/bin/sh\n[ $1 = -dumpversion ] && echo 12\n")
			found := s.finding("host-compiler")
			s.says(found.Summary, "cannot compile C++")
			assert.Equal(s.t, []any{Failure, "sudo apt install g++"}, []any{found.Status, found.alternatives[0]})
			s.write("bin/micromamba", "")
			assert.Regexp(s.t, `^cuda-env install 12.9 --require gxx.*--require gxx\)"$`, s.finding("host-compiler").alternatives[0])
		},
		"gcc too new for 12.4": func(s *staged) {
			s.use("12.4")
			s.gcc("gcc", "14")
			assert.Equal(s.t, "conda install -p "+s.conda("12.4")+" -c conda-forge cuda-version=12.4 gxx=13", s.finding("host-compiler").alternatives[0])
		},
	})
}

func TestDriverCauses(t *testing.T) {
	stub := func(s *staged) string { return s.conda("12.9") + targetLib + "/stubs/libcuda.so" }
	stageEach(t, map[string]func(*staged){
		"none": func(s *staged) {
			s.cache = nil
			s.write("etc/os-release", "ID=ubuntu\n")
			s.expect("driver-library", Failure, "sudo ubuntu-drivers install && sudo reboot")
		},
		"container without GPUs": func(s *staged) {
			s.cache = nil
			s.write(".dockerenv", "")
			s.says(s.expect("driver-library", Failure, startWithGPUs), "container")
		},
		"link to the stub": func(s *staged) {
			s.ahead(s.link("links/libcuda.so.1", stub(s)))
			s.says(s.expect("driver-library", Failure, withoutIt), "stub")
			assert.Equal(s.t, Skipped, statuses(s.examine())["kernel"])
		},
		"link to the stub, among the toolkit's libraries": func(s *staged) {
			s.sketch("12090", "bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/crt/host_config.h", "include/cub/version.cuh")
			s.write("sdk/lib64/libcudart.so.12", s.driverFile)
			link := s.link("sdk/lib64/libcuda.so.1", stub(s))
			s.ahead(link)
			s.expect("driver-library", Failure, "sudo rm "+link+" && sudo ldconfig")
		},
		"a stub behind an entry that depends on the directory": func(s *staged) {
			s.link("work/libcuda.so.1", stub(s))
			s.link("work/lib/libcuda.so.1", stub(s))
			for list, entry := range map[string]string{
				"/kept:": "an empty entry", ":/kept": "an empty entry", ".:/kept": `"."`, "/kept;lib": `"lib"`, "${ORIGIN}/lib:/kept": "ORIGIN",
			} {
				s.set("LD_LIBRARY_PATH=" + list)
				s.says(s.expect("driver-library", Failure, withoutIt), entry)
			}
		},
		"an entry for a stub that only other directories have": func(s *staged) {
			s.set("LD_LIBRARY_PATH=/kept:other:")
			s.expectHealthy()
			s.set("LD_LIBRARY_PATH=/kept:$ORIGIN/../stubs")
			s.expect("driver-library", Warning, withoutIt)
		},
		"a driver in the working directory is not loaded": func(s *staged) {
			s.driverIn("work", "575.51.03")
			s.set("LD_LIBRARY_PATH=/kept:")
			s.says(s.expect("driver-library", Warning, withoutIt), "it hides "+s.root+"/system")
			s.says(s.examine().Text(false), "are both "+driverRelease)
		},
		"each container engine": func(s *staged) {
			s.cache = nil
			s.write("run/.containerenv", "")
			s.expect("driver-library", Failure, "podman run --device nvidia.com/gpu=all IMAGE  # on the host, with the NVIDIA Container Toolkit")
			s.write(".singularity.d/env", "")
			s.expect("driver-library", Failure, "apptainer shell --nv IMAGE  # on the host")
			s.set("KUBERNETES_SERVICE_HOST=10.0.0.1")
			s.expect("driver-library", Failure, "kubectl set resources deployment NAME --limits nvidia.com/gpu=1  # or add that limit to the pod's container")
		},
		"two bad files in a row": func(s *staged) {
			s.link("links/libcuda.so.1", stub(s))
			s.write("empty/libcuda.so.1", "")
			s.set("LD_LIBRARY_PATH=" + s.root + "/links:/kept:" + s.root + "/empty/")
			s.expect("driver-library", Failure, withoutIt)
		},
		"a container cannot repair the host's driver": func(s *staged) {
			s.write(".dockerenv", "")
			s.driver.initCode = 803
			s.expect("driver-match", Failure, "sudo reboot  # on the host")
			s.driver.childErr = child.ErrCrashed
			s.expect("driver-start", Failure, "sudo dmesg | grep NVRM  # on the host, it shows the kernel module's errors")
		},
		"copy of the stub": func(s *staged) {
			s.cache[0].Path = s.write("copied/libcuda.so.1", aStub)
			s.says(s.expect("driver-library", Failure, "sudo rm "+s.cache[0].Path+" && sudo ldconfig"), "stub")
		},
		"zero bytes": func(s *staged) {
			s.ahead(s.write("empty/libcuda.so.1", ""))
			s.says(s.expect("driver-library", Failure, withoutIt), "the file is empty")
		},
		"the loader skips a copy that it may not read": func(s *staged) {
			s.ahead(s.write("private/libcuda.so.1", anUnreadableFile))
			s.expectHealthy()
		},
		"32 bits": func(s *staged) {
			s.cache = nil
			s.ahead(s.write("lib32/libcuda.so.1", "\x7fELF\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\x03\x00"))
			s.says(s.expect("driver-library", Failure, "sudo apt install nvidia-driver libcuda1 && sudo reboot"), "32-bit")
		},
		"Linux driver in WSL": func(s *staged) {
			s.write("dev/dxg", "")
			s.driverIn("usr/lib/wsl/lib", "1.1")
			s.says(s.expect("driver-library", Failure, `sudo apt remove "$(dpkg -S `+s.root+"/system/libcuda.so."+driverRelease+` | cut -d: -f1)"`), "WSL")
		},
		"compat hides a newer driver": func(s *staged) {
			s.ahead(s.driverIn("compat", "575.51.03"))
			s.says(s.expect("driver-match", Warning, withoutIt), "hides the newer driver "+driverRelease)
			s.driver.initCode = 803
			s.expect("driver-match", Failure, withoutIt)
		},
		"compat does not suit the module": func(s *staged) {
			s.ahead(s.driverIn("compat", "590.44.01"))
			s.driver.initCode = 803
			s.says(s.expect("driver-match", Failure, withoutIt), "does not support the kernel module")
		},
		"compat does not suit the GPU": func(s *staged) {
			s.cache[0].Path = s.driverIn("compat", "590.44.01")
			s.driver.initCode = 804
			s.says(s.expect("driver-match", Failure, `sudo sed -i '\,/compat/*$,d' /etc/ld.so.conf.d/*.conf && sudo ldconfig`), "data-centre")
		},
		"upgrade without a reboot": func(s *staged) {
			s.module("575.51.03")
			s.driver.initCode = 803
			s.says(s.expect("driver-match", Failure, "sudo reboot"), "the module is 575.51.03")
			s.driver.childErr = child.ErrCrashed // The numbers tell, even where the driver gives no code.
			s.expect("driver-match", Failure, "sudo reboot")
		},
		"fabric manager": func(s *staged) {
			s.driver.initCode = 802
			s.expect("driver-start", Failure, "sudo systemctl start nvidia-fabricmanager  # or: "+kernelLog)
		},
		"an error that doctor cannot explain": func(s *staged) {
			s.driver.initCode = 805
			s.says(s.expect("driver-start", Failure, kernelLog), "cannot tell the cause")
			s.driver.initCode, s.driver.proof = 0, probe.Proof{Compiled: true, Code: 214, Problem: "uncorrectable ECC error"}
			s.says(s.expect("kernel", Failure, kernelLog), "cannot tell the cause")
		},
	})
}

func TestDeviceCauses(t *testing.T) {
	stageEach(t, map[string]func(*staged){
		"variable is empty": func(s *staged) {
			s.set("CUDA_VISIBLE_DEVICES=")
			s.says(s.expect("visible-devices", Failure, "unset CUDA_VISIBLE_DEVICES"), "empty")
		},
		"variable hides all": func(s *staged) {
			s.set("CUDA_VISIBLE_DEVICES=-1")
			s.says(s.expect("visible-devices", Failure, "unset CUDA_VISIBLE_DEVICES"), "the driver sees 1 x Test Double 0")
		},
		"node is missing, and the variable is innocent": func(s *staged) {
			s.driver.initCode = 100
			s.set("CUDA_VISIBLE_DEVICES=0")
			require.NoError(s.t, os.Remove(s.root+"/dev/nvidia0"))
			s.says(s.expect("device-nodes", Failure, "sudo nvidia-modprobe -c 0 && sudo nvidia-modprobe -u -c 0"), "/dev/nvidia0 is missing")
			s.write(".dockerenv", "")
			s.expect("device-nodes", Failure, startWithGPUs)
		},
		"node is closed": func(s *staged) {
			s.ownedByVideo(s.root + "/dev/nvidiactl")
			s.driver.initCode = 100
			s.options.access = func(string) error { return fs.ErrPermission }
			s.says(s.expect("device-nodes", Failure, `sudo usermod -aG video "$USER"  # then log in again`), "group video")
		},
	})
}

func TestFitCauses(t *testing.T) {
	stageEach(t, map[string]func(*staged){
		"only cubins": func(s *staged) {
			s.driver.supports = "12.4"
			s.says(s.expect("toolkit-driver", Warning, installs("12.4")), "only with cubins")
			assert.Equal(s.t, OK, statuses(s.examine())["kernel"])
		},
		"driver too old": func(s *staged) {
			s.use("13.0")
			s.driver.supports = "12.4"
			s.says(s.expect("toolkit-driver", Failure, installs("12.4")), "needs driver 580")
			s.expect("toolkit-driver", Failure, s.alsoInstall("12.4"))
		},
		"driver too old, and an installed toolkit that needs cubins": func(s *staged) {
			s.use("13.0")
			s.driver.supports = "12.2"
			s.says(s.expect("toolkit-driver", Failure, s.alsoInstall("12.4")), "though with a warning")
		},
		"driver of an earlier major": func(s *staged) {
			s.driver.supports = "11.4"
			s.driver.capability = "7.5"
			s.expect("toolkit-driver", Failure, installs("11.4"))
		},
		"the advice is never a release that cannot serve the GPU": func(s *staged) {
			const newerDriver = "xdg-open " + driverPage
			s.use("12.4")
			s.driver.supports = "12.8"
			s.driver.capability = "10.3"
			s.expect("toolkit-gpu", Warning, installs("12.9")) // Its cubins run on this driver.
			s.driver.supports = "12.4"
			s.driver.capability = "15.0"
			s.expect("toolkit-gpu", Warning, newerDriver)
			s.driver.capability = "3.0"
			s.expect("toolkit-gpu", Failure, "xdg-open "+advice.ArchivePage+"  # for a release that supports 1 x Test Double 0 (compute capability 3.0)")
		},
		"GPU dropped": func(s *staged) {
			s.use("13.0")
			s.driver.capability = "6.1"
			s.says(s.expect("toolkit-gpu", Failure, s.alsoInstall("12.9")), "the last release for this GPU is CUDA 12.9")
		},
		"GPU dropped, by the tables": func(s *staged) {
			s.sketch("13000", "bin/nvcc", "bin/ptxas", "nvvm/bin/cicc", "include/crt/host_config.h", "include/cub/version.cuh")
			s.driver.capability = "7.0"
			s.expect("toolkit-gpu", Failure, installs("12.9"))
		},
		"GPU too new": func(s *staged) {
			s.use("12.4")
			s.driver.capability = "12.0"
			s.says(s.expect("toolkit-gpu", Warning, s.alsoInstall("12.9")), "compiled for 9.0, as PTX")
		},
	})
}

// TestWithTheRealProbe loads the driver's test double and the real NVRTC in child processes.
func TestWithTheRealProbe(t *testing.T) {
	stageEach(t, map[string]func(*staged){
		"a kernel runs on each GPU, and a directory's name need not be UTF-8": func(s *staged) {
			s.useRealProbe()
			s.set("CUDADOUBLE_DEVICES=2")
			s.ahead(s.driverIn("caf\xe9", driverRelease))
			report := s.examine()
			assert.Equal(s.t, OK, statuses(report)["kernel"])
			s.says(report.Text(false), "1 x Test Double 1")
		},
		"hang": func(s *staged) {
			s.useRealProbe()
			s.set("CUDADOUBLE_INIT=hang")
			s.options.Limit = 2 * time.Second
			s.says(s.expect("driver-start", Failure, "sudo reboot"), "hangs")
		},
		"crash": func(s *staged) {
			s.useRealProbe()
			s.set("CUDADOUBLE_INIT=crash")
			s.says(s.expect("driver-start", Failure, kernelLog), "SIGSEGV")
		},
		"another process has the GPU": func(s *staged) {
			s.useRealProbe()
			s.set("CUDADOUBLE_FAIL=cuDevicePrimaryCtxRetain:46")
			s.expect("kernel", Failure, listGPUProcesses)
		},
		"wrong result": func(s *staged) {
			s.useRealProbe()
			s.set("CUDADOUBLE_WRONG_RESULT=1")
			s.says(s.expect("kernel", Failure, kernelLog), "GPU 0: the kernel ran, but element 999")
		},
		"only cubins": func(s *staged) {
			s.useRealProbe()
			s.set("CUDADOUBLE_VERSION=12040")
			byID := statuses(s.examine())
			assert.Equal(s.t, []Status{Warning, OK}, []Status{byID["toolkit-driver"], byID["kernel"]})
		},
	})
}
