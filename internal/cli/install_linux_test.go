package cli_test

import (
	"debug/elf"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/install/redist"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// smallMirror has toolkits that the search accepts as complete, although their nvcc is a script.
func smallMirror(t *testing.T, releases ...string) *mirror.Site {
	site := mirror.New(t, redist.Platform(runtime.GOOS, runtime.GOARCH))
	for _, release := range releases {
		site.AddToolkit(release)
		site.Add(release, "cuda_cudart", headers(release)...)
		site.Add(release, "cuda_nvcc", mirror.Entry{Name: "bin/nvcc", Text: "#!/bin/sh\n", Mode: 0o555},
			mirror.Entry{Name: "bin/ptxas", Text: "#!/bin/sh\n", Mode: 0o555}, mirror.Entry{Name: "nvvm/bin/cicc", Text: "#!/bin/sh\n", Mode: 0o555},
			mirror.File("bin/nvcc.profile", "TOP = $(_HERE_)/..\n"), mirror.File("nvvm/libdevice/libdevice.10.bc", "BC\xc0\xde"))
	}
	return site
}

func headers(release string) []mirror.Entry {
	number := release[:2] + "0" + release[3:4] + "0"
	entries := []mirror.Entry{
		mirror.File("include/cuda.h", "#define CUDA_VERSION "+number+"\n"),
		mirror.File("include/cuda_runtime_api.h", "#define CUDART_VERSION "+number+"\n"),
	}
	for _, name := range []string{"cuda_runtime.h", "crt/host_config.h", "cub/version.cuh", "cuda/std/version", "nv/target"} {
		entries = append(entries, mirror.File("include/"+name, "// A header.\n"))
	}
	return entries
}

// withStore returns a terminal with an empty store and a mirror, on a machine with no other toolkit.
func withStore(t *testing.T, address string) *terminal {
	term := newTerminal(t)
	if term.run("cuda-env", "info").status == 0 {
		testenv.Skip(t, "needs a machine with no CUDA in the usual places")
	}
	return term.with("CUDA_ENV_HOME="+term.dir+"/the store", "CUDA_ENV_MIRROR="+address)
}

// This runs nothing, so it is safe even when it fails.
func TestTestsCannotReachNVIDIA(t *testing.T) {
	t.Parallel()
	program, err := elf.Open(newTerminal(t).program)
	require.NoError(t, err)
	defer program.Close()
	symbols, err := program.Symbols()
	require.NoError(t, err)
	at := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return strings.HasSuffix(s.Name, "/internal/install/origin.Site") })
	require.GreaterOrEqual(t, at, 0)
	section, length := program.Sections[symbols[at].Section], make([]byte, 8) // A string is a pointer and a length.
	_, err = section.ReadAt(length, int64(symbols[at].Value-section.Addr+8))
	require.NoError(t, err)
	assert.Equal(t, make([]byte, 8), length, "the tests' build of cuda-env has a default site")
}

