package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withToolkit gives a terminal a directory, sdk, that has a toolkit's headers.
func withToolkit(t *testing.T) *terminal {
	term := newTerminal(t)
	term.write("sdk/include/cuda.h", "#define CUDA_VERSION 12090\n", 0o644)
	term.write("sdk/include/cuda_runtime_api.h", "\n", 0o644)
	return term.with("CUDA_HOME=" + term.dir + "/sdk")
}

func (term *terminal) expect(script string, status int, text string) {
	term.t.Helper()
	got := term.run("sh", "-c", script)
	assert.Equal(term.t, status, got.status, "%.200s\n%.500s", script, got.stderr)
	assert.Contains(term.t, got.stdout+got.stderr, text, "%.200s", script)
}

func TestHostileSurroundings(t *testing.T) {
	t.Parallel()
	term := withToolkit(t)
	for _, command := range []string{"", "info", "list --json", "explain", "paths include", "snapshot", "doctor --no-gpu", "flags cflags", "--help", "--version"} {
		term.expect("cuda-env "+command+" >/dev/full", 1, "no space left on device")

		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		require.NoError(t, reader.Close())
		cmd := term.command("cuda-env", strings.Fields(command)...)
		var stderr strings.Builder
		cmd.Stdout, cmd.Stderr = writer, &stderr
		require.Error(t, cmd.Run())
		assert.Equal(t, 1, cmd.ProcessState.ExitCode())
		assert.Contains(t, stderr.String(), "broken pipe")
		require.NoError(t, writer.Close())
	}
	const inDeleted = "mkdir gone; cd gone; rmdir ../gone; "
	term.expect(inDeleted+"cuda-env paths include", 0, "/sdk/include\n")
	term.expect(inDeleted+"cuda-env snapshot", 0, "CUDA_VERSION 12090")
	term.expect(inDeleted+"cuda-env info --root sdk", 1, "there is no working directory")
	term.expect("unset HOME; cuda-env paths include", 0, "/sdk/include\n")
	term.expect("env -i bin/cuda-env --root sdk", 0, "CUDA_HOME=")
	term.expect("env -i bin/cuda-env info --root '~/no such toolkit'", 1, "~/no such toolkit: ")
}

// Each input is far past a limit. The caps are on the data segment, in KiB, and on the processor's seconds.
func TestLimitsUnderCaps(t *testing.T) {
	t.Parallel()
	const capped, start = "ulimit -d 400000; ulimit -t 10; ", "cudaenv snapshot 1\nos linux\narch amd64\n"
	term := withToolkit(t)
	term.expect(capped+"cuda-env info --replay /dev/zero", 2, "larger than 8 MiB")

	var many, deep, chain strings.Builder
	for i := range 100000 {
		fmt.Fprintf(&many, "file /%d\n", i)
	}
	for i := range 1000 {
		fmt.Fprintf(&deep, "dir /%d%s\n", i, strings.Repeat("/a", 2000))
		fmt.Fprintf(&chain, "link /%d -> %d\n", i, i+1)
	}
	for _, c := range []struct {
		snapshot string
		status   int
		text     string
	}{
		{many.String(), 2, "more than 50000 files"},
		{deep.String(), 2, "more than 50000 files"},
		{"file /" + strings.Repeat("a", 1<<20) + "\n", 2, "longer than 4096 bytes"},
		{chain.String() + "env CUDA_HOME=/0\n", 1, "too many links"},
		{"env PATH=" + strings.Repeat("/a:", 1<<20) + "\nenv LD_LIBRARY_PATH=" + strings.Repeat("/a;", 1<<20) + "\n", 1, "PATH: no nvcc"},
		{"env CUDA_HOME=" + strings.Repeat("/a:", 1<<20) + "\n", 1, "(3145728 bytes)"},
		{"env PATH=/\nscript /nvcc\n" + strings.Repeat("| A=$A$A$A$A; $A/nvcc $A/nvcc\n", 100000), 1, "belongs to no installation"},
	} {
		term.write("big.txt", start+c.snapshot+"end\n", 0o644)
		term.expect(capped+"cuda-env explain --replay big.txt", c.status, c.text)
	}

	require.NoError(t, os.Truncate(term.write("sdk/include/cuda_runtime_api.h", "x", 0o644), 1<<34))
	require.NoError(t, os.Truncate(term.write("sdk/bin/nvcc", "#!/bin/sh\n", 0o755), 1<<34))
	require.NoError(t, os.Truncate(term.write("sdk/bin/nvcc.profile", "x", 0o644), 1<<34))
	term.expect(capped+"cuda-env info", 0, "version     12.9")
	term.expect(capped+"cuda-env info --cuda "+strings.Repeat("12,", 10000), 2, "too long")
}
