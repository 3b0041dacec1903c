package exports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/pathsearch"
)

type vars = map[string]string

// unset stands for a variable that must not exist.
const unset = "(unset)"

func valueOf(environ []string, name string) string {
	if value, ok := pathsearch.Unix.LookupEnv(environ, name); ok {
		return value
	}
	return unset
}

// apply does what a shell would with the changes.
func apply(machine host.Machine, environ []string, changes []envvar.Change) []string {
	environ = slices.Clone(environ)
	for _, change := range changes {
		environ = slices.DeleteFunc(environ, func(line string) bool {
			_, ok := host.Lists(machine).LookupEnv([]string{line}, change.Name)
			return ok
		})
		if !change.Unset {
			environ = append(environ, change.Name+"="+change.Value)
		}
	}
	return environ
}

func unsetting(machine host.Machine, environ []string) []envvar.Change {
	return exports.Unset(host.WithEnviron(machine, environ)).Changes
}

func plan(t *testing.T, machine host.Machine, environ []string, choice string, ld exports.LDPath) exports.Plan {
	t.Helper()
	made, err := exports.New(sketch.Find(t, machine, environ, choice), environ, exports.Options{LDPath: ld})
	require.NoError(t, err)
	return made
}

// cached puts an installer's libraries in the loader's cache.
func cached(root, version string) (lines string) {
	for _, name := range []string{"libcudart.so." + version[:2], "libnvrtc.so." + version[:2], "libnvrtc-builtins.so." + version} {
		lines += fmt.Sprintf("cache %s -> %s/targets/x86_64-linux/lib/%[1]s\n", name, root)
	}
	return lines
}

func gcc(major int) string {
	return fmt.Sprintf("binary /usr/bin/gcc-%d\nbinary /usr/bin/g++-%[1]d", major)
}

// withLimit gives a toolkit the newest gcc that its nvcc accepts.
func withLimit(toolkit string, newest int) string {
	return strings.Replace(toolkit, "file crt/host_config.h\n", fmt.Sprintf("file crt/host_config.h\n| #if __GNUC__ > %d\n", newest), 1)
}

