package cudadouble_test

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/testing/cudadouble"
)

type code cu.Result

func (code) Error() string { return "a result code" }

func bind(t *testing.T, file string) *cu.API {
	t.Helper()
	library, err := dlinfo.Open(file)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, library.Close()) })
	return cu.New(library, func(_ string, result cu.Result) error { return code(result) })
}

// Other tests rely on these refusals, and cannot show them: the driver package never causes one.
func TestItRefusesMisuse(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	api := bind(t, cudadouble.Library(t))
	require.Equal(t, code(3), api.CtxSynchronize())
	require.NoError(t, api.Init())
	require.Equal(t, code(201), api.CtxSynchronize())

	_, err := api.CtxCreate(0, 0)
	require.NoError(t, err)
	elsewhere := make(chan error)
	go func() { elsewhere <- api.CtxSynchronize() }()
	assert.Equal(t, code(201), <-elsewhere, "another thread")

	address, err := api.MemAlloc(8)
	require.NoError(t, err)
	require.NoError(t, api.MemsetD8Async(address, 0, 8, 0))
	assert.Equal(t, code(1), api.MemsetD8Async(address+1, 0, 8, 0), "past the end")
	assert.Equal(t, code(400), api.StreamSynchronize(address), "no stream")
	_, err = api.CtxCreate(0, 0)
	require.NoError(t, err)
	assert.Equal(t, code(1), api.MemsetD8Async(address, 0, 8, 0), "another context's")
	require.NoError(t, api.CtxPopCurrent())
	assert.Equal(t, code(600), api.MemFree(address), "work is still queued")
	require.NoError(t, api.CtxSynchronize())
	require.NoError(t, api.MemFree(address))
	assert.Equal(t, code(1), api.MemFree(address), "freed")
}

func TestItCountsCallsThatOverlapACapture(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	file := cudadouble.Library(t)
	probe, api := cudadouble.NewProbe(t, file), bind(t, file)
	require.NoError(t, api.Init())
	_, err := api.CtxCreate(0, 0)
	require.NoError(t, err)
	address, err := api.MemAlloc(8)
	require.NoError(t, err)
	stream, err := api.StreamCreateWithPriority(0, 0)
	require.NoError(t, err)

	require.NoError(t, api.StreamBeginCapture(stream))
	assert.Equal(t, code(900), api.CtxSynchronize())
	assert.Equal(t, code(900), api.MemFree(address))
	assert.Equal(t, code(906), api.MemsetD8Async(address, 0, 8, 0))
	assert.Equal(t, 3, probe.Overlaps())
}

func TestInitCanHangOrCrash(t *testing.T) {
	if file := os.Getenv("DOUBLE"); file != "" {
		api := bind(t, file)
		require.NoError(t, api.Init())
		return
	}
	for mode, limit := range map[string]time.Duration{"hang": 300 * time.Millisecond, "crash": time.Minute} {
		file := cudadouble.Library(t)
		deadline, cancel := context.WithTimeout(t.Context(), limit)
		cmd := exec.CommandContext(deadline, os.Args[0], "-test.run=TestInitCanHangOrCrash")
		cmd.Env = append(os.Environ(), "DOUBLE="+file, "CUDADOUBLE_INIT="+mode)
		output, err := cmd.CombinedOutput()
		require.Error(t, err, mode)
		assert.Equal(t, mode == "hang", deadline.Err() != nil, mode)
		if cancel(); mode == "crash" {
			assert.Contains(t, string(output), "SIGSEGV")
		}
	}
}
