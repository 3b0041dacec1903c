package flags

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func kindNamed(name string) Kind {
	return Kinds()[slices.IndexFunc(Kinds(), func(kind Kind) bool { return kind.Name == name })]
}

// printed runs a call such as "GOARCH=arm64 ldflags cublas --no-rpath" on a made-up machine.
func printed(t *testing.T, machine, root, call string) (line string, warnings exports.Warnings, err error) {
	os, windows := "linux", strings.HasPrefix(root, "C:")
	if windows {
		os = "windows"
	}
	var environ, words []string
	request := Request{GivenRoot: root}
	for word := range strings.FieldsSeq(call) {
		switch name, value, isSetting := strings.Cut(strings.ReplaceAll(word, "+", " "), "="); {
		case name == "--no-rpath":
			request.NoRPath = true
		case name == "--generator":
			request.Generator = value
		case name == "--require":
			request.Require = resolve.SplitComponents(value)
		case isSetting:
			environ = append(environ, name+"="+value)
		default:
			words = append(words, word)
		}
	}
	request.Installation, request.Libraries = sketch.Find(t, sketch.Machine(t, os, machine), environ, root), words[1:]
	kind := kindNamed(words[0])
	list, warnings, err := kind.List(request)
	if err == nil {
		line, err = kind.Line(list, windows)
	}
	return line, warnings, err
}