func TestInstallCommand(t *testing.T) {
	t.Parallel()
	term := withStore(t, smallMirror(t, "12.4.1", "12.9.1", "13.0.2").URL())
	release := func(args string) string {
		var plan struct{ Release string }
		require.NoError(t, json.Unmarshal([]byte(term.sh("cuda-env install --dry-run --json "+args)), &plan))
		return plan.Release
	}
	assert.Equal(t, "12.9.1", release("--gpu sm_61"))
	assert.Equal(t, "12.4.1", release("--driver 12.6"))
	assert.Equal(t, "12.4.1", release("--cuda cu124"))
	assert.Contains(t, term.run("cuda-env", "install", "13", "--gpu=6.1", "--dry-run").stderr, "warning: no release of CUDA 13 suits the driver or GPUs. The oldest is 13.0")
	assert.Equal(t, 1, term.run("cuda-env", "install", "13", "--gpu=6.1", "--for-gpu").status)
	term.write("venv/pyvenv.cfg", "home = /usr/bin\n", 0o644)
	term.write("venv/lib/python3.12/site-packages/torch/version.py", "__version__ = '2.7.0'\ncuda = '12.8'\n", 0o644)
	assert.Contains(t, term.with("VIRTUAL_ENV="+term.dir+"/venv").sh("cuda-env install --for-python --dry-run"), "CUDA 12.9.1")
	assert.Regexp(t, `(?m)^  cuda_nvcc +13.0.2.7 +0.\d kB$`, term.sh("cuda-env install 13 --dry-run"))
	assert.NoDirExists(t, term.dir+"/the store")

	term.write(".cuda-version", "12.4\nrequire: nvcc\n", 0o644)
	assert.Equal(t, "13.0.2", release("13"))
	got := term.run("cuda-env", "install")
	require.Zero(t, got.status, got.stderr)
	assert.Regexp(t, `^Installing CUDA 12.4.1 from nvidia: 3 archives, .*\n.*NVIDIA's licence.*\n.*eval "\$\(cuda-env\)"\n$`, got.stderr)
	assert.Contains(t, term.sh("cuda-env info --json"), `"source": "store"`)
	assert.Regexp(t, `^13.0.2\n12.9.1\n12.4.1  installed, 0.\d kB\n$`, term.sh("cuda-env install --list"))
	assert.Contains(t, term.with("CUDA_ENV_MIRROR=not an address").sh("cuda-env install"), "already installed")

	onTerminal := term.with("TERM=xterm").run("script", "-qec", "cuda-env install 13", "/dev/null").stdout
	assert.Regexp(t, `\r.*\d% `, onTerminal)
	assert.Contains(t, onTerminal, `eval "$(cuda-env --cuda 13.0)"`)

	assert.Contains(t, term.sh("cuda-env uninstall 12.4"), "Removed CUDA 12.4.1")
	assert.Equal(t, 1, term.run("cuda-env", "info").status)
	assert.Equal(t, 1, term.run("cuda-env", "uninstall", "12.4").status)
	for _, call := range []string{
		"install 12 13", "install twelve", "install ''", "install 12 --cuda 12", "install --from pip", "install --root /", "install --replay x",
		"install --require cublass", "uninstall", "uninstall ''", "uninstall 13 --require nvrtc",
	} {
		assert.Equal(t, 2, term.run("sh", "-c", "cuda-env "+call).status, call)
	}
}

func TestInterruptedInstallCleansUp(t *testing.T) {
	t.Parallel()
	site, waiting := smallMirror(t, "12.4.1"), make(chan bool, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "cuda_nvrtc") {
			waiting <- true
			<-r.Context().Done()
		}
		http.FileServer(http.Dir(site.Dir)).ServeHTTP(w, r)
	}))
	defer server.Close()
	term := withStore(t, server.URL)
	cmd := term.command("cuda-env", "install", "12.4")
	require.NoError(t, cmd.Start())
	go func() { <-waiting; _ = cmd.Process.Signal(os.Interrupt) }()
	require.EqualError(t, cmd.Wait(), "exit status 1")
	assert.Equal(t, ".lock\n", term.sh(`ls -A "$CUDA_ENV_HOME/toolkits"`))
}

const installedKernel = "__global__ void k() {}\nint main() { int v = 0; cudaRuntimeGetVersion(&v); return v != 12040; }\n"

// The mirror holds a real toolkit's files. Nothing here uses the exports.
func TestInstalledToolkitIsOrdinary(t *testing.T) {
	t.Parallel()
	site := filepath.Join(filepath.Dir(testenv.Conda(t, "12.4")), "download-site")
	if _, err := os.Stat(site + "/.built"); err != nil {
		testenv.Skip(t, "needs the local mirror: run test/field/mirror")
	}
	term := newTerminal(t)
	term = term.with("CUDA_ENV_HOME="+term.dir+"/store", "CUDA_ENV_MIRROR=file://"+site,
		"CMAKE="+testenv.Program(t, "cmake"), "MESON="+testenv.Program(t, "meson"), "NINJA="+testenv.Program(t, "ninja"), "PKG_CONFIG="+testenv.Program(t, "pkg-config"))
	term.write("k.cu", installedKernel, 0o644)
	term.write("app.c", "#include <cuda_runtime_api.h>\nint main(void) { int v = 0; cudaRuntimeGetVersion(&v); return v != 12040; }\n", 0o644)
	term.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.18)\nproject(p C)\nfind_package(CUDAToolkit 12.4 REQUIRED)\n"+
		"add_executable(app app.c)\ntarget_link_libraries(app CUDA::cudart)\n", 0o644)
	term.write("meson.build", "project('p', 'c')\nexecutable('app', 'app.c', dependencies: dependency('cuda', modules: ['cudart']))\n", 0o644)
	term.sh(`cuda-env install 12.4 --require nvcc
		root=$(echo "$CUDA_ENV_HOME"/toolkits/12.4.1-*)
		"$root/bin/nvcc" k.cu -o k; ./k
		gcc app.c -o app $("$PKG_CONFIG" --with-path="$root/lib/pkgconfig" --cflags --libs cudart-12.4); LD_LIBRARY_PATH=$root/lib ./app
		"$CMAKE" -B by-cmake -DCUDAToolkit_ROOT="$root"; "$CMAKE" --build by-cmake; by-cmake/app
		CUDA_PATH=$root "$MESON" setup by-meson; "$NINJA" -C by-meson; LD_LIBRARY_PATH=$root/lib by-meson/app`)
}

