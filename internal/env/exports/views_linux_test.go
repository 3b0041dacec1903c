package exports_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/stage"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// planReal plans the exports of a root on this machine, and checks that a second plan changes nothing.
func planReal(t *testing.T, root string, options exports.Options, environ ...string) exports.Plan {
	t.Helper()
	environ = append(environ, "PATH=/usr/bin:/bin")
	first, err := exports.New(sketch.Find(t, host.Real(), environ, root), environ, options)
	require.NoError(t, err)
	again, err := exports.New(sketch.Find(t, host.Real(), first.Environ, ""), first.Environ, options)
	require.NoError(t, err)
	assert.ElementsMatch(t, first.Environ, again.Environ)
	assert.Equal(t, first.Warnings, again.Warnings)
	assert.ElementsMatch(t, environ, apply(host.Real(), first.Environ, unsetting(host.Real(), first.Environ)))
	return first
}

func newStore(t *testing.T) string { return store.HomeVariable + "=" + t.TempDir() }

func write(t *testing.T, file string) {
	testenv.WriteFile(t, file, "#error not CUDA's\n", 0o644)
}

// buildAndRun returns what a C program prints when it is built and run with nothing but the exports.
func buildAndRun(t *testing.T, made exports.Plan, source string, libraries ...string) string {
	t.Helper()
	testenv.Program(t, "gcc")
	build := exec.Command("/bin/sh", "-ec", "gcc -xc - "+strings.Join(libraries, " ")+" && ./a.out")
	build.Dir, build.Env, build.Stdin = t.TempDir(), made.Environ, strings.NewReader(source)
	return testenv.Run(t, build)
}

const versions = `#include <cuda_runtime_api.h>
#include <iconv.h>
#include <nvrtc.h>
#include <stdio.h>
int main(void) { int major, minor; nvrtcVersion(&major, &minor); cudaGetErrorName(0); printf("%d %d.%d", CUDART_VERSION, major, minor); }`

func TestAViewOfWheels(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{"12.4": "12040 12.4", "13.0": "13000 13.0"} {
		root, home := stage.Wheels(t, t.TempDir(), version), newStore(t)
		made := planReal(t, root, exports.Options{}, home)
		assert.Empty(t, made.Warnings)
		assert.Equal(t, want, buildAndRun(t, made, versions, `-L"$CUDA_HOME/lib64"`, "-lcudart", "-lnvrtc"))
		assert.FileExists(t, made.Root+"/nvvm/libdevice/libdevice.10.bc")
		assert.Equal(t, version == "13.0", made.NVCC == made.Root+"/bin/nvcc")
		assert.Equal(t, made.Root, planReal(t, root, exports.Options{}, home).Root)

		write(t, root+"/include/installed_by_pip.h")
		assert.FileExists(t, planReal(t, root, exports.Options{}, home).Root+"/include/installed_by_pip.h")
		assert.DirExists(t, made.Root, "other shells may still use the old view")
	}
}

func TestWheelsOfTwoMajorsShareADirectory(t *testing.T) {
	t.Parallel()
	root := stage.Wheels(t, t.TempDir(), "12.4")
	require.NoError(t, os.Link(root+"/lib/libcudart.so.12", root+"/lib/libcudart.so.11.0"))
	view := planReal(t, root, exports.Options{}, newStore(t)).Root
	assert.Equal(t, root+"/lib/libcudart.so.12", host.RealPath(host.Real(), view+"/lib/libcudart.so"))
	assert.NoFileExists(t, view+"/lib/libcudart.so.11.0")
}

func TestWithoutAView(t *testing.T) {
	t.Parallel()
	root, file := stage.Wheels(t, t.TempDir(), "13.0"), filepath.Join(t.TempDir(), "file")
	write(t, file)
	home := t.TempDir()
	never := planReal(t, root, exports.Options{View: exports.ViewNever}, "HOME="+home)
	assert.Equal(t, root, valueOf(never.Environ, "CUDA_HOME"))
	assert.Equal(t, unset, valueOf(never.Environ, "C_INCLUDE_PATH"))
	assert.NoDirExists(t, home+"/.local")

	for _, setting := range []string{"HOME=" + file, "HOME=", "HOME=" + home + "/a:b"} {
		made := planReal(t, root, exports.Options{}, setting)
		assert.Equal(t, never.Changes, made.Changes, setting)
		require.NotEmpty(t, made.Warnings)
		assert.Contains(t, made.Warnings[0].Problem, "cannot make a view")
	}
}

// An old conda environment has everything in its own include and lib. The view must have all of CUDA's files, and no others.
func TestAViewOfGeneralDirectories(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"12.9", "13.0"} {
		prefix, installed := t.TempDir(), stage.Installer(t, t.TempDir(), version)
		require.NoError(t, os.Rename(host.RealPath(host.Real(), installed+"/include"), prefix+"/include"))
		require.NoError(t, os.Rename(host.RealPath(host.Real(), installed+"/lib64"), prefix+"/lib"))
		headers, _ := filepath.Glob(prefix + "/include/*")
		libraries, _ := filepath.Glob(prefix + "/lib/lib*")
		others := []string{"include/iconv.h", "include/curses.h", "include/curl", "lib/libcurl.so.4", "lib/libcuda.so.1", "lib/crt1.o", "lib/pkgconfig/zlib.pc"}
		for _, name := range append(others, "conda-meta/history", "lib/pkgconfig/cudart-"+version+".pc") {
			write(t, filepath.Join(prefix, name))
		}

		made := planReal(t, prefix, exports.Options{}, newStore(t))
		assert.Equal(t, prefix, valueOf(made.Environ, "CUDA_HOME"))
		assert.Contains(t, buildAndRun(t, made, versions, "-lcudart", "-lnvrtc"), " "+version)
		view := filepath.Dir(valueOf(made.Environ, "LD_LIBRARY_PATH"))
		for _, file := range slices.Concat(headers, libraries) {
			assert.True(t, host.Exists(host.Real(), view+strings.TrimPrefix(file, prefix)), file)
		}
		for _, name := range others {
			assert.NoFileExists(t, filepath.Join(view, strings.Replace(name, "lib/pkgconfig", "pkgconfig", 1)))
		}
		assert.FileExists(t, valueOf(made.Environ, "PKG_CONFIG_PATH")+"/cudart-"+version+".pc")
	}
}

func TestAnInstallerNeedsNoView(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	planReal(t, stage.Installer(t, t.TempDir(), "12.4"), exports.Options{}, "HOME="+home)
	assert.NoDirExists(t, home+"/.local")
}

func TestWheelsLinkTheDriverThroughAnotherToolkitsStub(t *testing.T) {
	t.Parallel()
	stubs := stage.Installer(t, t.TempDir(), "12.4") + "/lib64/stubs"
	made := planReal(t, stage.Wheels(t, t.TempDir(), "13.0"), exports.Options{}, newStore(t), "LIBRARY_PATH="+stubs)
	assert.Equal(t, made.Root+"/lib:"+made.Root+"/lib/stubs", valueOf(made.Environ, "LIBRARY_PATH"))
	buildAndRun(t, made, "int main(void) { return 0; }", "-Wl,--as-needed", "-lcuda")
}