func TestRules(t *testing.T) {
	t.Parallel()
	const (
		cu12 = "/venv" + sketch.Site + "/cuda_runtime"
		cu13 = "/venv" + sketch.Site + "/cu13"
	)
	a, b := sketch.Installer("/a", "12.4"), sketch.Installer("/b", "13.0")
	for _, c := range []struct {
		name     string
		machine  []string
		env      string // Separated by "|". PATH is /usr/bin unless given.
		choice   string
		ld       exports.LDPath
		want     vars
		warnings []string
	}{{
		name: "installer", machine: []string{b}, choice: "/b",
		want: vars{
			"CUDA_HOME": "/b", "CUDA_PATH": "/b", "CUDAToolkit_ROOT": "/b", "PATH": "/b/bin:/usr/bin",
			"C_INCLUDE_PATH": "/b/include:/b/include/cccl", "CPLUS_INCLUDE_PATH": "/b/include:/b/include/cccl",
			"CGO_CPPFLAGS": "-I/b/targets/x86_64-linux/include -I/b/targets/x86_64-linux/include/cccl",
			"LIBRARY_PATH": "/b/lib64:/b/lib64/stubs", "LD_LIBRARY_PATH": "/b/lib64",
			"CPATH": unset, "CUDACXX": unset, "CUDA_ROOT": unset, "CUDA_BIN_PATH": unset,
		},
	}, {
		name: "other root variables are rewritten if set", machine: []string{a, b}, choice: "/a",
		env:  "CUDA_BIN_PATH=/b/bin|CUDA_ROOT=/b|NVHPC_CUDA_HOME=|CUDACXX=/b/bin/nvcc -allow-unsupported-compiler",
		want: vars{"CUDA_BIN_PATH": "/a", "CUDA_ROOT": "/a", "NVHPC_CUDA_HOME": "", "CUDACXX": "/a/bin/nvcc -allow-unsupported-compiler"},
	}, {
		name: "CUDACXX quotes a path that options follow", machine: []string{sketch.Installer("/my cuda", "12.4")}, choice: "/my cuda",
		env: "CUDACXX=nvcc -O2|PATH=/my cuda/bin", want: vars{"CUDACXX": `"/my cuda/bin/nvcc" -O2`},
	}, {
		name: "clang stays the compiler", machine: []string{a}, choice: "/a", env: "CUDACXX=clang++",
		want: vars{"CUDACXX": "clang++"},
	}, {
		name: "a stale variable is overwritten, with a warning", machine: []string{a}, choice: "/a", env: "CUDA_HOME=/gone",
		want: vars{"CUDA_HOME": "/a"}, warnings: []string{"CUDA_HOME"},
	}, {
		name: "another installation's entries go", choice: "/a",
		machine: []string{a, b, "link /cuda -> /b", "binary /b/compat/libcuda.so.1"},
		env: "PATH=/x:/cuda/bin/:/y:/b/nvvm/bin:/gone/cuda/bin:bin|CPATH=/cuda/include:/mine|C_INCLUDE_PATH=/b/include/cccl|" +
			"LD_LIBRARY_PATH=/b/compat:/cuda/lib64:/b/lib64/stubs::/mine|LIBRARY_PATH=/cuda/lib64/stubs:/mine:/b/lib64|" +
			"CGO_CPPFLAGS=-DX '-I/cuda/include' -isystem /b/include -I/mine",
		want: vars{
			"PATH": "/a/bin:/x:/y:/gone/cuda/bin:bin", "CPATH": "/mine", "C_INCLUDE_PATH": "/a/include",
			"LD_LIBRARY_PATH": "/a/lib64:/b/compat:/mine", "LIBRARY_PATH": "/a/lib64:/mine:/a/lib64/stubs",
			"CGO_CPPFLAGS": "-I/a/targets/x86_64-linux/include -DX -I/mine",
		},
	}, {
		name: "empty variables get no empty element", machine: []string{a, b}, choice: "/a", env: "LD_LIBRARY_PATH=|CPATH=/b/include:",
		want: vars{"LD_LIBRARY_PATH": "/a/lib64", "CPATH": unset},
	}, {
		name: "without PATH, the default search goes on", machine: []string{a}, choice: "/a", env: "PATH=",
		want: vars{"PATH": "/a/bin:/usr/local/bin:/usr/bin:/bin"},
	}, {
		name: "a conda prefix's general directories stay", machine: []string{a, sketch.Conda("/c", "12.9")}, choice: "/a",
		env:  "PATH=/c/bin:/usr/bin|LD_LIBRARY_PATH=/c/lib:/c/targets/x86_64-linux/lib|CPATH=/c/include",
		want: vars{"PATH": "/a/bin:/c/bin:/usr/bin", "LD_LIBRARY_PATH": "/a/lib64:/c/lib", "CPATH": "/c/include"},
	}, {
		name: "an application's directories stay", choice: "/a",
		machine: []string{a, "in /app\nbinary bin/app\nbinary lib/libcudart.so.12\nbinary lib/libcurl.so.4\nbinary /only/libcudart.so.12"},
		env:     "PATH=/app/bin|LD_LIBRARY_PATH=/app/lib:/only",
		want:    vars{"PATH": "/a/bin:/app/bin", "LD_LIBRARY_PATH": "/a/lib64:/app/lib"},
	}, {
		name: "a toolkit in a general prefix leaves its bin on PATH", choice: "/a",
		machine: []string{a, sketch.Installer("/usr/local", "12.9"), sketch.Installer("/home/u/.local", "13.0")},
		env:     "HOME=/home/u|PATH=/home/u/.local/bin:/usr/local/bin",
		want:    vars{"PATH": "/a/bin:/home/u/.local/bin:/usr/local/bin"},
	}, {
		name: "the HPC SDK's compilers and MPI stay", choice: "/a",
		machine: []string{a, sketch.Installer("/n/cuda/12.9", "12.9"), "in /n\nscript compilers/bin/nvcc\nbinary math_libs/12.9/lib64/libcublas.so.12\ndir comm_libs/12.9/openmpi/bin"},
		env:     "PATH=/n/compilers/bin:/n/cuda/12.9/bin:/n/comm_libs/12.9/openmpi/bin|LD_LIBRARY_PATH=/n/math_libs/12.9/lib64",
		want:    vars{"PATH": "/a/bin:/n/compilers/bin:/n/comm_libs/12.9/openmpi/bin", "LD_LIBRARY_PATH": "/a/lib64"},
	}, {
		name: "ccache stays in front", choice: "/a", env: "PATH=/ccache:/b/bin:/a/bin",
		machine: []string{a, b, "binary /usr/bin/ccache\nlink /ccache/nvcc -> /usr/bin/ccache"},
		want:    vars{"PATH": "/ccache:/a/bin", "CUDACXX": unset},
	}, {
		name: "our bin moves before another nvcc", machine: []string{a, sketch.Debian("12.0")}, choice: "/a", env: "PATH=/usr/bin:/a/bin",
		want: vars{"PATH": "/a/bin:/usr/bin"},
	}, {
		name: "conda", machine: []string{sketch.Conda("/c", "12.9")}, env: "PATH=/venv/bin:/c/bin",
		want: vars{"CUDA_HOME": "/c", "PATH": "/venv/bin:/c/bin", "LD_LIBRARY_PATH": "/c/targets/x86_64-linux/lib"},
	}, {
		name: "a prefix's lib never reaches the loader", machine: []string{sketch.OldConda("/c", "12.0")}, choice: "/c", ld: exports.LDAlways,
		want: vars{"LIBRARY_PATH": "/c/lib:/c/lib/stubs", "LD_LIBRARY_PATH": unset}, warnings: []string{"will not load /c/lib/libcudart.so.12"},
	}, {
		name: "a distribution's directories are never added", machine: []string{b, sketch.Debian("12.0")}, choice: "/usr",
		env: "PATH=/b/bin:/usr/bin|LIBRARY_PATH=/b/lib64/stubs",
		want: vars{
			"CUDA_HOME": "/usr", "PATH": "/usr/bin", "CUDACXX": unset, "C_INCLUDE_PATH": unset, "CGO_CPPFLAGS": unset,
			"LD_LIBRARY_PATH": unset, "LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu/stubs",
		},
	}, {
		name: "PATH cannot give the chosen nvcc", machine: []string{sketch.Debian("12.0"), sketch.Conda("/c", "13.0")}, choice: "/usr",
		env:  "PATH=/c/bin:/usr/bin",
		want: vars{"PATH": "/c/bin:/usr/bin", "CUDACXX": "/usr/bin/nvcc"}, warnings: []string{"still /c/bin/nvcc"},
	}, {
		name: "no nvcc of its own, and gcc prefers the system's cudart", choice: "/p",
		machine: []string{sketch.Plain("/p", "12.4"), sketch.Debian("12.0")}, env: "CUDACXX=nvcc",
		want:     vars{"CUDACXX": unset, "LD_LIBRARY_PATH": "/p/lib64"},
		warnings: []string{"/usr/bin/nvcc, belongs to another toolkit", "gcc finds /usr/lib/x86_64-linux-gnu/libcudart.so"},
	}, {
		name: "wheels in parts", machine: []string{b, sketch.Wheels("/venv", "12.4")}, choice: cu12,
		env: "VIRTUAL_ENV=/venv|CUDA_HOME=/b|CUDA_ROOT=/b",
		want: vars{
			"CUDA_BIN_PATH": cu12, "CUDA_HOME": unset, "CUDA_PATH": unset, "CUDA_ROOT": unset, "CUDAToolkit_ROOT": unset,
			"C_INCLUDE_PATH": unset, "CPLUS_INCLUDE_PATH": unset, "CGO_CPPFLAGS": unset, "LIBRARY_PATH": unset,
			"LD_LIBRARY_PATH": cu12 + "/lib:/venv" + sketch.Site + "/cuda_nvrtc/lib",
		},
		warnings: []string{"cuda-env flags"},
	}, {
		name: "wheels in one root", machine: []string{sketch.Wheels("/venv", "13.0")}, env: "VIRTUAL_ENV=/venv",
		want:     vars{"CUDA_HOME": cu13, "CUDA_BIN_PATH": unset, "PATH": cu13 + "/bin:/usr/bin", "LIBRARY_PATH": unset},
		warnings: []string{"cuda-env flags"},
	}, {
		name: "active wheels are not overridden", machine: []string{a, b, sketch.Wheels("/venv", "12.9"), "binary /venv/bin/python3"}, choice: "/a",
		env:  "PATH=/venv/bin|LD_LIBRARY_PATH=/b/lib64",
		want: vars{"LD_LIBRARY_PATH": "/b/lib64", "LIBRARY_PATH": "/a/lib64:/a/lib64/stubs"}, warnings: []string{"--ld-path=always"},
	}, {
		name: "nor is there a warning if the loader finds ours anyway", choice: "/a", env: "VIRTUAL_ENV=/venv",
		machine: []string{a, sketch.Wheels("/venv", "12.9"), "cache libcudart.so.12 -> /a/targets/x86_64-linux/lib/libcudart.so.12"},
		want:    vars{"LD_LIBRARY_PATH": unset},
	}, {
		name: "wheels with other sonames are in no danger", machine: []string{b, sketch.Wheels("/venv", "12.9")}, choice: "/b",
		env: "VIRTUAL_ENV=/venv", want: vars{"LD_LIBRARY_PATH": "/b/lib64"},
	}, {
		name: "some sonames outlast a major, and their directory is left out", choice: "/b", env: "VIRTUAL_ENV=/venv",
		machine: []string{b, sketch.Wheels("/venv", "12.9"), "binary /b/nvvm/lib64/libnvvm.so.4", "binary /venv" + sketch.Site + "/cuda_nvcc/nvvm/lib64/libnvvm.so.4"},
		want:    vars{"LD_LIBRARY_PATH": "/b/lib64"},
	}, {
		name: "always, and a cuDNN wheel stays", choice: "/a", ld: exports.LDAlways,
		machine: []string{a, sketch.Wheels("/venv", "12.9"), "binary /venv" + sketch.Site + "/cudnn/lib/libcudnn.so.9"},
		env:     "VIRTUAL_ENV=/venv|LD_LIBRARY_PATH=" + cu12 + "/lib:/venv" + sketch.Site + "/cudnn/lib",
		want:    vars{"LD_LIBRARY_PATH": "/a/lib64:/venv" + sketch.Site + "/cudnn/lib"},
	}, {
		name: "never", machine: []string{a, b}, choice: "/a", ld: exports.LDNever, env: "LD_LIBRARY_PATH=/b/lib64",
		want: vars{"LD_LIBRARY_PATH": "/b/lib64"},
	}, {
		name: "Nix's list for CMake stays", choice: "12.4",
		machine: []string{sketch.Installer("/nix/store/h-cuda-merged-12.4", "12.4")},
		env:     "CUDAToolkit_ROOT=/nix/store/h-cuda-merged-12.4;/nix/store/more",
		want:    vars{"CUDAToolkit_ROOT": "/nix/store/h-cuda-merged-12.4;/nix/store/more", "CUDA_HOME": "/nix/store/h-cuda-merged-12.4"},
	}, {
		name: "the loader takes our libraries already", choice: "/a", machine: []string{a, cached("/a", "12.4")},
		env: "LD_LIBRARY_PATH=/mine:", want: vars{"LD_LIBRARY_PATH": "/mine:"},
	}, {
		name: "it does once another toolkit has gone", choice: "/a", machine: []string{a, sketch.Installer("/n", "12.9"), cached("/a", "12.4")},
		env: "LD_LIBRARY_PATH=/n/lib64:", want: vars{"LD_LIBRARY_PATH": unset},
	}, {
		name: "only the directory that the loader lacks is added", choice: "/a",
		machine: []string{a, cached("/a", "12.4"), "binary /a/nvvm/lib64/libnvvm.so.4"}, want: vars{"LD_LIBRARY_PATH": "/a/nvvm/lib64"},
	}, {
		name: "one library that the loader lacks is enough", choice: "/a",
		machine: []string{a, cached("/a", "12.4"), "binary /a/targets/x86_64-linux/lib/libcublas.so.12"}, want: vars{"LD_LIBRARY_PATH": "/a/lib64"},
	}, {
		name: "the loader takes another minor", choice: "/a", machine: []string{a, sketch.Installer("/n", "12.9"), cached("/n", "12.9")},
		want: vars{"LD_LIBRARY_PATH": "/a/lib64"},
	}, {
		name: "always, though the loader has them", choice: "/a", ld: exports.LDAlways, machine: []string{a, cached("/a", "12.4")},
		want: vars{"LD_LIBRARY_PATH": "/a/lib64"},
	}, {
		name: "the working directory is not passed on", machine: []string{a}, choice: "/a", env: "LD_LIBRARY_PATH=:/mine:",
		want: vars{"LD_LIBRARY_PATH": "/a/lib64:/mine"},
	}, {
		name: "a driver that the loader does not know", machine: []string{a, "binary /usr/local/nvidia/lib64/libcuda.so.1"}, choice: "/a",
		env: "LD_LIBRARY_PATH=/mine", want: vars{"LD_LIBRARY_PATH": "/a/lib64:/mine:/usr/local/nvidia/lib64"},
	}, {
		name: "a driver that the loader knows", choice: "/a",
		machine: []string{a, "binary /usr/lib/wsl/lib/libcuda.so.1", "cache libcuda.so.1 -> /usr/lib/wsl/lib/libcuda.so.1"},
		want:    vars{"LD_LIBRARY_PATH": "/a/lib64"},
	}, {
		name: "a driver behind a stub", choice: "/a", env: "LD_LIBRARY_PATH=/mine",
		machine: []string{a, "binary /run/opengl-driver/lib/libcuda.so.1", "binary(stub) /mine/libcuda.so.1"},
		want:    vars{"LD_LIBRARY_PATH": "/a/lib64:/run/opengl-driver/lib:/mine"},
	}, {
		name: "no stubs where the driver links", choice: "/a", machine: []string{a, "binary /usr/lib/x86_64-linux-gnu/libcuda.so"},
		want: vars{"LIBRARY_PATH": "/a/lib64"},
	}, {
		name: "stubs in a flag variable are replaced", choice: "/a", machine: []string{a, b, "binary /usr/lib/x86_64-linux-gnu/libcuda.so"},
		env: "LDFLAGS=-L/b/lib64/stubs", want: vars{"LDFLAGS": "", "LIBRARY_PATH": "/a/lib64:/a/lib64/stubs"},
	}, {
		name: "pkg-config", choice: "/a", machine: []string{a, b, "file /a/pkgconfig/cudart-12.4.pc", "file /b/pkgconfig/cudart-13.0.pc"},
		env: "PKG_CONFIG_PATH=/b/pkgconfig:/mine", want: vars{"PKG_CONFIG_PATH": "/a/pkgconfig:/mine"},
	}, {
		name: "a prefix's pkgconfig is a general directory", machine: []string{sketch.Conda("/c", "12.9"), "file /c/lib/pkgconfig/cudart-12.9.pc"},
		choice: "/c", want: vars{"PKG_CONFIG_PATH": unset},
	}, {
		name: "flag variables lose another toolkit's directories", machine: []string{a, b}, choice: "/a",
		env: "CFLAGS= -O2  -I/b/include\t-I/a/include -DX='-I/b/include y'|LDFLAGS=-Wl,-z,now,-rpath,/b/lib64:/mine -L /b/lib64|" +
			"NVCC_APPEND_FLAGS=-I/mine,/b/include -Xlinker -rpath -Xlinker /b/lib64|CGO_LDFLAGS='-L/b/lib64' -lm|CXXFLAGS=-I/gone",
		want: vars{
			"CFLAGS": " -O2\t-I/a/include -DX='-I/b/include y'", "LDFLAGS": "-Wl,-z,now,-rpath,/mine",
			"NVCC_APPEND_FLAGS": "-I/mine", "CGO_LDFLAGS": "-lm", "CXXFLAGS": "-I/gone",
		},
	}, {
		name: "a general directory stays, behind ours", machine: []string{a, sketch.OldConda("/c", "12.0")}, choice: "/a",
		env: "LDFLAGS=-Wl,-rpath,/c/lib -L/c/lib|CFLAGS=-isystem /c/include|CXXFLAGS=-I/c/include",
		want: vars{
			"LDFLAGS": "-Wl,-rpath,/a/lib64 -L/a/lib64 -Wl,-rpath,/c/lib -L/c/lib",
			"CFLAGS":  "-isystem /a/include -isystem /c/include", "CXXFLAGS": "-I/c/include",
		},
		warnings: []string{"CFLAGS has -isystem /c/include", "edit the variable yourself", "LDFLAGS has -rpath /c/lib and -L/c/lib,"},
	}, {
		name: "CMake would take conda's nvcc", machine: []string{a, b, sketch.Conda("/c", "12.9")}, choice: "/a",
		env: "CMAKE_PREFIX_PATH=/b:/mine:/c", want: vars{"CMAKE_PREFIX_PATH": "/mine:/c", "CUDACXX": "/a/bin/nvcc"},
	}, {
		name: "CMake would take ours", machine: []string{b, sketch.Conda("/c", "12.9")}, choice: "/c",
		env: "CMAKE_PREFIX_PATH=/b:/c", want: vars{"CMAKE_PREFIX_PATH": "/c", "CUDACXX": unset},
	}, {
		name: "a gcc that fits", machine: []string{withLimit(a, 13), gcc(15), gcc(14), gcc(12), gcc(13), "link /usr/bin/gcc -> gcc-15"}, choice: "/a",
		env:  "NVCC_PREPEND_FLAGS=-O2",
		want: vars{"CUDAHOSTCXX": "/usr/bin/g++-13", "NVCC_PREPEND_FLAGS": "-ccbin=/usr/bin/g++-13 -O2", "NVCC_CCBIN": unset},
	}, {
		name: "a later nvcc has a variable for it", machine: []string{withLimit(b, 15), gcc(16), gcc(15), "link /usr/bin/gcc -> gcc-16"}, choice: "/b",
		want: vars{"CUDAHOSTCXX": "/usr/bin/g++-15", "NVCC_PREPEND_FLAGS": unset, "NVCC_CCBIN": "/usr/bin/g++-15"},
	}, {
		name: "the default gcc fits", machine: []string{withLimit(a, 13), gcc(13), gcc(12), "link /usr/bin/gcc -> gcc-12\nlink /usr/bin/g++ -> g++-12"}, choice: "/a",
		want: vars{"CUDAHOSTCXX": unset, "NVCC_PREPEND_FLAGS": unset},
	}, {
		name: "no gcc fits", machine: []string{withLimit(a, 13), gcc(15), "link /usr/bin/gcc -> gcc-15"}, choice: "/a",
		want: vars{"CUDAHOSTCXX": unset}, warnings: []string{"needs gcc 13 or older"},
	}, {
		name: "the user's compiler stays", machine: []string{withLimit(a, 13), gcc(15), gcc(13), "link /usr/bin/gcc -> gcc-15"}, choice: "/a",
		env: "NVCC_PREPEND_FLAGS=-ccbin g++-15", want: vars{"CUDAHOSTCXX": unset, "NVCC_PREPEND_FLAGS": "-ccbin g++-15"},
	}, {
		name: "the compiler that conda's activation named does not", machine: []string{withLimit(a, 13), gcc(14), gcc(13)}, choice: "/a",
		env:  "CXX=g++-14|NVCC_PREPEND_FLAGS= -ccbin=g++-14|NVCC_PREPEND_FLAGS_BACKUP=UNSET",
		want: vars{"CUDAHOSTCXX": "/usr/bin/g++-13", "NVCC_PREPEND_FLAGS": "-ccbin=/usr/bin/g++-13 "},
	}, {
		name: "cgo gets a quoted field", machine: []string{sketch.Plain("/it's here", "12.4")}, choice: "/it's here",
		want: vars{"CGO_CPPFLAGS": `"-I/it's here/include"`},
	}} {
		t.Run(c.name, func(t *testing.T) {
			machine, ld := sketch.Machine(t, "linux", c.machine...), c.ld
			if ld == "" {
				ld = exports.LDAuto
			}
			start := slices.DeleteFunc(strings.Split(c.env, "|"), func(line string) bool { return line == "" })
			if valueOf(start, "PATH") == unset {
				start = append(start, "PATH=/usr/bin")
			}
			first := plan(t, machine, start, c.choice, ld)
			after := apply(machine, start, first.Changes)
			assert.ElementsMatch(t, first.Environ, after)
			for name, want := range c.want {
				assert.Equal(t, want, valueOf(after, name), name)
			}
			require.Len(t, first.Warnings, len(c.warnings))
			for i, want := range c.warnings {
				assert.Contains(t, first.Warnings[i].String(), want)
			}
			assert.ElementsMatch(t, after, apply(machine, after, plan(t, machine, after, "", ld).Changes), "a bare cuda-env changes nothing")
			assert.ElementsMatch(t, start, apply(machine, after, unsetting(machine, after)), "--unset restores the start")
		})
	}
}

