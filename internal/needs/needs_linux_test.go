package needs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/testing/fatbintest"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// library builds a library whose symbols have its soname as their version, as NVIDIA's do.
func library(t *testing.T, path, source string, options ...string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	flags := []string{"-shared", "-fPIC", "-nostdlib", "-o", path, "-Wl,--no-as-needed,--default-symver,-soname," + filepath.Base(path), "-xc", "-", "-xnone"}
	cmd := exec.Command(testenv.Program(t, "gcc"), append(flags, options...)...)
	cmd.Stdin = strings.NewReader(source)
	testenv.Run(t, cmd)
	return path
}

func of(t *testing.T, path string, skip func(string) bool) needs.CUDA {
	cuda, err := needs.Of(host.WithEnviron(host.Real(), nil), path, skip)
	require.NoError(t, err)
	return cuda
}

func TestFileAndDirectory(t *testing.T) {
	t.Parallel()
	toolkit, dist := t.TempDir(), t.TempDir()
	cudart := library(t, toolkit+"/libcudart.so.12", "int cudaFree, cudaNewer;")
	cudnn, driver := library(t, toolkit+"/libcudnn.so.9", ""), library(t, toolkit+"/libcuda.so.1", "")
	cublas := library(t, dist+"/lib/libcublas.so.12", "", library(t, toolkit+"/libcublasLt.so.12", ""))
	engine := library(t, dist+"/lib/libengine.so", "extern int cudaNewer; int *p = &cudaNewer;", cudart, cudnn, "-Wl,-rpath,"+toolkit)
	plugin := library(t, dist+"/plugin.so", "", engine, cublas, driver, "-Wl,-rpath,$ORIGIN/lib")

	for _, path := range []string{plugin, dist} {
		cuda := of(t, path, nil)
		assert.Equal(t, "12", cuda.Versions())
		assert.Equal(t, "linux", cuda.OS)
		assert.ElementsMatch(t, []component.Name{"cudart", "cudnn=9", "cublas"}, cuda.Components())
		carried := map[string]string{}
		for _, library := range cuda.Libraries {
			carried[library.Name] = library.Carried
		}
		assert.Equal(t, map[string]string{"libcublas.so.12": cublas, "libcublasLt.so.12": "", "libcudart.so.12": "", "libcudnn.so.9": ""}, carried)
	}

	skipped := of(t, dist, func(file string) bool { return file == cublas }).Missing()
	require.Len(t, skipped, 3)
	assert.Equal(t, []string{"libcudart.so.12", "libcublas.so.12"}, []string{skipped[0].Name, skipped[2].Name})
	require.NoError(t, skipped[0].CheckCopy(cudart))
	assert.ErrorContains(t, skipped[0].CheckCopy(library(t, toolkit+"/old/libcudart.so.12", "int cudaFree;")), "lacks cudaNewer")

	library(t, dist+"/newer.so", "", library(t, toolkit+"/libnvrtc.so.13", ""))
	_, err := needs.Of(host.Real(), dist, nil)
	assert.ErrorContains(t, err, "libnvrtc.so.13, which are of different CUDA majors")
}

func TestMajorOfASharedSoname(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cusolver := library(t, dir+"/libcusolver.so.11", "") // CUDA 11 and 12 both have this name.
	assert.Equal(t, ">=11,<13", of(t, library(t, dir+"/a.so", "", cusolver), nil).Versions())
	assert.Equal(t, "12", of(t, library(t, dir+"/b.so", fatbintest.Source("compute_80:8.4"), cusolver), nil).Versions())
	assert.Equal(t, needs.CUDA{}, of(t, library(t, dir+"/c.so", ""), nil))
}

func TestWindowsFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cudart := testenv.DLL(t, dir+"/cuda/cudart64_12.dll", "int cudaFree(void) { return 0; }")
	testenv.WriteFile(t, dir+"/app.c", "int cudaFree(void); int main(void) { return cudaFree(); }", 0o644)
	testenv.Run(t, exec.Command("x86_64-w64-mingw32-gcc", dir+"/app.c", cudart, "-o", dir+"/app.exe"))
	cuda := of(t, dir+"/app.exe", nil)
	assert.Equal(t, []any{"windows", 12, []component.Name{"cudart"}}, []any{cuda.OS, cuda.Major(), cuda.Components()})
	require.NoError(t, cuda.Libraries[0].CheckCopy(cudart))
	assert.ErrorContains(t, cuda.Libraries[0].CheckCopy(testenv.DLL(t, dir+"/old/cudart64_12.dll", "int other(void) { return 0; }")), "lacks cudaFree")

	require.NoError(t, os.Rename(cudart, dir+"/CUDART64_12.DLL"))
	assert.Empty(t, of(t, dir+"/app.exe", nil).Components())
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/run.sh", "#!/bin/sh\n", 0o755)
	testenv.WriteFile(t, dir+"/cut.so", "\x7fELF", 0o644)
	for path, text := range map[string]string{"/run.sh": "is not a compiled program", "/cut.so": "is damaged", "": "cut.so is damaged", "/absent": "no such file"} {
		_, err := needs.Of(host.Real(), dir+path, nil)
		assert.ErrorContains(t, err, text)
	}
}
