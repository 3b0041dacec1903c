package ci_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/env/ci"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// A limit on file size stands in for a full disk: it too cuts a write short at any byte.
func TestFullDiskLeavesEveryFileAsItWas(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	setup := ci.Setup{Changes: []envvar.Change{{Name: "CUDA_HOME", Value: "/opt/cuda"}}, Root: "/opt/cuda", Version: "12.4"}
	var unlimited syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	const earlier = "EARLIER=1"
	for _, provider := range []string{"github", "gitlab"} {
		for limit := uint64(len(earlier)); ; limit++ {
			dir := t.TempDir()
			names := []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "cuda.env"}
			for _, name := range names {
				require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(earlier), 0o644))
			}
			service, err := ci.Open(provider, ci.Step{
				Getenv: func(name string) string { return filepath.Join(dir, name) },
				Stdout: io.Discard, Stderr: io.Discard, DotenvFile: filepath.Join(dir, "cuda.env"),
			})
			require.NoError(t, err)
			require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: unlimited.Max}))
			err = service.Publish(setup)
			require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
			var contents string
			for _, name := range names {
				content, err := os.ReadFile(filepath.Join(dir, name))
				require.NoError(t, err)
				contents += string(content)
			}
			if err == nil {
				assert.Contains(t, contents, earlier+"\nCUDA_HOME=/opt/cuda\n")
				break
			}
			require.ErrorIs(t, err, syscall.EFBIG)
			require.Equal(t, strings.Repeat(earlier, len(names)), contents, "%s, with room for %d bytes", provider, limit)
		}
	}
}