func TestWindows(t *testing.T) {
	t.Parallel()
	const old, next = `C:\Program Files\CUDA\v12.4`, `C:\Program Files\CUDA\v13.0`
	machine := sketch.Machine(t, "windows", sketch.Windows(old, "12.4"), sketch.Windows(next, "13.0"), "dir libnvvp")
	start := []string{`Path=C:\Windows;"c:\program files\cuda\v13.0\bin";` + next + `\bin\x64\;` + next + `\libnvvp;"C:\a;b"`, "CUDA_PATH=" + next}
	after := plan(t, machine, start, old, exports.LDAuto).Environ
	assert.Equal(t, old+`\bin;C:\Windows;"C:\a;b"`, valueOf(after, "Path"))
	assert.Equal(t, old+`\lib\x64`, valueOf(after, "LIBRARY_PATH"))
	assert.Equal(t, `'-IC:/Program Files/CUDA/v12.4/include'`, valueOf(after, "CGO_CPPFLAGS"))
	assert.Equal(t, unset, valueOf(after, "LD_LIBRARY_PATH"))

	back := plan(t, machine, after, "13.0", exports.LDAuto).Environ
	assert.True(t, strings.HasPrefix(valueOf(back, "Path"), next+`\bin;`+next+`\bin\x64;`), valueOf(back, "Path"))
	assert.ElementsMatch(t, start, undo.NewEditor(pathsearch.Windows, back).Environ())
}

