package child_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
)

func TestMain(m *testing.M) {
	child.Task[int, int]{Name: "unused"}.Serve()
	m.Run()
}

func script(text string, args ...string) child.Command {
	return child.Command{Program: "/bin/sh", Args: append([]string{"-c", text, "sh"}, args...)}
}

func TestRunReturnsWhatTheProgramMade(t *testing.T) {
	temporary := t.TempDir()
	command := script(`cp in out; touch "$TMPDIR/litter"; echo "$1"; echo error >&2; exit 3`, "caf\xe9")
	command.Inputs, command.OutputFile = map[string]string{"in": "content"}, "out"
	result, err := child.Run(command, []string{"TMPDIR=" + temporary}, time.Minute)
	require.NoError(t, err)
	assert.Equal(t, child.Result{Output: "caf\xe9\nerror\n", OutputFile: "content", Failure: "exit status 3"}, result)
	assert.NoError(t, os.Remove(temporary), "nothing is left")
}

func TestRunShowsTheProgramAnUnusableTMPDIR(t *testing.T) {
	result, err := child.Run(script(`echo "$TMPDIR"`), []string{"TMPDIR=/gone"}, time.Minute)
	require.NoError(t, err)
	assert.Equal(t, child.Result{Output: "/gone\n", TempError: "no such file or directory"}, result)

	result, err = child.Run(script(`echo "[${TMPDIR-unset}]"`), []string{"TMPDIR="}, time.Minute)
	require.NoError(t, err)
	assert.Equal(t, child.Result{Output: "[]\n", TempError: "it is set but empty"}, result)
}

func TestRunEndsEveryProcessAtTheLimit(t *testing.T) {
	beats, temporary := heartbeat(filepath.Join(t.TempDir(), "beats")), t.TempDir()
	command := script(`for i in $(seq 500); do printf . >>"$1"; sleep 0.02; done & wait`, string(beats))
	_, err := child.Run(command, []string{"TMPDIR=" + temporary}, 2*time.Second)
	require.ErrorIs(t, err, child.ErrHung)
	assert.True(t, beats.started())
	assert.True(t, beats.stopped())
	assert.NoError(t, os.Remove(temporary), "nothing is left")
}
