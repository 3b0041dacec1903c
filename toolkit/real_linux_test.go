//go:build !nodlopen

package toolkit_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/toolkit"
)

// writeHeaders gives a root the headers of a complete CUDA 12.9.
func writeHeaders(t *testing.T, root string) {
	for _, name := range []string{"cuda.h", "cuda_runtime_api.h", "crt/host_config.h", "cub/version.cuh"} {
		testenv.WriteFile(t, filepath.Join(root, "include", name), "#define CUDA_VERSION 12090\n", 0o755)
	}
}

// library builds a tiny library with a real soname, which needs the given ones.
func library(t *testing.T, dir, soname string, needs ...string) string {
	return testenv.SharedLibrary(t, filepath.Join(dir, soname), "int answer(void) { return 42; }",
		append([]string{"-Wl,-soname," + soname, "-Wl,--no-as-needed"}, needs...)...)
}

func TestProgramInAnotherModule(t *testing.T) {
	t.Parallel()
	prefix, dir := testenv.Conda(t, "13.0"), t.TempDir()
	testenv.WriteFile(t, dir+"/main.go", `package main
import ("fmt"; "github.com/cudaenv/cudaenv/toolkit")
func main() { fmt.Println(toolkit.IncludePaths()) }`, 0o755)
	testenv.WriteFile(t, dir+"/go.mod", "module example.com/jit\n", 0o755)
	testenv.WriteFile(t, dir+"/go.work", "go 1.26.0\nuse .\nuse "+testenv.ModuleRoot()+"\n", 0o755)
	testenv.Go(t, nil, "build", "-C", dir, "-o", "jit", ".")
	cmd := exec.Command(dir + "/jit")
	cmd.Env = []string{"CONDA_PREFIX=" + prefix}
	assert.Equal(t, fmt.Sprintf("[%s %[1]s/cccl] <nil>\n", prefix+"/targets/x86_64-linux/include"), testenv.Run(t, cmd))
	assert.NotContains(t, testenv.Go(t, nil, "list", "-deps", "./toolkit"), "net/http\n")
	assert.NotContains(t, testenv.Go(t, nil, "list", "-deps", "./toolkit"), "afero")
}

// No list shows a directory of glibc-hwcaps: only dlopen finds a library there.
func TestOnlyTheRealLoaderReachesIt(t *testing.T) {
	t.Parallel()
	if !testenv.InChild() {
		testenv.Conda(t, "12.9") // The name of the directory is x86-64's, as those toolkits are.
		root, dir := t.TempDir(), t.TempDir()
		writeHeaders(t, root)
		hidden := dir + "/glibc-hwcaps/x86-64-v2"
		require.NoError(t, os.MkdirAll(hidden, 0o755))
		require.NoError(t, os.Symlink(library(t, root+"/lib64", "libcudart.so.12"), hidden+"/libcudart.so.12"))
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+dir, "WANT_ROOT="+root)
		return
	}
	isOurs := func(found *toolkit.Toolkit) error {
		if found.Root != os.Getenv("WANT_ROOT") {
			return os.ErrNotExist
		}
		return nil
	}
	found, err := toolkit.Finder{Accept: isOurs}.Find()
	require.NoError(t, err)
	assert.Equal(t, "loader", found.Source)
	_, loaded := dlinfo.Loaded("libcudart.so.12")
	assert.False(t, loaded, "the probe is closed")

	_, err = dlinfo.Open("libcudart.so.12")
	require.NoError(t, err)
	found, err = toolkit.Finder{Accept: isOurs}.Find()
	require.NoError(t, err)
	assert.Equal(t, "loaded", found.Source)
}

func splitWheels(t *testing.T) (root, cusolver string) {
	nvidia := t.TempDir() + "/site-packages/nvidia"
	library(t, nvidia+"/cuda_runtime/lib", "libcudart.so.12")
	jitLink := library(t, nvidia+"/nvjitlink/lib", "libnvJitLink.so.12")
	sparse := library(t, nvidia+"/cusparse/lib", "libcusparse.so.12", jitLink)
	lt := library(t, nvidia+"/cublas/lib", "libcublasLt.so.12")
	blas := library(t, nvidia+"/cublas/lib", "libcublas.so.12", lt)
	return nvidia + "/cuda_runtime", library(t, nvidia+"/cusolver/lib", "libcusolver.so.11", blas, lt, sparse, jitLink)
}

