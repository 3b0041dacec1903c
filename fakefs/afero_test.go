package fakefs_test

import (
	"fmt"
	"log"
	"path"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/toolkit"
)

func ExampleFromAfero() {
	system := fakefs.System{OS: "linux", Arch: "arm64", Environ: []string{"CUDA_HOME=/sdk"}}

	// For an unpacked container image, use afero.NewBasePathFs(afero.NewOsFs(), dir) instead.
	files := afero.NewMemMapFs()
	for name, content := range map[string]string{
		"/sdk/include/cuda.h":             "#define CUDA_VERSION 12090\n",
		"/sdk/include/cuda_runtime_api.h": "#define CUDART_VERSION 12090\n",
		"/sdk/lib64/libcudart.so.12":      "not empty",
	} {
		if err := afero.WriteFile(files, name, []byte(content), 0o644); err != nil {
			log.Fatal(err)
		}
	}

	machine, err := fakefs.FromAfero(files, system)
	if err != nil {
		log.Fatal(err)
	}
	found, err := toolkit.Finder{Host: machine}.Find()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Version, found.IncludePaths, found.LibraryPaths)
	// Output: 12.9 [/sdk/include] [/sdk/lib64]
}

// writeToolkit writes CUDA 12.4's headers, and one library.
func writeToolkit(t *testing.T, files afero.Fs, root, library string, content []byte) {
	for name, content := range map[string][]byte{
		"include/cuda.h": []byte("#define CUDA_VERSION 12040\n"), "include/cuda_runtime_api.h": []byte("x"), library: content,
	} {
		require.NoError(t, files.MkdirAll(path.Dir(path.Join(root, name)), 0o755))
		require.NoError(t, afero.WriteFile(files, path.Join(root, name), content, 0o644))
	}
}

func finderOn(t *testing.T, files afero.Fs, system fakefs.System) toolkit.Finder {
	machine, err := fakefs.FromAfero(files, system)
	require.NoError(t, err)
	return toolkit.Finder{Host: machine}
}

func TestAferoIsReadAnewAndAlone(t *testing.T) {
	system, files := fakefs.System{OS: "linux", Arch: "amd64"}, afero.NewMemMapFs()
	writeToolkit(t, files, "/sdk", "lib64/libcudart.so.12", []byte("x"))
	t.Setenv("CUDA_HOME", "/sdk")
	finder := finderOn(t, afero.NewReadOnlyFs(files), system)
	_, err := finder.Find()
	require.ErrorIs(t, err, toolkit.ErrNotFound, "this process's variables do not count")

	writeToolkit(t, files, "/usr/local/cuda-12.4", "lib64/libcudart.so.12", []byte("x"))
	found, err := finder.Find()
	require.NoError(t, err)
	assert.Equal(t, []string{"/usr/local/cuda-12.4/lib64"}, found.LibraryPaths)

	_, roots := record(t, finder.Host)
	assert.Equal(t, []string{"/usr/local/cuda-12.4"}, roots)
}

func TestAferoLibrariesAreChecked(t *testing.T) {
	system := fakefs.System{OS: "linux", Arch: "amd64"}
	for name, content := range map[string][]byte{
		"empty":     nil,
		"truncated": []byte("\x7fELF"),
		"for arm64": append([]byte("\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00\xb7"), make([]byte, 64)...),
	} {
		files := afero.NewMemMapFs()
		writeToolkit(t, files, "/opt/cuda", "lib64/libcudart.so.12", content)
		finder := finderOn(t, files, system)
		_, err := finder.Find()
		require.NoError(t, err, name)
		finder.Require = []toolkit.Component{toolkit.CUDART}
		_, err = finder.Find()
		assert.ErrorIs(t, err, toolkit.ErrNotFound, name)
	}
}

func TestAferoAsWindows(t *testing.T) {
	for _, c := range []struct{ written, variable, want string }{
		{"/Tools/CUDA", `c:\tools\cuda`, `C:\Tools\CUDA\bin`},
		{"C:/Tools/CUDA", `C:\TOOLS\CUDA`, `C:\Tools\CUDA\bin`},
		{"D:/Tools/CUDA", `d:/tools/cuda`, `D:\Tools\CUDA\bin`},
	} {
		system := fakefs.System{OS: "windows", Arch: "amd64", Environ: []string{"Cuda_Path=" + c.variable}}
		files := afero.NewMemMapFs()
		writeToolkit(t, files, c.written, "bin/cudart64_12.dll", []byte("x"))
		found, err := finderOn(t, files, system).Find()
		require.NoError(t, err, c.written)
		assert.Equal(t, []string{c.want}, found.LibraryPaths)
	}
}

func TestAferoRefusesInvalidArguments(t *testing.T) {
	for want, system := range map[string]fakefs.System{
		`OS is ""`:         {},
		`Arch is "x86_64"`: {OS: "linux", Arch: "x86_64"},
		"Environ[1]":       {OS: "linux", Arch: "amd64", Environ: []string{"A=", "PATH"}},
	} {
		_, err := fakefs.FromAfero(afero.NewMemMapFs(), system)
		require.ErrorIs(t, err, toolkit.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	_, err := fakefs.FromAfero(nil, fakefs.System{OS: "linux", Arch: "amd64"})
	assert.ErrorIs(t, err, toolkit.ErrInvalid)
}
