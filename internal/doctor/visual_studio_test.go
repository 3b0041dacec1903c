package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/testing/sketch"
)

// windowsExam has CUDA 12.4, whose nvcc refuses the toolsets from 14.50.
func windowsExam(t *testing.T, files string) *exam {
	toolkit := strings.Replace(sketch.Windows(`C:\cuda`, "12.4"), "host_config.h\n", "host_config.h\n| #if _MSC_VER < 1910 || _MSC_VER >= 1950\n", 1)
	request, err := resolve.Resolve(resolve.Options{Machine: sketch.Machine(t, "windows", `env CUDA_PATH=C:\cuda`, toolkit, files)})
	require.NoError(t, err)
	e := newExam(Options{Request: request})
	e.found, err = request.FindAll()
	require.NoError(t, err)
	return e
}

func TestToolsets(t *testing.T) {
	const tools = `C:\Program Files\Microsoft Visual Studio\18\Community\VC\Tools\MSVC\`
	const newest = "binary " + tools + `14.50.1\bin\Hostx64\x64\cl.exe` + "\nenv PATH=" + tools + `14.50.1\bin\Hostx64\x64` + "\n"
	assert.Contains(t, windowsExam(t, newest).checkHostCompiler().Fix, installBuildTools)
	assert.Equal(t, `(cuda-env --root 'C:\cuda') | Invoke-Expression`, windowsExam(t, newest+"dir "+tools+`14.44.1\bin`).checkHostCompiler().Fix)
	assert.Equal(t, OK, windowsExam(t, "dir "+tools+`14.44.1\bin`).checkHostCompiler().Status)
}

func TestWithoutCL(t *testing.T) {
	const edition = `C:\Program Files\Microsoft Visual Studio\2022\Community`
	const bare = "env ProgramFiles=C:\\Program Files\n"
	const installed = bare + "file " + edition + `\Common7\Tools\Launch-VsDevShell.ps1` + "\ndir " + edition + `\VC\Tools\MSVC\14.44.35207\bin` + "\n"
	for text, want := range map[string]string{
		bare:      installBuildTools,
		installed: `& '` + edition + `\Common7\Tools\Launch-VsDevShell.ps1' -Arch amd64 -SkipAutomaticLocation`,
	} {
		b := build{exam: windowsExam(t, text)}
		b.result = child.Result{Output: "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH\r\n", Failure: "exit status 1"}
		f := b.explainFailure()
		assert.Equal(t, want, f.Fix)
		assert.Equal(t, "nvcc fatal   : Cannot find compiler 'cl.exe' in PATH", f.Evidence[0])
	}
}