func TestFlags(t *testing.T) {
	const (
		site   = "/venv" + sketch.Site
		cu12   = site + "/cuda_runtime"
		cu13   = site + "/cu13"
		rpath  = " -Xlinker -rpath -Xlinker "
		oldTag = " -Xlinker --disable-new-dtags"
		window = `C:\Program Files\CUDA\v12.4`
	)
	installer, debian, wheels := sketch.Installer("/a", "12.4"), sketch.Debian("12.0"), sketch.Wheels("/venv", "12.9")
	mathLibraries := "in /a/targets/x86_64-linux/lib\nbinary libcublas.so.12\nbinary libcublasLt.so.12\nbinary libcufft.so.11\n" +
		"binary libcurand.so.10\nbinary libcusolver.so.11\nbinary libcusparse.so.12\n"
	sparse := wheels + "binary " + site + "/cusparse/lib/libcusparse.so.12\nbinary " + site + "/nvjitlink/lib/libnvJitLink.so.12\n"
	for _, c := range []struct{ machine, root, call, want, fails string }{
		{machine: sketch.Installer("/b", "13.0"), root: "/b", call: "cflags", want: "-I/b/include -I/b/include/cccl"},
		{machine: debian, root: "/usr", call: "cflags", want: ""},
		{machine: debian, root: "/usr", call: "nvrtc", want: "-I/usr/include"},
		{machine: "binary /run/lib64/libcudart.so.12", root: "/run", call: "cflags", fails: "has no headers"},

		{machine: installer, root: "/a", call: "ldflags", want: "-L/a/lib64" + rpath + "/a/lib64" + oldTag + " -lcudart"},
		{machine: installer, root: "/a", call: "ldflags --no-rpath", want: "-L/a/lib64 -lcudart"},
		{machine: installer, root: "/a", call: "ldflags cuda libnvrtc", want: "-L/a/lib64 -L/a/lib64/stubs" + rpath + "/a/lib64" + oldTag + " -lcuda -lnvrtc"},
		{machine: installer, root: "/a", call: "ldflags cuda", want: "-L/a/lib64/stubs -lcuda"},
		{machine: installer, root: "/a", call: "ldflags cudart_static", want: "-L/a/lib64 -lcudart_static -ldl -lrt -lpthread"},
		{machine: installer, root: "/a", call: "ldflags cudart-static NVRTC-dev --no-rpath", want: "-L/a/lib64 -lcudart_static -ldl -lrt -lpthread -lnvrtc"},
		{machine: installer, root: "/a", call: "ldflags --require=nvrtc --no-rpath", want: "-L/a/lib64 -lcudart"},
		{machine: installer, root: "/a", call: "ldflags --require=nvcc,cudart-dev,nvrtc-dev --no-rpath", want: "-L/a/lib64 -lcudart -lnvrtc"},
		{machine: installer + "binary /a/targets/x86_64-linux/lib/libnppc.so.12\nbinary /a/targets/x86_64-linux/lib/libnppig.so.12", root: "/a",
			call: "ldflags npp --no-rpath", want: "-L/a/lib64 -l:libnppc.so.12 -l:libnppig.so.12"},
		{machine: installer + mathLibraries, root: "/a", call: "ldflags Libraries --no-rpath",
			want: "-L/a/lib64 -l:libcublas.so.12 -l:libcufft.so.11 -l:libcurand.so.10 -l:libcusolver.so.11 -l:libcusparse.so.12 -lnvrtc"},
		{machine: installer, root: "/a", call: "ldflags cublas", fails: "has no library cublas"},
		{machine: installer, root: "/a", call: "ldflags cublas cufft", fails: "has no library cufft"},
		{machine: debian, root: "/usr", call: "ldflags", want: "-lcudart"},
		{machine: wheels, root: cu12, call: "ldflags", want: "-L" + cu12 + "/lib" + rpath + cu12 + "/lib" + oldTag + " -l:libcudart.so.12"},
		{machine: sparse, root: cu12, call: "ldflags cusparse",
			want: "-L" + site + "/cusparse/lib" + rpath + site + "/cusparse/lib" + rpath + site + "/nvjitlink/lib" + oldTag + " -l:libcusparse.so.12"},
		{machine: sparse, root: cu12, call: "ldflags cusparse --no-rpath",
			want: "-L" + site + "/cusparse/lib -Xlinker -rpath-link -Xlinker " + site + "/cusparse/lib -Xlinker -rpath-link -Xlinker " + site + "/nvjitlink/lib -l:libcusparse.so.12"},
		{machine: wheels + "binary /usr/lib/wsl/lib/libcuda.so.1", root: cu12, call: "ldflags cuda", want: "-L/usr/lib/wsl/lib -l:libcuda.so.1"},
		{machine: wheels + sketch.Installer("/usr/local/cuda", "13.0"), root: cu12, call: "ldflags cuda", want: "-L/usr/local/cuda/lib64/stubs -lcuda"},
		{machine: wheels, root: cu12, call: "ldflags cuda", fails: "no stub of libcuda.so"},
		{machine: sketch.Installer("/a:b", "12.4"), root: "/a:b", call: "ldflags", fails: "would split"},
		{machine: sketch.Installer("/a:b", "12.4"), root: "/a:b", call: "ldflags --no-rpath", want: "-L/a:b/lib64 -lcudart"},

		{machine: sketch.Installer("/a b", "12.4"), root: "/a b", call: "cgo --no-rpath",
			want: `CGO_CPPFLAGS=''\''-I/a b/include'\''' CGO_LDFLAGS='-O2 -g '\''-L/a b/lib64'\'' -lcudart'`},
		{machine: sketch.Installer(`/a '"`, "12.4"), root: `/a '"`, call: "cgo", fails: "both kinds of quote"},

		{machine: installer, root: "/a", call: "cmake", want: "-DCUDAToolkit_ROOT=/a -DCMAKE_CUDA_COMPILER=/a/bin/nvcc -DCMAKE_BUILD_RPATH=/a/lib64"},
		{machine: sketch.Wheels("/venv", "13.0"), root: cu13, call: "cmake", want: strings.ReplaceAll(
			"-DCUDAToolkit_ROOT=@ -DCMAKE_CUDA_COMPILER=@/bin/nvcc -DCMAKE_BUILD_RPATH=@/lib -DCUDA_CUDART=@/lib/libcudart.so.13 -DCUDA_cudart_LIBRARY=@/lib/libcudart.so.13 "+
				"-DCUDA_nvrtc_LIBRARY=@/lib/libnvrtc.so.13 -DCUDA_nvrtc_builtins_LIBRARY=@/lib/libnvrtc-builtins.so.13.0", "@", cu13)},
		{machine: wheels, root: cu12, call: "cmake", fails: "has no nvcc"},
		{machine: sketch.Installer("/a;b", "12.4"), root: "/a;b", call: "cmake", fails: "separators"},

		{machine: installer, root: "/a", call: "clang", want: "--cuda-path=/a -I/a/include"},
		{machine: sketch.Conda("/c", "12.4"), root: "/c", call: "clang", want: "--cuda-path=/c/targets/x86_64-linux -B/c/bin -I/c/targets/x86_64-linux/include"},
		{machine: wheels, root: cu12, call: "clang", fails: "which clang needs"},
		{machine: debian, root: "/usr", call: "clang", want: "--cuda-path=/usr/lib/cuda"},

		{machine: sketch.Windows(window, "12.4"), root: window, call: "cflags", want: `"-IC:/Program Files/CUDA/v12.4/include"`},
		{machine: sketch.Windows(window, "12.4"), root: window, call: "ldflags cudart cuda", want: `"-LC:/Program Files/CUDA/v12.4/lib/x64" -lcudart -lcuda`},
		{machine: sketch.Windows(`C:\100%`, "12.4"), root: `C:\100%`, call: "cflags", fails: "--json"},
	} {
		t.Run(c.call+" on "+c.root, func(t *testing.T) {
			line, _, err := printed(t, c.machine, c.root, c.call)
			if c.fails != "" {
				assert.ErrorContains(t, err, c.fails)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, line)
		})
	}
}

