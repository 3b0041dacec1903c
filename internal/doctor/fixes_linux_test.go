package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestTheWindowsSetUpLineRunsInPowerShell(t *testing.T) {
	const root = "C:\\Zoë's ‘CUDA’ (x86)\\$HOME"
	const standIn = "#!/bin/sh\nprintf %s \"$2\" >root\nsleep 0.3\necho 'throw 1'\n"
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "cuda-env"), []byte(standIn), 0o755))

	windows := exam{paths: ospath.Syntax{Windows: true}}
	cmd := exec.Command(testenv.Program(t, "pwsh"), "-NoProfile", "-Command", windows.setUp(&discover.Installation{Root: root})+"; echo reached")
	cmd.Dir, cmd.Env = dir, testenv.ShellEnviron(dir, dir)
	output, err := cmd.Output()
	require.ErrorAs(t, err, new(*exec.ExitError))
	assert.Empty(t, string(output))

	got, err := os.ReadFile(filepath.Join(dir, "root"))
	require.NoError(t, err)
	assert.Equal(t, root, string(got))
}
