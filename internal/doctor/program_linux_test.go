//go:build !nodlopen

package doctor

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// These tests run real programs under the real loader. Their libraries are small stand-ins with NVIDIA's names.

// library compiles a shared library whose soname is its file's name.
func (s *staged) library(name, source string, options ...string) string {
	options = append([]string{"-Wl,--no-as-needed,-soname," + filepath.Base(name)}, options...)
	return testenv.SharedLibrary(s.t, filepath.Join(s.root, name), source, options...)
}

// program compiles a program, and makes it the command that doctor runs.
func (s *staged) program(source string, options ...string) string {
	file := filepath.Join(s.root, "app")
	gcc := exec.Command(testenv.Program(s.t, "gcc"), append([]string{"-w", "-xc", "-", "-xnone", "-o", file, "-Wl,--no-as-needed"}, options...)...)
	gcc.Stdin = strings.NewReader("#include <dlfcn.h>\n" + source)
	testenv.Run(s.t, gcc)
	s.command(file)
	return file
}

func (s *staged) command(argv ...string) {
	s.options.Command = &Command{Argv: argv, Stdout: io.Discard, Stderr: io.Discard}
}

func (s *staged) shell(script string) { s.command("/bin/sh", "-c", script) }

// toolkitLibrary adds a library to the chosen toolkit, which is not on the loader's path.
func (s *staged) toolkitLibrary(name, source string) string {
	return s.library("conda-12.9"+targetLib+"/"+name, source)
}

// cures checks that a check reports a problem, and that the same check passes after its fix. It returns the finding's text.
func (s *staged) cures(id string, status Status) string {
	s.t.Helper()
	before := s.finding(id)
	require.Equal(s.t, status, before.Status, before)
	s.apply(before.Fix)
	after := s.finding(id)
	assert.Equal(s.t, OK, after.Status, "after %s: %v", before.Fix, after)
	return strings.Join(slices.Concat([]string{before.Summary}, before.Evidence, []string{before.Fix}), "\n")
}

const (
	runPath = "-Wl,--enable-new-dtags,-rpath,"
	rPath   = "-Wl,--disable-new-dtags,-rpath,"
)

