package opencl

import (
	"errors"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func skipIfUnsupported(t *testing.T, err error) {
	if errors.Is(err, dlinfo.ErrUnsupported) {
		testenv.Skip(t, "needs a build that loads libraries")
	}
}

func TestAMissingLoaderComesWithAdvice(t *testing.T) {
	_, err := load("libNoSuchOpenCL.so.1", "install it")
	skipIfUnsupported(t, err)
	require.ErrorContains(t, err, "libNoSuchOpenCL.so.1")
	require.ErrorContains(t, err, "install it")
}

func TestAnOldLoaderIsRefused(t *testing.T) {
	file := testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "libold.so"), "int clGetPlatformIDs(void) { return 0; }")
	_, err := load(file, "")
	skipIfUnsupported(t, err)
	require.EqualError(t, err, "wanted a loader for OpenCL 1.2 or later: cannot find the function clGetPlatformInfo in "+file)
}

func TestSupported(t *testing.T) {
	for version, want := range map[string]bool{
		"OpenCL 1.2": true, "OpenCL 2.0 AMD-APP (3513.0)": true, "OpenCL 3.0 CUDA 13.0.97": true, "OpenCL 1.10 ": true,
		"OpenCL 1.1 Mesa 22.3.6": false, "OpenCL 1.0": false, "OpenCL": false, "": false,
	} {
		assert.Equal(t, want, Supported(version), version)
	}
}

func TestWildSizesFromADriverAreRefused(t *testing.T) {
	q := &query{call: "clGetDeviceInfo", ask: func(_ uint32, _ uint, _ unsafe.Pointer, size *uint) Status {
		*size = ^uint(0)
		return success
	}}
	assert.Empty(t, q.text(deviceName))
	require.ErrorContains(t, q.err, "the limit is")

	_, err := handles("clGetDeviceIDs", deviceNotFound, func(_ uint32, _ *Device, count *uint32) Status {
		*count = ^uint32(0)
		return success
	})
	require.ErrorContains(t, err, "the limit is")
}
