package inspect_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/inspect"
	"github.com/cudaenv/cudaenv/internal/testing/fatbintest"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func times(count int, module string) []string { return slices.Repeat([]string{module}, count) }

func TestKernels(t *testing.T) {
	t.Parallel()
	const runs, warns, fails = "runs", "warns", "fails"
	torch := slices.Concat(times(40, "sm_75 sm_80 sm_90 sm_120 compute_120:9.0"), times(5, "sm_100a"), times(1, "sm_90a"))
	for _, c := range []struct {
		name           string
		modules        []string
		hardware, want string
		text           string
	}{
		{"a later minor", times(1, "sm_80"), "8.9", runs, "runs natively"},
		{"an earlier minor", times(1, "sm_86"), "8.0", fails, "-gencode=arch=compute_80,code=sm_80"},
		{"one of two GPUs", times(1, "sm_80"), "8.6,9.0", fails, "will not run on compute capability 9.0\n"},
		{"Jetson", times(1, "sm_80"), "8.7", fails, "code=sm_87"},
		{"a GPU that needs a newer toolkit", times(1, "sm_80"), "12.0", fails, "needs CUDA 12.8 or newer"},
		{"a GPU that needs an older toolkit", times(1, "compute_75:9.0"), "7.0", fails, "needs CUDA 12.9 or older"},
		{"suffix a", times(1, "sm_100a compute_100a:8.8"), "10.3", fails, "sm_100a, compute_100a"},
		{"suffix f", times(1, "sm_100f"), "10.3", runs, ""},
		{"suffix f in another family", times(1, "compute_100f:8.8"), "12.0", fails, ""},
		{"PTX", times(1, "sm_80 compute_80:8.4"), "9.0", runs, "550.54.14 or newer (CUDA 12.4)"},
		{"new PTX", times(1, "sm_80 compute_80:8.8"), "9.0 driver 12.4", fails, "update the driver to 575.51.03"},
		{"new PTX that is not used", times(1, "sm_80 compute_80:8.8"), "8.0 driver 12.4", runs, "525.60.13 or newer (CUDA 12)"},
		{"only new PTX, and no GPU named", times(1, "compute_80:8.8"), "driver 12.4", fails, "cannot compile"},
		{"a newer major", times(1, "sm_80 compute_80:9.0"), "8.0 driver 12.9", fails, "GPU 8.0    does not run"},
		{"PyTorch", torch, "9.0", runs, "5 not at all"},
		{"PyTorch on an old GPU", torch, "7.0", fails, ""},
		{"one stray module of PTX", append(times(1, "compute_52:8.0"), torch...), "7.0", fails, "46 of its 47 modules"},
		{"a module for one architecture", []string{"sm_80 sm_90", "sm_80"}, "9.0", warns, "1 of its 2 modules"},
		{"a module that stops short", []string{"sm_70 sm_80 sm_90", "sm_70 sm_80"}, "9.0", fails, "sm_70, sm_80"},
		{"a module with new PTX", []string{"sm_90", "compute_80:8.8"}, "9.0 driver 12.4", fails, "cannot compile"},
		{"features for newer GPUs", append(times(5, "sm_75 sm_80 sm_90"), times(15, "sm_80 sm_90")...), "7.5", warns, ""},
		{"a library that chooses", append(times(1, "sm_70 sm_75"), times(50, "sm_80 sm_90")...), "7.5", warns, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			lab := newLab(t)
			lab.write("k.fatbin", string(fatbintest.Fatbin(c.modules...)))
			verdict := map[bool]inspect.Verdict{true: inspect.Fails, false: inspect.Runs}[c.want == fails]
			report := lab.expect("k.fatbin", c.hardware, verdict, c.text)
			assert.Equal(t, c.want == runs, len(report.Findings) == 0, printed(report))
		})
	}
}

func TestLibrariesOfAProgram(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	cudnn := lab.library("my env's/lib/python3.12/site-packages/nvidia/cudnn/lib/libcudnn.so.9", build{})
	lab.write("my env's/pyvenv.cfg", "home = /usr/bin\n")
	lab.library("lib/libmodel.so", build{needs: []string{cudnn}, modules: times(1, "sm_80 compute_80:8.4")})
	lab.program("app", build{needs: []string{"lib/libmodel.so"}, runpath: "$ORIGIN/lib"})

	lab.expect("app", "", inspect.Fails, "libmodel.so: needs libcudnn.so.9", "cuda-env exec --install --for-file "+lab.path("app")+" -- "+lab.path("app"))
	lab.variables = []string{"VIRTUAL_ENV=" + lab.path("my env's")}
	lab.failsUntilFixed("app", "use the copy at "+lab.path(cudnn))

	lab.libraryPath = filepath.Dir(lab.path(cudnn))
	report := lab.expect("app", "8.0", inspect.Runs)
	assert.Equal(t, inspect.Library{
		Name: "libcudnn.so.9", State: "found", Path: lab.path(cudnn), Source: "LD_LIBRARY_PATH", NeededBy: lab.path("lib/libmodel.so"),
	}, report.Files[0].Libraries[1])
	lab.expect("app", "7.5", inspect.Fails, "libmodel.so: has no kernels")

	good := lab.libraryPath
	lab.write("cut/libcudnn.so.9", string(lab.read(cudnn)[:40]))
	lab.libraryPath = lab.path("cut") + ":" + good
	lab.failsUntilFixed("app", "the loader stops at", "cut short")

	lab.library("eight/libcudnn.so.8", build{})
	require.NoError(t, os.Symlink("libcudnn.so.8", lab.path("eight/libcudnn.so.9")))
	lab.libraryPath = lab.path("eight")
	lab.expect("app", "", inspect.Fails, "is really libcudnn.so.8")

	require.NoError(t, os.Remove(lab.path("lib/libmodel.so")))
	lab.expect("app", "9.0", inspect.Fails, "needs libmodel.so")
}

