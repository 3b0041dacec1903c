//go:build !nodlopen

package doctor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// test/field/cases/doctor.py runs the real nvcc. These tests cover what cannot be staged there.
func TestBuildOutcomes(t *testing.T) {
	fails := func(s *staged, output string) {
		s.built = child.Result{Output: child.Text(output), Failure: "exit status 1"}
	}
	stageEach(t, map[string]func(*staged){
		"a hang is a warning, unless nvcc is required": func(s *staged) {
			s.options.runChild = func(child.Command, []string, time.Duration) (child.Result, error) {
				return child.Result{}, child.ErrHung
			}
			s.expect("build", Warning, "cuda-env doctor --timeout 10m0s")
			s.request.Require = []component.Name{component.NVCC}
			s.expect("build", Failure, "cuda-env doctor --timeout 10m0s")
		},
		"the GPU checks do not wait for it": func(s *staged) {
			probed := make(chan struct{})
			s.onLines = func(path string) {
				if path == "/proc/driver/nvidia/version" {
					close(probed)
				}
			}
			s.options.runChild = func(child.Command, []string, time.Duration) (child.Result, error) {
				select {
				case <-probed:
					return child.Result{}, nil
				case <-time.After(time.Minute):
					return child.Result{}, child.ErrHung
				}
			}
			s.expectHealthy()
		},
		"glibc has types that nvcc lacks": func(s *staged) {
			s.use("12.4")
			fails(s, `/usr/include/stdlib.h(141): error: identifier "_Float32" is undefined`)
			s.says(s.expect("build", Warning, `cuda-env install 12.9 && eval "$(cuda-env --cuda 12.9 --require nvcc)"`), `"_Float32" is undefined`)
			s.expect("build", Warning, s.alsoInstall("13.0"))
		},
		"conda reinstalls the package that has the file": func(s *staged) {
			s.sketch("12090", append(compilerFiles, "conda-meta/cuda-cccl-12.9.27-ha77_0.json", "conda-meta/cuda-cccl_linux-64-12.9.27-ha77_0.json")...)
			s.set("CONDA_PREFIX=" + s.root + "/sdk")
			fails(s, "cuda_fp16.h:4492:10: fatal error: nv/target: No such file or directory")
			s.expect("build", Failure, "conda install -c conda-forge --force-reinstall cuda-version=12.9 cuda-cccl cuda-cccl_linux-64")
		},
		"the first nvcc on PATH is not a program": func(s *staged) {
			s.write("bin/nvcc", "\x00")
			s.options.runChild = child.Run
			s.says(s.expect("build", Warning, s.setUp("12.9")), "cannot be started")
		},
		"CUDACXX names the compiler, with options": func(s *staged) {
			s.set(`CUDACXX="` + s.conda("12.9") + `/bin/nvcc" -std=c++17`)
			s.write("bin/nvcc", aLibrary)
			assert.Equal(s.t, OK, s.finding("build").Status)
			assert.Equal(s.t, []string{s.conda("12.9") + "/bin/nvcc", "-std=c++17"}, []string{s.compiler.Program, s.compiler.Args[0]})
		},
		"CUDACXX names a file that is gone": func(s *staged) {
			s.set("CUDACXX=/gone/nvcc")
			s.options.runChild = child.Run
			found := s.finding("build")
			s.says(found.Summary, "/gone/nvcc cannot be started (CUDACXX")
			assert.Equal(s.t, "export CUDACXX="+s.conda("12.9")+"/bin/nvcc", found.Fix)
		},
		"glibc declares what CUDA declares too": func(s *staged) {
			fails(s, `/usr/include/bits/mathcalls.h(79): error: exception specification is incompatible with that of previous function "cospi"`)
			s.expect("build", Warning, s.setUp("12.9"))
		},
		"a full disk": func(s *staged) {
			s.set("TMPDIR=/scratch")
			fails(s, "cc1plus: fatal error: error writing to /scratch/tmpxft_1.ii: No space left on device")
			s.says(s.expect("build", Warning, "unset TMPDIR"), "it is full")
		},
		"clang is too new": func(s *staged) {
			s.set("NVCC_APPEND_FLAGS=-ccbin clang++")
			fails(s, "host_config.h:157:2: error: -- unsupported clang version! clang version must be less than 20")
			s.expect("build", Warning, "export NVCC_APPEND_FLAGS='-ccbin clang++ -ccbin "+s.gcc("g++-13", "13")+"'")
		},
		"a project's own CCCL is no fault, but another toolkit's is": func(s *staged) {
			s.built.OutputFile = child.Text(s.write("cccl/nv/target", ""))
			s.expectHealthy()
			s.built.OutputFile = child.Text(s.conda("12.4") + "/targets/x86_64-linux/include/nv/target")
			s.says(s.expect("build", Warning, s.setUp("12.9")), "belongs to CUDA 12.4")
		},
	})
}

func TestLinkerTraces(t *testing.T) {
	const archive = "/a b/libcudart_static.a"
	for _, line := range []string{archive, archive + "(cudart.o)", "(" + archive + ")cudart.o", "-lcudart_static (" + archive + ")", "trace: " + archive} {
		assert.Equal(t, []string{archive}, linkedFiles("/usr/bin/ld: mode elf_x86_64\n"+line+"\n"), line)
	}
}