func TestDirectoriesThatAListCannotHoldAreRefused(t *testing.T) {
	t.Parallel()
	for root, reason := range map[string]string{"/a:b": "in PATH", "/a;b": "would split", "/a$LIB": "expand $LIB", "/a${ORIGIN}": "expand $ORIGIN"} {
		in := sketch.Find(t, sketch.Machine(t, "linux", sketch.Installer(root, "12.4")), nil, root)
		_, err := exports.New(in, nil, exports.Options{})
		require.ErrorIs(t, err, envvar.ErrInexpressible)
		assert.ErrorContains(t, err, reason)
		_, err = exports.New(in, nil, exports.Options{LDPath: exports.LDNever})
		assert.Equal(t, root == "/a:b", err != nil)
	}
	_, err := exports.New(nil, nil, exports.Options{})
	assert.Error(t, err)
}

func TestCgoSeesASwitchEvenWhereItCannotQuote(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", sketch.Plain(`/a '"`, "12.4"), sketch.Plain(`/b '"`, "12.9"))
	first := valueOf(plan(t, machine, nil, `/a '"`, exports.LDAuto).Environ, "CGO_CPPFLAGS")
	assert.Regexp(t, `^-D\w+$`, first)
	assert.NotEqual(t, first, valueOf(plan(t, machine, nil, `/b '"`, exports.LDAuto).Environ, "CGO_CPPFLAGS"))
}