func TestLineReachesAProgramThroughMake(t *testing.T) {
	want := []string{"-I/a b/'c'/\"d\"", "-L/$HOME/`e`/%/!/\\/#/é/*"}
	line, err := kindNamed("cflags").Line(want, false)
	require.NoError(t, err)
	cmd := exec.Command(testenv.Program(t, "make"), "-s", "-f", "-")
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LINE=" + line}
	cmd.Stdin = strings.NewReader("FLAGS := $(shell printenv LINE)\nall:; @printf '%s\\n' $(FLAGS)\n")
	assert.Equal(t, strings.Join(want, "\n")+"\n", testenv.Run(t, cmd))

	_, err = kindNamed("cflags").Line([]string{"-I/a\nb"}, false)
	assert.ErrorIs(t, err, envvar.ErrInexpressible)
}

func TestWarningWhereAVariableOverridesTheFlags(t *testing.T) {
	machine := sketch.Debian("12.0") + sketch.Installer("/a", "12.4") + sketch.Installer("/b", "13.0")
	for _, c := range []struct {
		kind, root, setting string
		warns               bool
	}{
		{"cflags", "/usr", "CPATH=/mine", false},
		{"cflags", "/usr", "C_INCLUDE_PATH=/mine:/b/include", true},
		{"ldflags", "/usr", "LIBRARY_PATH=/b/lib64", true},
		{"arch", "/usr", "LIBRARY_PATH=/b/lib64", false},
		{"cflags", "/a", "CPATH=/b/include", false},
		{"cmake", "/a", "CPATH=/b/include", true},
		{"cmake", "/a", "CPATH=/a/include", false},
		{"cmake", "/a", "CXXFLAGS=-O2+-I/b/include", true},
		{"ldflags", "/a", "LDFLAGS=-L/b/lib64", true},
		{"ldflags", "/a", "LDFLAGS=-L/a/lib64", false},
		{"cgo", "/a", "CGO_LDFLAGS=-L/b/lib64", false},
		{"cgo", "/a", "CGO_CFLAGS=-I/b/include", true},
		{"nvrtc", "/a", "CFLAGS=-I/b/include", false},
	} {
		_, warnings, err := printed(t, machine, c.root, c.setting+" "+c.kind)
		require.NoError(t, err)
		assert.Equal(t, c.warns, len(warnings) > 0, c)
	}
}

