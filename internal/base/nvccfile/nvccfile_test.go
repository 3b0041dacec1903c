package nvccfile

import (
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestProfileOperators(t *testing.T) {
	profile := ParseProfile([]string{
		"TOP = $(_HERE_)/..", "TOP ?= /ignored", "# TOP = /comment",
		`INCLUDES += "-I$(TOP)/$(_TARGET_DIR_)/second"`, `INCLUDES += "-I$(TOP)/first" $(_SPACE_)`, "INCLUDES =+ -I /last",
		`SYSTEM_INCLUDES += "-isystem" "/cccl"`,
		`LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib$(_TARGET_SIZE_)" -lcudart`,
		"PATH += /late:", "PATH += /early:", "NVVMIR_LIBRARY_DIR ?= /bitcode",
	}, "/my sdk/bin", "", false)
	assert.Equal(t, Profile{
		Include:   []string{"/my sdk/bin/../first", "/my sdk/bin/..//second", "/last", "/cccl"},
		Library:   []string{"/my sdk/bin/../lib64"},
		Tools:     []string{"/early", "/late"},
		Libdevice: []string{"/bitcode"},
	}, profile)
}

func TestRealProfile(t *testing.T) {
	bin := filepath.Join(testenv.Conda(t, "13.0"), "bin")
	text, err := os.ReadFile(filepath.Join(bin, "nvcc.profile"))
	require.NoError(t, err)
	profile := ParseProfile(strings.Split(string(text), "\n"), bin, "targets/x86_64-linux", false)
	require.Len(t, profile.Include, 2)
	assert.FileExists(t, profile.Include[0]+"/cuda.h")
	assert.FileExists(t, profile.Include[1]+"/cub/version.cuh")
	assert.FileExists(t, profile.Tools[0]+"/cicc")
	assert.FileExists(t, profile.Libdevice[0]+"/libdevice.10.bc")
}

func TestProfileCannotFillMemory(t *testing.T) {
	lines := strings.Split("A = -I/x\n"+strings.Repeat("A = $(A) $(A) $(A)\n", 200)+"INCLUDES = $(A)", "\n")
	assert.Less(t, len(ParseProfile(lines, "/", "", false).Include), maxValue)
}

// wrapper also returns all that was asked of the script.
func wrapper(file, script string, environ map[string]string) (Wrapper, *strings.Builder) {
	var read strings.Builder
	return Wrapper{File: file, Getenv: func(name string) string { return environ[name] }, Lines: func(keep func(string) bool) map[int]string {
		lines, _ := host.ScanLines(strings.NewReader(script), 256, keep)
		byNumber := map[int]string{}
		for _, line := range lines {
			byNumber[line.Number] = line.Text
			_, _ = io.WriteString(&read, line.Text)
		}
		return byNumber
	}}, &read
}

var wrapperScripts = []string{
	`exec 'TOP/a b/bin/nvcc' "$@"`,
	`TOP/a\ b/bin/nvcc -O2 $*  # was /old/nvcc`,
	"SDK=/old\nexport SDK=\"TOP/a b\"\r\nexec \"${SDK}/bin/nvcc\" \"$@\"\nSDK=/later",
	`REAL="$GIVEN/a b/bin/nvcc"; exec "$REAL"`,
	`exec "${NOT_GIVEN:-TOP/a b}/bin/nvcc"`,
	`exec "$(dirname "$0")/../a b/bin/nvcc"`,
	"here=`dirname $0`\nif true; then \"$here/../a b/bin/nvcc\"; fi",
	"top=\"$(cd \"$(dirname \"${BASH_SOURCE[0]}\")/..\" && pwd)\"\n\"$top/a b/bin/nvcc\"",
	`exec "${0%/*}/../a b/bin/nvcc"`,
	"export PATH=\"TOP/a b/bin:$PATH\"\nexec nvcc \"$@\"",
	`exec env A=1 ~/"a b"/bin/nvcc`,
}

// Bash itself says which program each script runs.
func TestWrappersAgreeWithBash(t *testing.T) {
	bash, top := testenv.Program(t, "bash"), t.TempDir()
	nvcc, file := top+"/a b/bin/nvcc", top+"/tools/nvcc"
	for _, program := range []string{nvcc, file} {
		require.NoError(t, os.MkdirAll(path.Dir(program), 0o755))
		testenv.WriteFile(t, program, "#!/bin/sh\necho compiler\n", 0o755)
	}
	for _, script := range wrapperScripts {
		script = "TOKEN=secret\n" + strings.ReplaceAll(script, "TOP", top)
		testenv.WriteFile(t, file, strings.ReplaceAll(script, "\r", ""), 0o755)
		cmd := exec.Command(bash, file)
		cmd.Env = append(os.Environ(), "GIVEN="+top, "HOME="+top)
		require.Equal(t, "compiler\n", testenv.Run(t, cmd))

		w, read := wrapper(file, script, map[string]string{"GIVEN": top, "HOME": top})
		targets := w.Targets()
		require.Len(t, targets, 1, script)
		assert.Equal(t, nvcc, path.Clean(targets[0]), script)
		assert.NotContains(t, read.String(), "secret")
	}
}

func FuzzWrapper(f *testing.F) {
	for _, script := range wrapperScripts {
		f.Add(strings.ReplaceAll(script, "TOP", "/top"))
	}
	f.Add("A=$A$A\nA=$A$A\n$A/nvcc ${A:-${A:-")
	f.Fuzz(func(t *testing.T, script string) {
		w, _ := wrapper("/tools/nvcc", script, nil)
		for _, target := range w.Targets() {
			require.True(t, path.IsAbs(target) && strings.Contains(target, "nvcc"), target)
		}
	})
}

func FuzzProfile(f *testing.F) {
	f.Add("TOP = $(_HERE_)/..\nINCLUDES += \"-I$(TOP)/include\"\nPATH =+ $(", false)
	f.Fuzz(func(t *testing.T, text string, windows bool) {
		profile := ParseProfile(strings.Split(text, "\n"), "/bin", "", windows)
		for _, dirs := range [][]string{profile.Include, profile.Library, profile.Tools, profile.Libdevice} {
			require.NotContains(t, dirs, "")
			require.LessOrEqual(t, len(strings.Join(dirs, "")), 2*maxValue)
		}
	})
}
