package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/snapshot"
)

func TestWithoutCL(t *testing.T) {
	const edition = `C:\Program Files\Microsoft Visual Studio\2022\Community`
	const bare = "cudaenv snapshot 1\nos windows\narch amd64\nenv ProgramFiles=C:\\Program Files\n"
	const installed = bare + "file " + edition + `\Common7\Tools\Launch-VsDevShell.ps1` + "\ndir " + edition + `\VC\Tools\MSVC` + "\n"
	for text, want := range map[string]string{
		bare:      installBuildTools,
		installed: `& '` + edition + `\Common7\Tools\Launch-VsDevShell.ps1' -Arch amd64 -SkipAutomaticLocation`,
	} {
		recording, err := snapshot.Read(strings.NewReader(text + "end\n"))
		require.NoError(t, err)
		b := build{exam: &exam{machine: recording.Machine(), paths: host.Paths(recording.Machine())}}
		b.result = child.Result{Output: "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH\r\n", Failure: "exit status 1"}
		f := b.explainFailure()
		assert.Equal(t, want, f.Fix)
		assert.Equal(t, "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH", f.Evidence[0])
	}
}
