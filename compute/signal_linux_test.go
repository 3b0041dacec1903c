package compute_test

import (
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// PoCL's LLVM installs signal handlers of its own.
func TestDriversLeaveSignalsToGo(t *testing.T) {
	if !inChild(t) {
		return
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGUSR1)
	onEveryDevice(t, func(t *testing.T, d target) {
		assert.EqualValues(t, 5, d.answer(t, inBoth(answerKernel, "-DANSWER=5")))
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
		select {
		case <-received:
		case <-time.After(20 * time.Second):
			t.Fatal("SIGUSR1 was lost")
		}
	})
}