func TestLoadAfterItsDependencies(t *testing.T) {
	t.Parallel()
	if !testenv.InChild() {
		testenv.Program(t, "gcc")
		testenv.RunInChild(t, "LD_LIBRARY_PATH=")
		return
	}
	root, file := splitWheels(t)
	if plain, err := dlinfo.Open(file); err == nil {
		testenv.Skip(t, "needs a machine whose loader knows no CUDA 12, and %s loaded", plain.File())
	} else {
		require.ErrorContains(t, err, "libcublas.so.12: cannot open")
	}
	found, err := toolkit.Finder{Root: root}.Find()
	require.NoError(t, err)
	cusolver, err := found.Load("cusolver")
	require.NoError(t, err)
	assert.Equal(t, file, cusolver.File())
	require.NoError(t, cusolver.Close())
	_, err = found.Load("cufft")
	assert.ErrorIs(t, err, toolkit.ErrNotFound)

	otherRoot, _ := splitWheels(t)
	other, err := toolkit.Finder{Root: otherRoot}.Find()
	require.NoError(t, err)
	_, err = other.Load("cusolver")
	require.ErrorIs(t, err, toolkit.ErrConflict)
	assert.ErrorContains(t, err, filepath.Dir(root))
}

func TestLoadAnAddOnFromOutsideTheToolkit(t *testing.T) {
	if !testenv.InChild() {
		testenv.Program(t, "gcc")
		testenv.RunInChild(t, "LD_LIBRARY_PATH=", "VIRTUAL_ENV=", "CONDA_PREFIX=")
		return
	}
	root, _ := splitWheels(t)
	lib := t.TempDir() + "/lib"
	graph := library(t, lib, "libcudnn_graph.so.9", filepath.Dir(root)+"/cublas/lib/libcublasLt.so.12")
	// No table lists these two parts, and the one that comes first by name links the other.
	newPart := library(t, lib, "libcudnn_also_new.so.9", library(t, lib, "libcudnn_unheard_of.so.9", graph))
	file := library(t, lib, "libcudnn.so.9", library(t, lib, "libcudnn_ops.so.9", graph), newPart)
	t.Setenv("CUDNN_PATH", filepath.Dir(lib))
	found, err := toolkit.Finder{Root: root}.Find()
	require.NoError(t, err)
	assert.False(t, found.Has(toolkit.CuDNN))
	cudnn, err := found.Load("cudnn")
	require.NoError(t, err)
	assert.Equal(t, file, cudnn.File())
}

func TestFindIsKeptAndCopied(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	root := t.TempDir()
	writeHeaders(t, root)
	t.Setenv("CUDA_BIN_PATH", root)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if found, err := toolkit.Find(); assert.NoError(t, err) {
				found.IncludePaths[0] = "changed by a caller"
			}
		})
	}
	group.Wait()
	t.Setenv("CUDA_BIN_PATH", "")
	paths, err := toolkit.IncludePaths()
	require.NoError(t, err)
	assert.Equal(t, []string{root + "/include"}, paths)
	assert.EqualValues(t, 1, testing.AllocsPerRun(100, func() { paths, _ = toolkit.IncludePaths() }))
	_, err = toolkit.LibraryPaths()
	assert.ErrorIs(t, err, toolkit.ErrNotFound)
}

func TestWindowsBuildUnderWine(t *testing.T) {
	t.Parallel()
	testenv.WineAlone(t)
	dir := t.TempDir()
	program, root := dir+"/cuda-env.exe", dir+"/NVIDIA GPU Computing Toolkit/CUDA/v12.9"
	writeHeaders(t, root)
	for _, name := range []string{"bin/cudart64_12.dll", "bin/nvrtc64_120_0.dll", "bin/nvrtc-builtins64_129.dll", "bin/nvcc.exe", "bin/ptxas.exe", "nvvm/bin/cicc.exe"} {
		testenv.DLL(t, filepath.Join(root, name), "int x;")
	}
	testenv.Command(t, program)
	onLinux := testenv.Command(t, dir+"/cuda-env")
	run := func(env string, args ...string) string {
		cmd := testenv.Wine(t, program, args...)
		cmd.Env = append(cmd.Env, env)
		return testenv.Run(t, cmd)
	}
	windowsRoot := testenv.WinePath(root)
	expect := func(source, env string) {
		info := run(env, "info")
		for _, line := range []string{"version     12.9", "root        " + windowsRoot, "source      " + source, "components  cudart, headers, crt, cccl, nvrtc, nvcc, cudart-dev"} {
			assert.Contains(t, info, line+"\n")
		}
		testenv.WriteFile(t, dir+"/snapshot", run(env, "snapshot"), 0o755)
		assert.Equal(t, info, testenv.Run(t, exec.Command(onLinux, "info", "--replay", dir+"/snapshot")), "Linux replays it")
	}
	expect("CUDA_PATH", "Cuda_Path="+strings.ToUpper(windowsRoot))
	expect("CUDA_PATH_V12_9", "CUDA_PATH_V12_9="+windowsRoot)
	expect("PATH", "WINEPATH="+windowsRoot+`\bin`)

	const key = `HKLM\SOFTWARE\NVIDIA Corporation\GPU Computing Toolkit\CUDA\v12.9`
	testenv.Run(t, testenv.Wine(t, "reg", "add", key, "/v", "InstallDir", "/d", windowsRoot, "/f"))
	defer func() { testenv.Run(t, testenv.Wine(t, "reg", "delete", key, "/f")) }()
	expect("registry", "UNUSED=1")
}
