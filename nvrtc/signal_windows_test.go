package nvrtc_test

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
	"github.com/cudaenv/cudaenv/nvrtc"
)

// TestWindowsBuildUnderWine runs this with its stand-in for NVRTC, which presses Ctrl-C as it compiles.
func TestCtrlCReachesTheProgram(t *testing.T) {
	switch os.Getenv("CUDAENV_TEST_STAND_IN") {
	case "":
		t.Skip("needs the stand-in for NVRTC")
	case "1": // Ctrl-C goes to every process on a console, so the test gets one of its own.
		cmd := exec.Command(os.Args[0], "-test.run=CtrlC")
		cmd.Env = append(os.Environ(), "CUDAENV_TEST_STAND_IN=2")
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
		testenv.Run(t, cmd)
		return
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, os.Interrupt)
	await := func(when string) {
		select {
		case <-received:
		case <-time.After(20 * time.Second):
			t.Fatal("Ctrl-C was lost", when)
		}
	}
	c, err := nvrtc.Open()
	require.NoError(t, err)
	for _, cached := range []bool{false, true} {
		program, err := c.Compile("press", nvrtc.Options{})
		require.NoError(t, err)
		require.Equal(t, cached, program.Cached)
	}
	await("during the first compilation")
	require.NoError(t, windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0))
	await("after it")
}