func TestDriver(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	lab.program("app", build{needs: []string{lab.library("stubs/libcuda.so.1", build{})}})
	lab.expect("app", "", inspect.Runs)
	lab.expect("app", "9.0", inspect.Runs)
	lab.program("rpath", build{needs: []string{"stubs/libcuda.so.1"}, runpath: "$ORIGIN/stubs"})
	lab.expect("rpath", "9.0", inspect.Fails, "gets a stub", "link it again without")

	asked := 0
	noGPU := inspect.Options{Machine: host.Real(), Hardware: func() (compat.Hardware, error) { asked++; return compat.Hardware{}, errors.New("no device") }}
	assert.Equal(t, inspect.NoCUDA, inspect.Check(lab.path(lab.program("plain", build{})), noGPU).Verdict)
	assert.Zero(t, asked)
	report := inspect.Check(lab.path("app"), noGPU)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, inspect.NoGPU, report.Findings[0].ID)
}

func TestFilesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	lab.write("notes.txt", "text")
	lab.expect("notes.txt", "9.0", inspect.NoCUDA)
	lab.write("macos.so", "\xcf\xfa\xed\xfe\x0c\x00\x00\x01")
	lab.expect("macos.so", "9.0", inspect.NoCUDA)
	whole := string(lab.read(lab.library("libk.so", build{modules: times(1, "sm_90")})))
	for name, content := range map[string]string{
		"cut.so": whole[:len(whole)/2], "zeroed.so": whole[:len(whole)/2] + strings.Repeat("\x00", len(whole)/2), "empty.so": "", "no-magic.so": "text" + whole[4:], "empty": "",
		"pointer.so": "version 1 of a large file", "x.tar.gz": "\x1f\x8b\x08", "cut.whl": "PK\x03\x04", "thin.a": "!<thin>\n",
	} {
		lab.write("bad/"+name, content)
		lab.expect("bad/"+name, "9.0", inspect.Unknown, "failure")
	}
	require.NoError(t, syscall.Mkfifo(lab.path("bad/fifo.so"), 0o644))
	lab.expect("bad/fifo.so", "9.0", inspect.Unknown, "not a regular file")
	require.NoError(t, os.Symlink("..", lab.path("bad/loop")))
	report := lab.expect(".", "9.0", inspect.Unknown)
	assert.Len(t, report.Findings, 6) // Text with the name of a library may be a linker script.

	lab.write("deep/"+strings.Repeat("d/", 70)+"file", "")
	lab.expect("deep", "9.0", inspect.Unknown, "which is the limit")
}

func TestOddButSoundFiles(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	data := lab.read(lab.program("app", build{modules: times(1, "sm_90")}))
	firstSection := data[binary.LittleEndian.Uint64(data[40:]):]
	firstSection[4], firstSection[28] = byte(elf.SHT_DYNAMIC), 1 // As patchelf has left it: past the end of the file.
	lab.write("app", string(data))
	lab.run(lab.path("app"))
	lab.expect("app", "9.0", inspect.Runs)

	lab.write("managed.dll", "MZ"+strings.Repeat("\x00", 58)+"\x40\x00\x00\x00PE\x00\x00\x1d\xfd"+strings.Repeat("\x00", 64))
	lab.expect("managed.dll", "9.0", inspect.NoCUDA)
}

func TestDirectory(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	good, bad := lab.read(lab.program("good", build{modules: times(1, "sm_90")})), lab.read(lab.program("bad", build{modules: times(1, "sm_80")}))
	for i := range 100 {
		lab.write(fmt.Sprintf("build/test%d", i), string(good))
	}
	lab.write("build/CMakeFiles/3.30/CompilerIdCUDA/a.out", string(bad))
	lab.write("elsewhere/bad", string(bad))
	require.NoError(t, os.Symlink("../elsewhere", lab.path("build/data")))
	lab.write("linked/readme", "")
	require.NoError(t, os.Symlink("../elsewhere", lab.path("linked/bin")))
	lab.expect("linked", "9.0", inspect.Fails, "bin/bad")
	lab.write("build/k_sm80.fatbin", string(fatbintest.Fatbin("sm_80")))
	lab.write("build/k_sm90.fatbin", string(fatbintest.Fatbin("sm_90")))
	assert.Empty(t, lab.expect("build", "9.0", inspect.Runs, "102 of 102").Findings)

	lab.write("build/test\x1b100", string(bad))
	lab.expect("build", "9.0", inspect.Fails, `test\x1b100: has no kernels`)
	report := lab.expect("build", "5.0,6.0,7.0,7.5,8.0,10.0,12.0 driver 12.4", inspect.Fails, "--all")
	assert.LessOrEqual(t, strings.Count(printed(report), "\n"), 24, printed(report))
}