func TestAProgramsLibraries(t *testing.T) {
	const opensCuBLAS = `int main(void) { return !dlopen("libcublas.so.12", RTLD_NOW); }`
	const callsNCCL = "int ncclMemFree(void); int main(void) { return ncclMemFree(); }"
	newNCCL := func(s *staged) string { return s.library("new/libnccl.so.2", "int ncclMemFree(void) { return 0; }") }
	oldNCCL := func(s *staged, dir string) string { return s.library(dir+"/libnccl.so.2", "int ncclGetVersion;") }
	stageEach(t, map[string]func(*staged){
		"one fix supplies all that is linked, although the loader stops at the first": func(s *staged) {
			s.set("CUDNN_PATH=" + s.root + "/cudnn")
			s.program("int main(void) {}", s.toolkitLibrary("libcublas.so.12", "int a;"), s.library("cudnn/lib/libcudnn.so.9", "int b;"))
			s.says(s.cures("program", Failure), "libcublas.so.12 was not found")
		},
		"the first copy on the machine is too old": func(s *staged) {
			s.set("NCCL_ROOT=" + s.root + "/nccl")
			oldNCCL(s, "lib")
			s.program(callsNCCL, s.library("nccl/lib/libnccl.so.2", "int ncclMemFree(void) { return 0; }"))
			s.says(s.cures("program", Failure), "/nccl/lib")
		},
		"the first NVRTC on the machine has no builtins": func(s *staged) {
			s.library("lib/libnvrtc.so.12", "int a;")
			s.program(`int main(void) { return !dlopen("libnvrtc.so.12", RTLD_NOW); }`)
			s.says(s.finding("program").Fix, s.conda("12.9"))
		},
		"builtins come only with their own release": func(s *staged) {
			s.program(`int main(void) { return !dlopen("libnvrtc-builtins.so.12.6", RTLD_NOW); }`)
			s.says(s.finding("program").Fix, "cuda-env install 12.6 --require nvrtc")
		},
		"an older copy of the program's own library lacks a function": func(s *staged) {
			s.program("int f(void); int main(void) { return f(); }", s.library("new/libmine.so", "int f(void) { return 0; }"), runPath+"$ORIGIN/new")
			s.ahead(s.library("old/libmine.so", "int a;"))
			s.says(s.cures("program", Failure), "libmine.so lacks f")
		},
		"a child opens a library by name": func(s *staged) {
			s.toolkitLibrary("libcublas.so.12", "int a;")
			s.shell(s.program(opensCuBLAS) + " && true")
			s.says(s.cures("program", Failure), "perhaps because libcublas.so.12")
		},
		"a program reports only the last name that it tried": func(s *staged) {
			s.toolkitLibrary("libcublas.so.12", "int a;")
			s.program(`int main(void) { return !dlopen("libcublas.so.12", RTLD_NOW) && !dlopen("libcublas.so", RTLD_NOW) && puts(dlerror()); }`)
			s.cures("program", Failure)
		},
		"a silent fallback": func(s *staged) {
			s.toolkitLibrary("libcublas.so.12", "int a;")
			s.program(`int main(void) { dlopen("libcublas.so.13", RTLD_NOW) || dlopen("libcublas.so.12", RTLD_NOW); }`)
			s.says(s.cures("program", Warning), "fallen back to the CPU")
		},
		"a plug-in that cannot load is a fallback too": func(s *staged) {
			plugin := s.library("plugin.so", "int a;", s.toolkitLibrary("libcublas.so.12", "int b;"))
			s.program(`int main(void) { dlopen("` + plugin + `", RTLD_NOW); }`)
			s.says(s.cures("program", Warning), "plugin.so needs libcublas.so.12")
		},
		"a working program needs no toolkit": func(s *staged) {
			s.set("CUDA_HOME=")
			s.library("lib/libcublas.so.12", "int a;")
			s.program(`int main(void) { dlopen("libcublas.so.13", RTLD_NOW); return !dlsym(dlopen("libcublas.so.12", RTLD_NOW), "a") || dlsym(0, "cublasNew"); }`,
				runPath+"$ORIGIN/lib")
			s.expect("toolkit", Warning, "cuda-env install"+thenExports)
			s.request.Require = []component.Name{component.NVCC}
			assert.Equal(s.t, Failure, s.finding("toolkit").Status)
		},
		"without a GPU, a missing driver is no fallback": func(s *staged) {
			s.cache, s.options.NoGPU = nil, true
			s.program(`int main(void) { dlopen("libcuda.so.99", RTLD_NOW); }`)
			s.expectHealthy()
		},
		"without a GPU, a stub is still the suspect in a failure": func(s *staged) {
			s.options.NoGPU = true
			s.library("driver/libcuda.so.1", "int cuInit(void) { return 0; }")
			s.ahead(s.library("stubs/libcuda.so.1", `char mark[] = "using the stub version of"; int cuInit(void) { return 34; }`))
			s.program(`int main(void) { int (*init)(void) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit"); return init(); }`, runPath+"$ORIGIN/driver")
			s.says(s.cures("program", Failure), "stub")
		},
		"a silent failure borrows the cause from the driver's checks": func(s *staged) {
			s.set("CUDA_VISIBLE_DEVICES=")
			s.program(`int main(void) { return 1; }`, s.library("own/libcuda.so.1", "int cuInit;"), runPath+"$ORIGIN/own")
			assert.Equal(s.t, "unset CUDA_VISIBLE_DEVICES", s.finding("program").Fix)
		},
		"an older library on the path hides the program's own": func(s *staged) {
			s.program(callsNCCL, newNCCL(s), runPath+"$ORIGIN/new")
			s.ahead(oldNCCL(s, "old"))
			text := s.cures("program", Failure)
			s.says(text, "libnccl.so.2 lacks ncclMemFree")
			s.says(text, withoutIt)
		},
		"a library lacks what the program looks up in it": func(s *staged) {
			newNCCL(s)
			s.program(`int main(void) { return !dlsym(dlopen("libnccl.so.2", RTLD_NOW), "ncclMemFree") && puts(dlerror()); }`, runPath+"$ORIGIN/new")
			s.ahead(oldNCCL(s, "old"))
			s.says(s.cures("program", Failure), "old/libnccl.so.2, by LD_LIBRARY_PATH, does not define ncclMemFree")
		},
		"a directory that the program still needs stays on the path": func(s *staged) {
			s.program(callsNCCL, newNCCL(s), s.library("old/libother.so", "int a;"), runPath+"$ORIGIN/new")
			s.ahead(oldNCCL(s, "old"))
			s.cures("program", Failure)
		},
		"a launcher script puts an older library first": func(s *staged) {
			app := s.program(callsNCCL, newNCCL(s), runPath+"$ORIGIN/new")
			s.shell("LD_LIBRARY_PATH=" + cmdline.Quote(filepath.Dir(oldNCCL(s, "old"))) + " " + cmdline.Quote(app))
			s.cures("program", Failure)
		},
		"a launcher replaces the path that has the library": func(s *staged) {
			second := s.library("conda-12.9"+targetLib+"/libcublasLt.so.12", "int a;")
			cublas := s.library("conda-12.9"+targetLib+"/libcublas.so.12", "int b;", second)
			app := s.program("int main(void) {}", cublas, s.library("runtime/libmine.so", "int c;"), s.toolkitLibrary("libcufft.so.11", "int d;"))
			s.ahead(cublas)
			s.shell("export LD_LIBRARY_PATH=" + s.root + "/runtime; /bin/true && exec " + app)
			inLauncher := s.finding("program").alternatives[1]
			text := s.cures("program", Failure)
			s.says(text, "libcublas.so.12 was not found, and a launcher replaces LD_LIBRARY_PATH")
			s.says(text, "with LD_LIBRARY_PATH="+s.root+"/runtime, in place of yours")

			s.set("LD_PRELOAD=")
			s.shell("export LD_LIBRARY_PATH=" + s.root + "/runtime\n" + inLauncher + "\nexec " + app)
			assert.Equal(s.t, OK, s.finding("program").Status, inLauncher)
		},
		"only a launcher that may replace the path gets a fix that bypasses it": func(s *staged) {
			s.toolkitLibrary("libcublas.so.12", "int a;")
			app := s.program(opensCuBLAS)
			for _, c := range []struct{ users, launcher, fix string }{
				{"", "LD_LIBRARY_PATH=/app", "export LD_PRELOAD="},
				{"/mine", "unset LD_LIBRARY_PATH;", "export LD_PRELOAD="},
				{"/driver/lib64:/driver/lib", "LD_LIBRARY_PATH=/driver/lib64", "export LD_PRELOAD="},
				{"/mine:/absent//lib/:/usr/lib:/mine:.:relative;/tmp:", "", "export LD_LIBRARY_PATH="},
				{"", "LD_LIBRARY_PATH=/app:$LD_LIBRARY_PATH", "export LD_LIBRARY_PATH="},
				{"/mine/", "LD_LIBRARY_PATH=/app:$LD_LIBRARY_PATH", "export LD_LIBRARY_PATH="},
				{"$ORIGIN/mine", "", "export LD_LIBRARY_PATH="},
			} {
				s.set("LD_PRELOAD=", "LD_LIBRARY_PATH="+c.users)
				s.shell(c.launcher + " " + app)
				assert.True(s.t, strings.HasPrefix(s.finding("program").Fix, c.fix), c)
				s.cures("program", Failure)
			}
		},
		"a preloaded NVRTC gets its builtins": func(s *staged) {
			s.ahead(s.library("jit/libnvrtc.so.11.2", `void *dlopen(const char *, int);
				int compile(void) { return !dlopen("libnvrtc-builtins.so.11.8", 2); }`))
			builtins := s.library("jit/libnvrtc-builtins.so.11.8", "int a;")
			app := s.program("int compile(void); int main(void) { return compile(); }", s.root+"/jit/libnvrtc.so.11.2")
			s.shell("LD_LIBRARY_PATH=/app " + app)
			s.says(s.cures("program", Failure), builtins)
		},
		"a preload cannot serve for a name that is no soname": func(s *staged) {
			s.link("conda-12.9"+targetLib+"/libcublas.so", s.toolkitLibrary("libcublas.so.12", "int a;"))
			s.shell("LD_LIBRARY_PATH=/app " + s.program(`int main(void) { return !dlopen("libcublas.so", RTLD_NOW); }`))
			fix := s.finding("program").Fix
			s.says(fix, "put this line into the launcher")
			assert.NotContains(s.t, fix, "LD_PRELOAD")
		},
		"a driver has only its soname, as in a container": func(s *staged) {
			s.set("CUDA_HOME=", "PATH=/usr/bin:/bin")
			s.ahead(s.library("driver/libcuda.so.1", "int cuInit;"))
			s.program(`int main(void) { return !dlopen("libcuda.so", RTLD_NOW); }`)
			if s.finding("program").Status == OK {
				s.t.Skip("this machine has a libcuda.so")
			}
			s.cures("program", Failure)
		},
		"an RPATH leads to an older library": func(s *staged) {
			s.set("NCCL_ROOT=" + s.root + "/nccl")
			s.program(callsNCCL, s.library("nccl/lib/libnccl.so.2", "int ncclMemFree(void) { return 0; }"), rPath+"$ORIGIN/old")
			oldNCCL(s, "old")
			s.says(s.cures("program", Failure), "LD_PRELOAD")
		},
		"a damaged library": func(s *staged) {
			whole, err := os.ReadFile(s.toolkitLibrary("libcublas.so.12", "char big[1 << 16] = {1}; char *end = big + 65000;"))
			require.NoError(s.t, err)
			s.program(opensCuBLAS, runPath+"$ORIGIN/lib")
			for content, want := range map[string]string{"": "empty", string(whole[:len(whole)/8]): "truncated"} {
				s.write("lib/libcublas.so.12", content)
				s.set("LD_LIBRARY_PATH=")
				s.says(s.cures("program", Failure), want)
			}
		},
		"two releases in one process": func(s *staged) {
			s.library("own/libcublas.so.12", "int release_9;")
			s.link("own/libcublas.so", "libcublas.so.12")
			s.library("old/libcublas.so.11", "int release_8;")
			s.ahead(s.link("old/libcublas.so", "libcublas.so.11"))
			s.program(`int main(void) { dlopen("libcublas.so", RTLD_NOW); }`, s.root+"/own/libcublas.so.12", runPath+"$ORIGIN/own")
			s.says(s.cures("program", Warning), "two releases of cublas")
		},
		"the fix does not hide what the program already has": func(s *staged) {
			s.toolkitLibrary("libcublas.so.12", "int a;")
			s.toolkitLibrary("libnvJitLink.so.12", "int older;")
			own := s.library("own/libnvJitLink.so.12", "int newer;")
			s.program(`extern int newer; int main(void) { return newer || !dlopen("libcublas.so.12", RTLD_NOW); }`, own, runPath+"$ORIGIN/own")
			s.cures("program", Failure)
		},
		"a program insists on one path": func(s *staged) {
			s.toolkitLibrary("libcublas.so.12", "int a;")
			s.set("PATH=" + s.root + "/bin:/usr/bin:/bin")
			s.program(`int main(void) { return !dlopen("` + s.root + `/cuda/lib64/libcublas.so.12", RTLD_NOW); }`)
			s.says(s.cures("program", Failure), "ln -s")
		},
		"no copy is on the machine": func(s *staged) {
			gone := s.library("gone/libcublas.so.13", "int a;")
			app := s.program("int main(void) {}", gone)
			require.NoError(s.t, os.Remove(gone))
			s.expect("program", Failure, "cuda-env install --for-file "+app+` && eval "$(cuda-env --for-file `+app+`)"`+
				"  # or: cuda-env exec --install --for-file "+app+" -- "+app)
		},
		"a static program leaves no trace": func(s *staged) {
			s.program("int main(void) {}", "-static")
			s.expectHealthy()
			s.says(s.finding("program").Evidence[0], "could not watch the loader")
		},
	})
}

