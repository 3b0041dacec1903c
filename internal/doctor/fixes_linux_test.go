package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestTheWindowsSetUpLineRunsInPowerShell(t *testing.T) {
	t.Parallel()
	const root = "C:\\Zoë's ‘CUDA’ (x86)\\$HOME"
	const standIn = "#!/bin/sh\nprintf %s \"$2\" >root\nsleep 0.3\necho 'throw 1'\n"
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "cuda-env"), standIn, 0o755)

	windows := exam{Options: Options{Request: &resolve.Request{Options: resolve.Options{Machine: sketch.Machine(t, "windows")}}}}
	cmd := exec.Command(testenv.Program(t, "pwsh"), "-NoProfile", "-Command", windows.setUp(&discover.Installation{Root: root})+"; echo reached")
	cmd.Dir, cmd.Env = dir, testenv.ShellEnviron(dir, dir)
	output, err := cmd.Output()
	require.ErrorAs(t, err, new(*exec.ExitError))
	assert.Empty(t, string(output))

	got, err := os.ReadFile(filepath.Join(dir, "root"))
	require.NoError(t, err)
	assert.Equal(t, root, string(got))
}
