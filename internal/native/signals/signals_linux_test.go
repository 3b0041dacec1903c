package signals_test

import (
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/dl"
	"github.com/cudaenv/cudaenv/internal/native/signals"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const intruder = `#include <signal.h>
static void handle(int number) {}
void take(int number) { signal(number, handle); }
__attribute__((constructor)) static void start(void) { take(SIGTERM); }`

func openIntruder(t *testing.T, options ...string) (file string, take func(syscall.Signal)) {
	file = testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "libintruder.so"), intruder, options...)
	library, err := dlinfo.Open(file)
	require.NoError(t, err)
	return file, func(number syscall.Signal) {
		_, err := ccall.Bind(library, "take").Call1(uintptr(number))
		require.NoError(t, err)
	}
}

func TestHandlersAreRestored(t *testing.T) {
	before := testenv.SignalActions()
	_, take := openIntruder(t)
	require.Equal(t, before, testenv.SignalActions(), "after the constructor")

	first := signals.Preserve()
	take(syscall.SIGINT)
	require.NotEqual(t, before, testenv.SignalActions())
	second := signals.Preserve()
	first()
	take(syscall.SIGFPE)
	second()
	assert.Equal(t, before, testenv.SignalActions(), "after overlapping calls")
}

func TestWantedChangesStay(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	_, take := openIntruder(t)
	restore := signals.PreserveAllButFPE()
	signal.Ignore(syscall.SIGUSR2)
	take(syscall.SIGFPE)
	wanted := testenv.SignalActions()
	take(syscall.SIGINT)
	restore()
	assert.Equal(t, wanted, testenv.SignalActions())
}

func TestDisableImport(t *testing.T) {
	for option, writable := range map[string]bool{"-Wl,-z,lazy": true, "-Wl,-z,relro,-z,now": false} {
		file, take := openIntruder(t, option)
		assert.False(t, dl.DisableImport(file, "not_imported"))
		require.Equal(t, writable, dl.DisableImport(file, "signal"))
		before, restore := testenv.SignalActions(), signals.Preserve()
		take(syscall.SIGINT)
		assert.Equal(t, writable, before == testenv.SignalActions())
		restore()
	}
}