func TestAProgramsOutput(t *testing.T) {
	fails := func(s *staged, line string) { s.shell("echo " + cmdline.Quote(line) + " >&2; echo done; exit 3") }
	stageEach(t, map[string]func(*staged){
		"an unknown failure gets no invented fix": func(s *staged) {
			fails(s, "\x1b[31mKeyError: 'lr'")
			s.says(s.expect("program", Failure, ""), "(exit status 3), and doctor cannot tell why\nKeyError: 'lr'")
		},
		"a message borrows the fix of the check that found its cause": func(s *staged) {
			s.set("CUDA_VISIBLE_DEVICES=")
			fails(s, "CUDA error: no CUDA-capable device is detected")
			assert.Equal(s.t, "unset CUDA_VISIBLE_DEVICES", s.finding("program").Fix)
			assert.Equal(s.t, "visible-devices", s.examine().Checks[0].ID)
		},
		"a message amid much output": func(s *staged) {
			s.shell(`echo 'the provided PTX was compiled with an unsupported toolchain'; i=0; while [ $i -lt 100 ]; do echo $((i+=1)); done; exit 1`)
			s.says(s.expect("program", Failure, "xdg-open "+driverPage), "PTX is newer than the driver")
		},
		"a message in a run that succeeds": func(s *staged) {
			s.shell("printf 'CUDA driver version is insufficient for CUDA runtime version: using the CPU'")
			s.expect("program", Warning, "xdg-open "+driverPage)
			s.options.NoGPU = true
			s.expectHealthy()
		},
		"a build lacks a header": func(s *staged) {
			s.set("CONDA_PREFIX=" + s.conda("12.9"))
			fails(s, "a.cu:1:10: fatal error: cufft.h: No such file or directory")
			s.says(s.finding("program").Fix, "libcufft-dev")
		},
		"a program looks for a library itself": func(s *staged) {
			s.write("conda-12.9"+targetLib+"/libcufft.so.11", aLibrary)
			fails(s, `Failure finding "libcufft.so.11": No such file`)
			s.says(s.finding("program").Fix, "export LD_LIBRARY_PATH="+s.conda("12.9")+targetLib)
		},
		"nvcc is not on PATH": func(s *staged) {
			s.command("cuobjdump-that-no-machine-has")
			s.says(s.expect("program", Failure, ""), "cannot be started")
			fails(s, "make: nvcc: No such file or directory")
			s.expect("program", Failure, `eval "$(cuda-env --require nvcc)"`)
		},
		"a script with no first line, and one that may not run": func(s *staged) {
			script := s.write("script", "exit 0\n")
			s.command(script)
			s.expectHealthy()
			require.NoError(s.t, os.Chmod(script, 0o644))
			s.expect("program", Failure, "chmod +x "+script)
		},
		"the streams pass through, and the command runs once": func(s *staged) {
			var stdout, stderr strings.Builder
			s.shell("read line; echo $line; echo err >&2")
			s.options.Command.Stdin, s.options.Command.Stdout, s.options.Command.Stderr = strings.NewReader("in\n"), &stdout, &stderr
			s.expectHealthy()
			assert.Equal(s.t, []string{"in\n", "err\n"}, []string{stdout.String(), stderr.String()})
		},
		"a time limit ends the command's children too": func(s *staged) {
			reader, writer, err := os.Pipe()
			require.NoError(s.t, err)
			defer reader.Close()
			s.shell("exec 3<&0; /bin/sleep 600 & wait")
			s.options.Command.Stdin, s.options.Command.Limit = writer, 300*time.Millisecond // The processes hold the pipe open.
			s.says(s.finding("program").Summary, "did not end in 300ms")
			require.NoError(s.t, writer.Close())
			require.NoError(s.t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
			_, err = io.ReadAll(reader)
			require.NoError(s.t, err)
		},
	})
}

func TestATranscriptKeepsLittle(t *testing.T) {
	output := newTranscript()
	stream := output.stream()
	for i := range 1000 {
		_, _ = fmt.Fprintf(stream, "libcudart.so.%d: cannot open shared object file\r", i)
	}
	_, _ = stream.Write(make([]byte, 1<<20))
	stream.flush()
	assert.Len(t, output.unloadable, maxKept)
	assert.Len(t, output.last, maxKept)
	assert.Len(t, output.last[maxKept-1], maxLineLength)
}
