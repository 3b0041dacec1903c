package toolkit_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/fakefs"
	"github.com/cudaenv/cudaenv/toolkit"
)

func recorded(t *testing.T, name string) toolkit.Finder {
	machine, err := fakefs.ReadFile(filepath.Join(machinesDir, name+".txt"))
	require.NoError(t, err)
	return toolkit.Finder{Host: machine}
}

func TestHasTakesTheNamesThatRequireTakes(t *testing.T) {
	t.Parallel()
	found, err := recorded(t, "conda").Find()
	require.NoError(t, err)
	for name, want := range map[toolkit.Component]bool{
		"cudnn": true, "cuDNN": true, "cudnn=9": true, "cudnn=8": false, "libraries": false, "nonsense": false,
	} {
		assert.Equal(t, want, found.Has(name), name)
	}
}

func TestFilesOfAToolkit(t *testing.T) {
	t.Parallel()
	found, err := recorded(t, "installer_13").Find()
	require.NoError(t, err)
	for want, lookup := range map[string]func() (string, error){
		"/include/cccl/cub/version.cuh": func() (string, error) { return found.Header("cub/version.cuh") },
		"/lib64/libcudart.so.13":        func() (string, error) { return found.Library("libcudart") },
		"/lib64/libcudart.so.13.0.1":    func() (string, error) { return found.Library("libcudart.so.13.0.1") },
		"/lib64/libcublas.so.13":        func() (string, error) { return found.Library("cuBLAS") },
		"/nvvm/bin/cicc":                func() (string, error) { return found.Tool("cicc") },
	} {
		file, err := lookup()
		require.NoError(t, err)
		assert.Equal(t, found.Root+want, file)
	}
	for _, lookup := range []func(string) (string, error){found.Header, found.Library, found.Tool} {
		_, err := lookup("absent")
		assert.ErrorIs(t, err, toolkit.ErrNotFound)
		for _, name := range []string{"", "../bin/nvcc", "/etc/passwd"} {
			_, err := lookup(name)
			assert.ErrorIs(t, err, toolkit.ErrInvalid, name)
		}
	}
	_, err = found.Library("cuda")
	assert.ErrorContains(t, err, "driver")
	_, err = found.Load("cudart")
	assert.ErrorContains(t, err, "recorded machine")
	environ, err := found.Environ([]string{"PATH=/usr/bin"})
	require.NoError(t, err)
	assert.Contains(t, environ, "PATH="+found.Root+"/bin:/usr/bin")
}

func TestAccept(t *testing.T) {
	t.Parallel()
	tooNew := errors.New("too new")
	finder := recorded(t, "variables_disagree")
	finder.Accept = func(*toolkit.Toolkit) error { return tooNew }
	_, err := finder.Find()
	assert.ErrorIs(t, err, toolkit.ErrNotFound)
	assert.ErrorIs(t, err, tooNew)
	assert.ErrorContains(t, err, "/opt/sdk: refused: too new")
}

func TestWrongRequests(t *testing.T) {
	t.Parallel()
	_, err := toolkit.Finder{Version: "twelve"}.Find()
	assert.ErrorIs(t, err, toolkit.ErrInvalid)
	assert.ErrorContains(t, err, ">=12.2,<13")
	_, err = toolkit.Finder{Require: []toolkit.Component{"cublass"}}.All()
	assert.ErrorIs(t, err, toolkit.ErrInvalid)
	assert.ErrorContains(t, err, "cublas, cufft")
	finder := recorded(t, "typed_appended")
	finder.Strict = true
	_, err = finder.Find()
	assert.ErrorIs(t, err, toolkit.ErrStrict)
	for _, unfound := range []*toolkit.Toolkit{nil, {Root: "/"}} {
		_, err = unfound.Load("cudart")
		assert.ErrorIs(t, err, toolkit.ErrInvalid)
		assert.False(t, unfound.Complete() || unfound.Has(toolkit.NVCC))
	}
}

func TestHostThatEmbedsNothing(t *testing.T) {
	t.Parallel()
	type wrapped struct{ toolkit.Host }
	_, err := toolkit.Finder{Host: wrapped{}}.Find()
	assert.ErrorIs(t, err, toolkit.ErrInvalid)
}
