package nvrtc_test

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/nvrtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

// Only a process's first compilation touches the handlers, so each case has a process of its own.
func TestSignalsReachTheProgram(t *testing.T) {
	for _, version := range realVersions {
		t.Run(version, func(t *testing.T) {
			if !testenv.InChild() {
				t.Parallel()
				testenv.RunInChild(t, "CUDA_BIN_PATH="+realToolkit(t, version), "LD_LIBRARY_PATH=")
				return
			}
			receivesSignals(t, func(c *nvrtc.Compiler) { must(c.Compile(proof, nvrtc.Options{Architecture: "sm_80", NoCache: true})) })
		})
	}
}

// receivesSignals sends signals without pause while NVRTC is opened and used, and then some more.
func receivesSignals(t *testing.T, use func(*nvrtc.Compiler)) {
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM, syscall.SIGXFSZ)
	sendEach := func() {
		for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGXFSZ} {
			require.NoError(t, syscall.Kill(os.Getpid(), sent))
			select {
			case got := <-received:
				require.Equal(t, sent, got)
			case <-time.After(20 * time.Second):
				t.Fatalf("%v was lost", sent)
			}
		}
	}
	before := testenv.SignalActions()
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		use(must(nvrtc.Open()))
	}()
	for !done.Load() {
		sendEach()
	}
	assert.Equal(t, before, testenv.SignalActions())
	sendEach()
}

func TestSignalsOnGPU(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	if _, err := (toolkit.Finder{}).Driver(); err != nil {
		t.Skipf("needs a GPU: %v", err)
	}
	var initErr error
	receivesSignals(t, func(c *nvrtc.Compiler) {
		d := must(driver.Open())
		if initErr = d.Init(); initErr == nil {
			proves(t, must(d.Device(0)), must(c.Compile(proof, nvrtc.Options{NoCache: true}))) // PTX, so the driver's compiler runs too.
		}
	})
	if initErr != nil {
		t.Skipf("needs a GPU: %v", initErr)
	}
}