func TestInstallFromCondaForge(t *testing.T) {
	t.Parallel()
	testenv.Conda(t, "12.4") // Only a machine that has fetched toolkits from the channel may use the network.
	testenv.Program(t, "micromamba")
	term := newTerminal(t)
	term.environ = append(os.Environ(), "PATH="+filepath.Dir(term.program)+":"+os.Getenv("PATH"), "CUDA_ENV_HOME="+term.dir+"/store")
	term.write("k.cu", installedKernel, 0o644)
	term.sh(`cuda-env install 12.4 --from conda-forge
		cuda-env exec --root "$CUDA_ENV_HOME"/toolkits/12.4-conda-forge-* --require nvcc,nvrtc-dev -- nvcc k.cu -lcuda -o k; ./k
		cuda-env install 12.4 --from conda-forge --require nvtx | grep ^Installed
		cuda-env install 12.4 --from conda-forge --require nvtx,nvcc | grep already
		cuda-env uninstall 12.4`)
	assert.Equal(t, ".lock\n", term.sh(`ls -A "$CUDA_ENV_HOME/toolkits"`))
	assert.NotContains(t, term.sh(`cat ~/.conda/environments.txt || true`), term.dir, "micromamba lists no temporary prefix")
}

func TestInstallOnWindows(t *testing.T) {
	t.Parallel()
	dir, site := t.TempDir(), mirror.New(t, "windows-x86_64")
	site.AddToolkit("12.4.1")
	dll := func(name string) mirror.Entry {
		content, err := os.ReadFile(testenv.DLL(t, filepath.Join(dir, name), "int f(void) { return 0; }", "-s"))
		require.NoError(t, err)
		return mirror.File("bin/"+name, string(content))
	}
	site.Add("12.4.1", "cuda_cudart", append(headers("12.4.1"), dll("cudart64_12.dll"))...)
	site.Add("12.4.1", "libcublas", dll("cublas64_12.dll"), dll("cublasLt64_12.dll"))
	program := filepath.Join(dir, "cuda-env.exe")
	testenv.Command(t, program)
	run := func(args string) string {
		cmd := testenv.Wine(t, program, strings.Fields(args)...)
		cmd.Env = append(cmd.Env, "CUDA_ENV_HOME="+testenv.WinePath(dir+"/the store"), "CUDA_ENV_MIRROR=file:///Z:"+site.Dir)
		return testenv.Run(t, cmd)
	}
	app := filepath.Join(dir, "app", "app.exe")
	testenv.WriteFile(t, app+".c", "#include <stdio.h>\nint f(void);\nint main(void) { printf(\"f gives %d\", f()); }\n", 0o644)
	testenv.Run(t, exec.Command(testenv.Program(t, "x86_64-w64-mingw32-gcc"), "-s", "-o", app, app+".c", filepath.Join(dir, "cudart64_12.dll")))
	assert.Equal(t, "f gives 0", run("exec --install --for-file "+testenv.WinePath(app)+" -- "+testenv.WinePath(app)))
	assert.Contains(t, run("install 12.4"), "Installed CUDA 12.4.1")
	run("install 12.4 --require cublas")
	assert.Contains(t, run("info --cuda 12.4 --require cudart,cublas"), `the store\toolkits\12.4.1-nvidia-windows-amd64`)
	run("uninstall 12.4")
	left, err := os.ReadDir(dir + "/the store/toolkits")
	require.NoError(t, err)
	assert.Len(t, left, 1, "only the lock")
}