func TestCrossBuilds(t *testing.T) {
	target := func(name string) string {
		return "in /a/targets/" + name + "\nfile include/cuda_runtime_api.h\nbinary(arch=arm64) lib/libcudart.so\nfile lib/libcudart_static.a\n" +
			"binary(arch=arm64) lib/stubs/libcublasLt.so\nbinary(arch=arm64) lib/stubs/libcuda.so\nbinary lib/libcufft.so\n"
	}
	const sbsa, jetson = "/a/targets/sbsa-linux", "/a/targets/aarch64-linux"
	native := sketch.Installer("/a", "12.4")
	one := native + target("sbsa-linux") + "binary /x/aarch64-linux-gnu-g++\n"
	both := one + target("aarch64-linux")
	for _, c := range []struct{ machine, root, call, want, fails string }{
		{machine: one, root: "/a", call: "GOARCH=arm64 cflags", want: "-I" + sbsa + "/include"},
		{machine: one, root: "/a", call: "GOARCH=amd64 GOOS=linux cflags", want: "-I/a/include"},
		{machine: one, root: "/a/targets/x86_64-linux", call: "cflags", want: "-I/a/include"},
		{machine: one, root: "/a/targets/x86_64-linux", call: "GOARCH=arm64 nvrtc", want: "-I" + sbsa + "/include"},
		{machine: one, root: sbsa, call: "ldflags", want: "-L" + sbsa + "/lib -lcudart"},
		{machine: one, root: sbsa + "/lib/", call: "ldflags cuda cublaslt cudart_static",
			want: "-L" + sbsa + "/lib -L" + sbsa + "/lib/stubs -lcuda -lcublasLt -lcudart_static -ldl -lrt -lpthread"},
		{machine: one, root: "/a", call: "GOARCH=arm64 cgo", want: "CGO_CPPFLAGS=-I" + sbsa + "/include CGO_LDFLAGS='-O2 -g -L" + sbsa + "/lib -lcudart'"},
		{machine: one, root: sbsa, call: "clang", want: "--cuda-path=/a --target=aarch64-linux-gnu -I" + sbsa + "/include"},
		{machine: one, root: sbsa, call: "PATH=/x CXX=g++ cmake", want: "-DCUDAToolkit_ROOT=" + sbsa + " -DCMAKE_CUDA_COMPILER=/a/bin/nvcc -DCUDAToolkit_NVCC_EXECUTABLE=/a/bin/nvcc -DCMAKE_SYSTEM_NAME=Linux " +
			"-DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CUDA_HOST_COMPILER=/x/aarch64-linux-gnu-g++ -DCMAKE_CXX_COMPILER=/x/aarch64-linux-gnu-g++"},
		{machine: both, root: jetson, call: "GOARCH=arm64 cflags", want: "-I" + jetson + "/include"},
		{machine: sketch.Debian("12.0") + "binary(arch=arm64) /usr/lib/aarch64-linux-gnu/libcudart.so", root: "/usr", call: "GOARCH=arm64 ldflags", want: "-lcudart"},

		{machine: one, root: sbsa, call: "cmake", fails: "aarch64-linux-gnu-g++ is not on PATH"},
		{machine: one, root: sbsa, call: "ldflags nvrtc", fails: "no library nvrtc for arm64"},
		{machine: one, root: sbsa, call: "ldflags cufft", fails: "no library cufft for arm64"},
		{machine: both, root: "/a", call: "GOARCH=arm64 cflags", fails: "--root " + jetson + " for a Jetson"},
		{machine: native, root: "/a", call: "GOARCH=arm64 cgo", fails: "cuda-cross-sbsa-12-4"},
		{machine: native + "dir " + sbsa, root: sbsa, call: "ldflags", fails: "no headers in targets/sbsa-linux"},
		{machine: sketch.Debian("12.0"), root: "/usr", call: "GOARCH=arm64 ldflags", fails: "GOARCH=arm64 asks for a cross build"},
		{machine: one, root: "/a", call: "GOARCH=386 cgo", fails: "no such target"},
		{machine: one, root: "/a", call: "GOOS=windows cgo", fails: "only for linux"},
	} {
		line, _, err := printed(t, c.machine, c.root, c.call)
		if c.fails != "" {
			assert.ErrorContains(t, err, c.fails, c.call)
		} else if assert.NoError(t, err, c.call) {
			assert.Equal(t, c.want, line, c.call)
		}
	}
}

