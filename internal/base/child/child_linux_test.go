package child_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// heartbeat is a file that a process appends to for as long as it lives.
type heartbeat string

func (h heartbeat) count() int {
	beats, _ := os.ReadFile(string(h))
	return bytes.Count(beats, []byte("."))
}

func (h heartbeat) started() bool { return h.count() > 0 }

func (h heartbeat) stopped() bool {
	before := h.count()
	time.Sleep(500 * time.Millisecond)
	return h.count() == before
}

func TestKillingTheParentEndsAllThatItStarted(t *testing.T) {
	for _, system := range []string{"linux", "windows"} {
		t.Run(system, func(t *testing.T) {
			program := filepath.Join(t.TempDir(), "parent.exe")
			testenv.Build(t, program, []string{"GOOS=" + system}, "./internal/base/child/testdata/parent")
			for _, mode := range []string{"task", "run"} {
				t.Run(mode, func(t *testing.T) {
					beats, temporary := heartbeat(filepath.Join(t.TempDir(), "beats")), t.TempDir()
					parent := exec.Command(program, mode, string(beats))
					parent.Env = []string{"TMPDIR=" + temporary}
					if system == "windows" {
						parent = testenv.Wine(t, program, mode, testenv.WinePath(string(beats)))
					}
					stdin, err := parent.StdinPipe()
					require.NoError(t, err)
					require.NoError(t, parent.Start())
					require.Eventually(t, beats.started, time.Minute, 20*time.Millisecond)

					_, err = io.WriteString(stdin, "die\n")
					require.NoError(t, err)
					require.Error(t, parent.Wait())
					assert.Eventually(t, beats.stopped, 5*time.Second, time.Millisecond)
					left, err := os.ReadDir(temporary)
					require.NoError(t, err)
					assert.Empty(t, left)
				})
			}
		})
	}
}
