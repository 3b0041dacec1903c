package cli_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/stage"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const printsItsCUDA = `#define _GNU_SOURCE
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
	Dl_info library;
	dladdr(cudaFree, &library);
	printf("%d %s", CUDART_VERSION, library.dli_fname);
}
`

// TestFlagsBuildUnderAwkwardNames complements .ci/exports, which builds on whole staged machines.
func TestFlagsBuildUnderAwkwardNames(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("app.c", printsItsCUDA, 0o644)
	other := filepath.Join(testenv.Conda(t, "12.9"), "targets/x86_64-linux")
	beside := term.with("CPATH="+other+"/include", "LIBRARY_PATH="+other+"/lib", "LD_LIBRARY_PATH="+other+"/lib")
	awkward := filepath.Join(term.dir, "a b'c\"d$HOME`e`%!\\é,")
	for root, want := range map[string]string{
		stage.Installer(t, awkward+"/cuda", "12.4"): "12040 ",
		stage.Wheels(t, awkward+"/cu12", "12.4"):    "12040 ",
		stage.Wheels(t, awkward+"/cu13", "13.0"):    "13000 ",
	} {
		user := beside.with("CUDA_HOME=" + root)
		got := user.sh(`eval "gcc $(cuda-env flags cflags) app.c $(cuda-env flags ldflags) -o app"; ./app`)
		assert.True(t, strings.HasPrefix(got, want+root+"/lib"), got)
		assert.NotZero(t, user.run("sh", "-c", "gcc $(cuda-env flags cflags) -c app.c").status, "unquoted, it must not take the other headers")

		var list []string
		require.NoError(t, json.Unmarshal([]byte(user.sh("cuda-env flags cflags --json")), &list))
		assert.Equal(t, "-I"+root+"/include", list[0])
	}
}

func TestFlagsFailTheToolThatReadsThem(t *testing.T) {
	t.Parallel()
	root := testenv.Conda(t, "12.4")
	term := newTerminal(t).with("CUDA_HOME=" + root)
	for call, status := range map[string]int{
		"flags cflags --cuda 99": 1, "flags ldflags nosuchlibrary": 1,
		"flags": 2, "flags cxxflags": 2, "flags cflags cublas": 2, "flags cmake --no-rpath": 2, "flags cflags --bogus": 2,
	} {
		got := term.run("cuda-env", strings.Fields(call)...)
		assert.Equal(t, []any{"--cuda-env-failed\n", status}, []any{got.stdout, got.status}, call)
	}
	assert.Empty(t, term.run("cuda-env", "flags", "cflags", "--json", "--cuda", "99").stdout)

	term.write("empty.c", "", 0o644)
	term.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(empty NONE)\n", 0o644)
	for _, line := range []string{
		"gcc $(cuda-env flags cflags @) -c empty.c",
		root + "/bin/nvcc $(cuda-env flags cflags @) -c empty.c",
		testenv.Program(t, "cmake") + " -B build $(cuda-env flags cmake @)",
		`eval "$(cuda-env flags cgo @) true"`,
	} {
		term.sh(strings.Replace(line, "@", "", 1))
		assert.NotZero(t, term.run("sh", "-c", strings.Replace(line, "@", "--cuda 99", 1)).status, line)
	}
}

// NVIDIA's Arm libraries are not among the test toolkits, so the target's cudart is a stand-in with one function.
func TestACrossBuildRunsOnArm(t *testing.T) {
	t.Parallel()
	gcc, qemu := testenv.Program(t, "aarch64-linux-gnu-gcc"), testenv.Program(t, "qemu-aarch64")
	term := newTerminal(t)
	root := stage.Installer(t, filepath.Join(term.dir, "cuda"), "12.4")
	term = term.with("CUDA_HOME="+root, "CC="+gcc, "QEMU="+qemu, "ARM="+root+"/targets/sbsa-linux")
	term.expect("GOARCH=arm64 cuda-env flags cgo", 1, "--cuda-env-failed")

	term.write("cudart.c", "int cudaRuntimeGetVersion(int *version) { *version = 64; return 0; }\n", 0o644)
	term.write("app.c", "#include <cuda_runtime_api.h>\n#include <stdio.h>\n"+
		`int main(void) { int v; cudaRuntimeGetVersion(&v); printf("%d %d", CUDART_VERSION, v); }`, 0o644)
	term.sh(`mkdir -p "$ARM/lib"; ln -s ../x86_64-linux/include "$ARM"; $CC -shared -fPIC cudart.c -o "$ARM/lib/libcudart.so"`)
	for _, flags := range []string{"GOARCH=arm64 cuda-env flags", `cuda-env --root "$ARM" flags`, `CUDA_HOME=$ARM cuda-env flags`} {
		assert.Equal(t, "12040 64", term.sh(`rm -f app; $CC $(`+flags+` cflags) app.c $(`+flags+` ldflags) -o app
			$QEMU -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$ARM/lib" app`), flags)
	}
}

func TestCMakeCompilesForTheAssumedGPUs(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).with("CUDA_HOME="+testenv.Conda(t, "12.4"), "CMAKE="+testenv.Program(t, "cmake"))
	term.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(k NONE)\nmessage(STATUS \"for ${CMAKE_CUDA_ARCHITECTURES}.\")\n", 0o644)
	assert.Contains(t, term.sh("$CMAKE -B build $(cuda-env flags cmake --gpu 8.6,12.0)"), "for 86;90-virtual.")
}

func TestCMakeBuildsOnWheelsBesideAnotherToolkit(t *testing.T) {
	t.Parallel()
	term, other := newTerminal(t), filepath.Join(testenv.Conda(t, "12.9"), "targets/x86_64-linux")
	root := stage.Wheels(t, filepath.Join(term.dir, "venv"), "13.0")
	term = term.with("CUDA_HOME="+root, "CMAKE="+testenv.Program(t, "cmake"), "C_INCLUDE_PATH="+other+"/include", "LIBRARY_PATH="+other+"/lib")
	term.write("app.c", printsItsCUDA, 0o644)
	term.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nfind_package(CUDAToolkit REQUIRED)\n"+
		"add_executable(app app.c)\ntarget_link_libraries(app CUDA::cudart)\n", 0o644)
	term.with("CFLAGS=-I"+other+"/include").expect("cuda-env flags cmake", 0, "CFLAGS has -I"+other+"/include")
	for _, view := range []string{"auto", "never"} {
		term.sh("$CMAKE -B " + view + " $(cuda-env flags cmake --view " + view + "); $CMAKE --build " + view)
		assert.Equal(t, "13000 "+root+"/lib/libcudart.so.13", term.sh(view+"/app"), view)
	}
}