func TestOnlyVisualStudiosGeneratorsGetAToolset(t *testing.T) {
	const root = `C:\CUDA\v12.4`
	machine := sketch.Windows(root, "12.4") + "dir extras/visual_studio_integration/MSBuildExtensions\nbinary C:\\vc\\cl.exe\n"
	for _, c := range []struct {
		call, want string
		warnings   int
	}{
		{"cmake", " -T cuda=C:/CUDA/v12.4", 0},
		{`PATH=C:\vc cmake`, "", 1},
		{`PATH=C:\vc cmake --generator=Visual+Studio+17+2022`, " -T cuda=C:/CUDA/v12.4", 0},
		{"CMAKE_GENERATOR=Ninja cmake", "", 0},
		{"CMAKE_GENERATOR=Visual+Studio+17+2022 cmake --generator=Ninja", "", 0},
		{"CMAKE_GENERATOR=Visual+Studio+17+2022 CMAKE_GENERATOR_TOOLSET=v142,cuda=11.8 cmake", " -T v142,cuda=C:/CUDA/v12.4", 0},
	} {
		line, warnings, err := printed(t, machine, root, c.call)
		require.NoError(t, err)
		assert.Equal(t, "-DCUDAToolkit_ROOT=C:/CUDA/v12.4 -DCMAKE_CUDA_COMPILER=C:/CUDA/v12.4/bin/nvcc.exe"+c.want, line, c.call)
		assert.Len(t, slices.DeleteFunc(warnings, func(warning exports.Warning) bool { return warning.Kind != exports.CMakeGenerator }), c.warnings, c.call)
	}
}

func TestCMakeGetsAToolsetThatNVCCAccepts(t *testing.T) {
	const root, studios = `C:\CUDA`, `C:\Program Files\Microsoft Visual Studio\`
	toolset := func(studio, version string) string {
		return sketch.Toolset(studios + studio + `\Community\VC\Tools\MSVC\` + version)
	}
	for _, c := range []struct {
		limit                       int
		toolsets, call, want, fails string
	}{
		{1950, toolset("2022", "14.44.1"), "cmake", "-T cuda=C:/CUDA", ""},
		{1950, toolset("18", "14.50.1") + toolset("18", "14.44.1"), "cmake", "-T v143,cuda=C:/CUDA", ""},
		{1940, toolset("2022", "14.44.1") + toolset("2022", "14.39.1"), "cmake", "-T v143,version=14.39,cuda=C:/CUDA", ""},
		{1950, toolset("18", "14.50.1") + toolset("2022", "14.44.1"), "cmake", `-T v143,cuda=C:/CUDA -G "Visual Studio 17 2022"`, ""},
		{1950, toolset("18", "14.50.1") + toolset("2022", "14.44.1"), "cmake --generator=Visual+Studio+18+2026", "", "needs one before 14.50"},
		{1950, toolset("18", "14.50.1"), "CMAKE_GENERATOR_TOOLSET=v145 cmake", "-T v145,cuda=C:/CUDA", ""},
		{1950, toolset("18", "14.50.1") + toolset("18", "14.44.1"),
			`PATH=` + strings.ReplaceAll(studios, " ", "+") + `18\Community\VC\Tools\MSVC\14.50.1\bin\HostX64\x64 cmake`, "", "cuda-env exec"},
	} {
		toolkit := sketch.WithMSVCLimit(sketch.Windows(root, "12.4"), c.limit) + "dir extras/visual_studio_integration/MSBuildExtensions\n"
		line, _, err := printed(t, toolkit+c.toolsets, root, c.call)
		if c.fails != "" {
			assert.ErrorContains(t, err, c.fails)
		} else if assert.NoError(t, err) {
			assert.Equal(t, "-DCUDAToolkit_ROOT=C:/CUDA -DCMAKE_CUDA_COMPILER=C:/CUDA/bin/nvcc.exe "+c.want, line)
		}
	}
}

func TestANewGlibc(t *testing.T) {
	glibc := func(function string) string {
		return "file /usr/include/bits/mathcalls.h\n| __MATHCALL_VEC (" + function + ",, (_Mdouble_ __x));\n"
	}
	for _, c := range []struct{ function, root, release, call, ending string }{
		{"cospi", "/a", "12.4", "cflags", "-I/a/include -isystem /a/include"},
		{"cospi", "/a", "13.0", "cflags", "-I/a/include/cccl"},
		{"rsqrt", "/a", "13.0", "cflags", "-isystem /a/include"},
		{"rsqrt", "/a", "13.2", "cflags", "-I/a/include/cccl"},
		{"cospi", "/a b", "12.4", "CUDAFLAGS=-g cmake", `'-DCMAKE_CUDA_FLAGS=-isystem '\''/a b/include'\'' -g'`},
	} {
		line, _, err := printed(t, glibc(c.function)+sketch.Installer(c.root, c.release), c.root, c.call)
		require.NoError(t, err)
		assert.True(t, strings.HasSuffix(line, c.ending), line)
	}
}