func TestAForgedRecordReachesNoOtherVariable(t *testing.T) {
	t.Parallel()
	changes := unsetting(host.Real(), []string{undo.Variable + "=1@v,LD_PRELOAD,=/x.so,"})
	assert.Equal(t, []envvar.Change{{Name: undo.Variable, Unset: true}}, changes)
}

func TestADisplacedInstallationIsStillFound(t *testing.T) {
	t.Parallel()
	machine := sketch.Machine(t, "linux", "home /home/u", sketch.Installer("/home/u/sdk", "12.4"), sketch.Installer("/usr/local/cuda", "13.0"))
	for _, lead := range []string{
		"PATH=/home/u/sdk/bin", "LD_LIBRARY_PATH=/home/u/sdk/lib64", "CUDA_HOME=~/sdk", "CUDA_ROOT=\"/home/u/sdk\"\r",
		"CUDA_PATH=:/home/u/sdk", "CUDACXX=/home/u/sdk/bin/nvcc -O2",
	} {
		start := []string{lead}
		first := plan(t, machine, start, "12.4", exports.LDAuto).Environ
		switched := plan(t, machine, first, "13.0", exports.LDAuto).Environ
		assert.ElementsMatch(t, first, plan(t, machine, switched, "12.4", exports.LDAuto).Environ, lead)
	}
}
