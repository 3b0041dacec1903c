package cli_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/doctor"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestDoctorRunsACommand(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	const script = `echo "out $1"; echo err >&2; exit 3`

	got := term.run("cuda-env", "doctor", "--no-gpu", "--no-run", "--json", "--", "sh", "-c", script, "sh", "--json")
	assert.Equal(t, []any{1, "out --json\nerr\n"}, []any{got.status, got.stderr})
	var report doctor.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	assert.Equal(t, "program", report.Checks[0].ID)

	assert.Regexp(t, `^out \nfailure +program`, term.run("cuda-env", "doctor", "--no-gpu", "--no-run", "--", "sh", "-c", script).stdout)
	term.expect("cuda-env doctor --no-gpu --no-run --timeout 300ms -- sleep 600", 1, "did not end in 300ms")
	term.expect("cuda-env doctor ./app", 2, "doctor -- ./app")
	term.expect("cuda-env doctor --", 2, "a command must follow")
	// A reader that goes away must not end doctor before it has removed the trace.
	assert.Equal(t, "y\n", term.sh("mkdir traces; TMPDIR=$PWD/traces cuda-env doctor --no-gpu --no-run -- yes 2>/dev/null | head -n 1; ls traces"))
}

// TestDoctorUnderWine has no trace to go by: the exit status says that a DLL is missing, and the program's imports say which.
func TestDoctorUnderWine(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	testenv.Command(t, filepath.Join(term.dir, "cuda-env.exe"))
	dll := testenv.DLL(t, filepath.Join(term.dir, "cuda/bin/cudart64_12.dll"), "int cudaFree(void *p) { return 0; }")
	gcc := exec.Command(testenv.Program(t, "x86_64-w64-mingw32-gcc"), "-xc", "-", "-xnone", dll, "-o", filepath.Join(term.dir, "app.exe"))
	gcc.Stdin = strings.NewReader("int cudaFree(void *); int main(void) { return cudaFree(0); }")
	testenv.Run(t, gcc)
	examine := func(settings ...string) string {
		cmd := testenv.Wine(t, "cuda-env.exe", "doctor", "--no-gpu", "--timeout", "2m", "--", `.\app.exe`)
		cmd.Dir, cmd.Env = term.dir, append(append(cmd.Env, "CUDA_PATH="+testenv.WinePath(term.dir+"/cuda")), settings...)
		return term.record(cmd).stdout
	}

	bin := testenv.WinePath(filepath.Dir(dll))
	failed := examine()
	assert.Regexp(t, `^failure +program .*cudart64_12.dll was not found`, failed)
	assert.Contains(t, failed, "fix: $env:PATH = '"+bin+";' + $env:PATH")
	assert.Regexp(t, `ok +program .*\n.*could not watch the loader`, examine("WINEPATH="+bin))
}