// windowsFiles builds a DLL that has kernels and needs cudart, which is in another directory.
func windowsFiles(t *testing.T) *lab {
	lab := newLab(t)
	cudart := testenv.DLL(t, lab.path("cuda/cudart64_12.dll"), "int cudaFree(void) { return 0; }")
	lab.write("app.c", fatbintest.Source("sm_80 compute_80:8.4")+"int cudaFree(void); int main(void) { return cudaFree(); }")
	lab.run("x86_64-w64-mingw32-gcc", "-c", "app.c", "-o", "app.obj")
	lab.run("x86_64-w64-mingw32-gcc", "-s", "app.obj", cudart, "-o", "app.exe")
	lab.run("ar", "rc", "app.lib", "app.obj")
	return lab
}

func TestWindowsFilesOnLinux(t *testing.T) {
	t.Parallel()
	lab := windowsFiles(t)
	for _, name := range []string{"app.exe", "app.obj", "app.lib"} {
		lab.expect(name, "8.6", inspect.Runs, "sm_80, compute_80")
		lab.expect(name, "7.5", inspect.Fails)
	}
	lab.expect("app.exe", "9.0", inspect.Runs, "is for windows/amd64", "cudart64_12.dll  not checked", "551.61")
	lab.write("CUDART64_12.DLL", string(lab.read("cuda/cudart64_12.dll")))
	lab.expect("app.exe", "9.0", inspect.Runs, "CUDART64_12.DLL (beside)")
	lab.selfContained("app.exe", inspect.Runs)
	members := []string{"pkg/ops.pyd=app.exe", "pkg/CUDART64_12.DLL=CUDART64_12.DLL"}
	lab.expect(lab.wheel("both.whl", members), "9.0", inspect.Runs, "its kernels will run")
	lab.expect(lab.wheel("one.whl", members[:1]), "9.0", inspect.Fails, "neither carries nor requires")
	lab.write("alone/app.exe", string(lab.read("app.exe")))
	lab.selfContained("alone", inspect.Fails, "needs cudart64_12.dll")
	refusesEveryCut(t, lab.path("app.exe"))

	const module = "env/Lib/site-packages/pkg/ops.pyd"
	lab.run("x86_64-w64-mingw32-gcc", "-shared", "app.obj", "cuda/cudart64_12.dll", "-o", "ops.pyd")
	lab.write(module, string(lab.read("ops.pyd")))
	lab.write("env/Library/bin/cudart64_12.dll", string(lab.read("cuda/cudart64_12.dll")))
	lab.expect(module, "9.0", inspect.Runs, "cudart64_12.dll  not checked")
	lab.write("env/conda-meta/history", "")
	lab.expect(module, "9.0", inspect.Runs, "Library/bin/cudart64_12.dll (beside)")
}

func TestWindowsLoaderUnderWine(t *testing.T) {
	t.Parallel()
	lab := windowsFiles(t)
	testenv.Command(t, lab.path("tool/cuda-env.exe"))
	for _, path := range []string{"", testenv.WinePath(lab.path("cuda"))} {
		app := testenv.Wine(t, lab.path("app.exe"))
		check := testenv.Wine(t, lab.path("tool/cuda-env.exe"), "inspect", "--gpu", "8.6", testenv.WinePath(lab.path("app.exe")))
		app.Env, check.Env = append(app.Env, "WINEPATH="+path), append(check.Env, "WINEPATH="+path)
		output, err := check.Output()
		assert.Equal(t, path != "", app.Run() == nil)
		assert.Equal(t, path != "", err == nil, "%s", output)
		assert.Contains(t, string(output), map[bool]string{true: `cudart64_12.dll (PATH)`, false: "needs cudart64_12.dll"}[path != ""])
	}

	inspectWith := func(path, file string) string {
		check := testenv.Wine(t, lab.path("tool/cuda-env.exe"), "inspect", "--no-gpu", testenv.WinePath(lab.path(file)))
		check.Env = append(check.Env, "WINEPATH="+testenv.WinePath(lab.path(path)))
		output, _ := check.Output()
		return string(output)
	}
	testenv.DLL(t, lab.path("old/cudart64_12.dll"), "int cudaMalloc(void) { return 0; }")
	assert.Contains(t, inspectWith("old", "app.exe"), "lacks cudaFree")
	lab.run("x86_64-w64-mingw32-gcc", "-shared", "app.obj", "cuda/cudart64_12.dll", "-o", "ops.pyd")
	assert.Contains(t, inspectWith("cuda", "ops.pyd"), "Python does not search PATH")
}
