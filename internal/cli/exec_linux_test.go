package cli_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestExec(t *testing.T) {
	t.Parallel()
	term := newTerminal(t).with("CUDA_HOME=" + testenv.Conda(t, "12.4"))

	t.Run("the command is looked up on the new PATH", func(t *testing.T) {
		assert.Contains(t, term.sh("cuda-env exec -- nvcc --version"), "release 12.4")
		assert.Contains(t, term.sh("cuda-env exec --root "+testenv.Conda(t, "13.0")+" nvcc --version"), "release 13.0")
	})
	t.Run("arguments, streams and the status pass through", func(t *testing.T) {
		cmd := term.command("cuda-env", "exec", "--", "sh", "-c", `cat; printf '<%s>' "$@" >&2; exit 42`, "sh", "", "a b", "--", "--quiet", "$x\n")
		cmd.Stdin = strings.NewReader("input")
		assert.Equal(t, transcript{"input", "<><a b><--><--quiet><$x\n>", 42}, term.record(cmd))
	})
	t.Run("signals reach the command, and its death by one shows", func(t *testing.T) {
		cmd := term.command("cuda-env", "exec", "--", "sh", "-c", "echo started; exec sleep 60")
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(syscall.SIGUSR1)) // A Go program would ignore it.
		assert.EqualError(t, cmd.Wait(), "signal: user defined signal 1")
	})
	t.Run("statuses are a shell's", func(t *testing.T) {
		term.write("bin/unexecutable", "#!/bin/sh\n", 0o644)
		term.write("bin/true", "#!/bin/sh\nexit 9\n", 0o644)
		term.write("bin/plain", "exit $1\n", 0o755)
		term.write("bin/orphan", "#!/no/such/interpreter\n", 0o755)
		term.write("bin/foreign", "\x7fELF"+strings.Repeat("\x00", 100), 0o755)
		term.write("bin/directory/file", "", 0o644)
		for command, want := range map[string]int{
			"missing": 127, "./missing": 127, "directory": 127, "bin/orphan": 127, "orphan": 127,
			"unexecutable": 126, "bin/unexecutable": 126, "bin/directory": 126, "foreign": 126,
			"true": 0, "plain": 7,
		} {
			got := term.run("cuda-env", "exec", "--", command, "7")
			assert.Equal(t, want, got.status, command)
			assert.Equal(t, want >= 126, strings.Contains(got.stderr, command), command)
		}
	})
	t.Run("nothing runs after a failure", func(t *testing.T) {
		for call, want := range map[string]int{"exec --cuda 99 -- echo ran": 1, "exec --replay file -- echo ran": 2, "exec": 2} {
			got := term.run("cuda-env", strings.Fields(call)...)
			assert.Equal(t, []any{want, ""}, []any{got.status, got.stdout}, call)
		}
	})
}

// TestExecAndCmdUnderWine runs the Windows build on a made-up toolkit, whose bin has one batch file.
func TestExecAndCmdUnderWine(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	testenv.Command(t, filepath.Join(term.dir, "cuda-env.exe"))
	const name = "CUDA (x64) & co"
	term.write(name+"/include/cuda.h", "#define CUDA_VERSION 12040\n", 0o644)
	term.write(name+"/include/cuda_runtime_api.h", "\n", 0o644)
	term.write(name+"/bin/tool.bat", "@echo tool %1\r\n@exit 42\r\n", 0o755)
	testenv.DLL(t, filepath.Join(term.dir, name, "bin/cudart64_12.dll"), "int cudaFree;")
	root := testenv.WinePath(filepath.Join(term.dir, name))
	wine := func(program string, args ...string) *exec.Cmd {
		cmd := testenv.Wine(t, program, args...)
		cmd.Dir, cmd.Env = term.dir, append(cmd.Env, "CUDA_ROOT="+root)
		return cmd
	}

	term.write("main.bat", strings.Join([]string{
		"@echo off", "cuda-env -q --shell cmd > cuda.bat", "call cuda.bat", "set CUDA_HOME", "set CGO_CPPFLAGS", "set PATH",
		"cuda-env --shell cmd --unset > cuda.bat", "call cuda.bat", "echo undone", "set", "",
	}, "\r\n"), 0o644)
	applied, undone, _ := strings.Cut(testenv.Run(t, wine("cmd", "/d", "/c", "main.bat")), "undone")
	assert.Contains(t, applied, "CUDA_HOME="+root+"\r\n")
	assert.Contains(t, applied, "PATH="+root+`\bin;C:\`)
	assert.Contains(t, applied, "CGO_CPPFLAGS='-IZ:/")
	assert.Equal(t, 1, strings.Count(undone, name), "only CUDA_ROOT is left")

	require.NoError(t, os.Rename(filepath.Join(term.dir, name), filepath.Join(term.dir, "cuda")))
	root = testenv.WinePath(filepath.Join(term.dir, "cuda"))
	assert.Equal(t, transcript{"tool a\r\n", "", 42}, term.record(wine("cuda-env.exe", "exec", "-q", "--", "tool", "a")))
	assert.Equal(t, 126, term.record(wine("cuda-env.exe", "exec", "--", "tool", "a&b")).status)
	assert.Equal(t, 127, term.record(wine("cuda-env.exe", "exec", "--", "missing")).status)
}
