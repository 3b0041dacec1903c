package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/sketch"
	"github.com/cudaenv/cudaenv/internal/testing/stage"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// A terminal runs programs in a directory of its own, with a built cuda-env on PATH.
type terminal struct {
	t       *testing.T
	dir     string
	program string
	environ []string
}

type transcript struct {
	stdout, stderr string
	status         int
}

func newTerminal(t *testing.T) *terminal {
	t.Helper()
	dir := t.TempDir()
	program := filepath.Join(dir, "bin", "cuda-env")
	testenv.Command(t, program)
	return &terminal{t, dir, program, testenv.ShellEnviron(dir, filepath.Dir(program))}
}

// with returns a terminal that has more variables.
func (term terminal) with(settings ...string) *terminal {
	term.environ = slices.Concat(term.environ, settings)
	return &term
}

func (term *terminal) command(program string, args ...string) *exec.Cmd {
	if program == "cuda-env" {
		program = term.program
	}
	cmd := exec.Command(testenv.Program(term.t, program), args...)
	cmd.Dir, cmd.Env = term.dir, term.environ
	return cmd
}

func (term *terminal) run(program string, args ...string) transcript {
	term.t.Helper()
	return term.record(term.command(program, args...))
}

func (term *terminal) record(cmd *exec.Cmd) transcript {
	term.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(term.t, err)
	}
	return transcript{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// sh runs a script that must succeed.
func (term *terminal) sh(script string) string {
	term.t.Helper()
	return testenv.Run(term.t, term.command("sh", "-ec", script))
}

func (term *terminal) write(name, content string, mode os.FileMode) string {
	term.t.Helper()
	file := filepath.Join(term.dir, name)
	testenv.WriteFile(term.t, file, content, mode)
	return file
}

// exportsAmong picks our variables out of what `env -0` printed.
func exportsAmong(listing string) []string {
	settings := slices.DeleteFunc(strings.Split(listing, "\x00"), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !strings.Contains(name, "CUDA") && !strings.Contains(name, "CGO") && !slices.Contains(
			[]string{"PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH"}, name)
	})
	for i, setting := range settings {
		if strings.HasPrefix(setting, "PATH=") { // PowerShell adds its own directory at its start.
			entries := slices.DeleteFunc(strings.Split(setting[5:], ":"), func(entry string) bool { return strings.Contains(entry, "/powershell") })
			settings[i] = "PATH=" + strings.Join(entries, ":")
		} else { // That also changes the hash of PATH in the undo record.
			settings[i] = regexp.MustCompile(`@p,\w*`).ReplaceAllString(setting, "")
		}
	}
	return settings
}

// TestEnvInEveryShell uses the lines of docs/recipes.md. What `exec` hands over without any quoting is the truth.
func TestEnvInEveryShell(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	root := stage.Installer(t, filepath.Join(term.dir, "cuda"), "12.4")
	const dump = "/usr/bin/env -0"
	shells := []struct {
		program      string
		args         []string
		apply, undo  string
		refusesLines bool
	}{
		{"dash", []string{"-ec"}, `eval "$(cuda-env)"`, `eval "$(cuda-env env --unset)"`, false},
		{"bash", []string{"-ec"}, `eval "$(cuda-env --shell bash)"`, `eval "$(cuda-env --unset)"`, false},
		{"zsh", []string{"-fec"}, `eval "$(cuda-env env --shell zsh)"`, `eval "$(cuda-env --shell zsh --unset)"`, false},
		{"fish", []string{"--no-config", "-c"}, "cuda-env --shell fish | source", "cuda-env --shell fish --unset | source", false},
		{"tcsh", []string{"-fc"}, "eval \"`cuda-env --shell csh`\"", "eval \"`cuda-env --shell csh --unset`\"", true},
		{"pwsh", []string{"-NoProfile", "-Command"}, "(cuda-env --shell powershell) | Invoke-Expression", "(cuda-env --shell powershell --unset) | Invoke-Expression", false},
		{"nu", []string{"--no-config-file", "-c"}, "cuda-env --shell json | from json | load-env", "cuda-env --shell json --unset | from json | load-env", false},
	}
	for _, name := range []string{"a b'c\"d$HOME`touch ran`$(touch ran)%PATH%!!\\é中", "line\nINJECTED=1"} {
		require.NoError(t, os.Rename(root, filepath.Join(term.dir, name)))
		root = filepath.Join(term.dir, name)
		user := term.with("CUDA_BIN_PATH="+root+"/bin", "LIBRARY_PATH=/mine")
		start, want := exportsAmong(user.sh(dump)), exportsAmong(user.sh("cuda-env exec "+dump))
		require.Contains(t, want, "CUDA_HOME="+root)
		for _, s := range shells {
			if s.refusesLines && strings.Contains(name, "\n") {
				got := user.run(s.program, append(s.args, s.apply+" && echo reached")...)
				assert.Empty(t, got.stdout)
				assert.Contains(t, got.stderr, "cannot be expressed for csh")
				continue
			}
			script := strings.Join([]string{s.apply, s.apply, dump, "/bin/echo UNDONE", s.undo, dump}, "; ")
			if s.program == "nu" { // It prints only the last statement's output.
				script = strings.NewReplacer(dump, dump+" | print -n", "UNDONE", "UNDONE | print").Replace(script)
			}
			got := user.run(s.program, append(s.args, script)...)
			require.Empty(t, got.stderr, s.program)
			applied, undone, _ := strings.Cut(got.stdout, "UNDONE")
			assert.ElementsMatch(t, want, exportsAmong(applied), s.program)
			assert.ElementsMatch(t, start, exportsAmong(strings.TrimLeft(undone, "\n")), s.program)
		}
	}
	assert.NoFileExists(t, filepath.Join(term.dir, "ran"))
}

func TestEnvFailsAPowerShellScript(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("bare", sketch.Snapshot("linux"), 0o644)
	term.write("script.ps1", "(cuda-env --shell powershell --replay bare) | Invoke-Expression\necho reached\n", 0o644)
	got := term.run("pwsh", "-NoProfile", "-File", "script.ps1")
	assert.Equal(t, []any{"", 1}, []any{got.stdout, got.status})
	assert.Contains(t, got.stderr, "CUDA_BIN_PATH")
}

func TestEnvFailsTheShellThatReadsIt(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("bare", sketch.Snapshot("linux"), 0o644)
	for _, c := range []struct {
		call, stdout string
		status       int
	}{
		{"--replay bare", "false;\n", 1},
		{"env --bogus", "false;\n", 2},
		{"--cuda twelve", "false;\n", 2},
		{"--ld-path sometimes", "false;\n", 2},
		{"--shell elvish", "false;\n", 2},
		{"evn", "false;\n", 2},
		{"--bogus --shell powershell", "throw 'cuda-env failed';\n", 2},
		{"env --shell=cmd --replay bare", "cmd /d /c exit 1\r\n", 1},
		{"--shell json --replay bare", "", 1},
		{"info --replay bare", "", 1},
	} {
		got := term.run("cuda-env", strings.Fields(c.call)...)
		assert.Equal(t, []any{c.stdout, c.status}, []any{got.stdout, got.status}, c.call)
		assert.Contains(t, got.stderr, "cuda-env: ")
	}
	const line = `eval "$(cuda-env --replay bare)"; echo reached`
	stopped := term.run("sh", "-c", "set -e; "+line)
	assert.Empty(t, stopped.stdout)
	assert.Contains(t, stopped.stderr, "CUDA_BIN_PATH")
	assert.Equal(t, "reached\n", term.run("sh", "-c", line).stdout, "without set -e, the shell stays open")
}

func TestEnvOfAReplayedMachine(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("windows", sketch.Snapshot("windows", `env CUDA_PATH=C:\CUDA`, sketch.Windows(`C:\CUDA`, "13.0")), 0o644)
	assert.Contains(t, term.sh("cuda-env --replay windows"), `$env:PATH = "C:\CUDA\bin;C:\CUDA\bin\x64";`)

	term.write("two", sketch.Snapshot("linux", "env CUDA_HOME=/b", "env PATH=/b/bin", "env CUDA_ROOT=/gone",
		sketch.Installer("/opt/cuda", "12.4"), sketch.Installer("/b", "13.0")), 0o644)
	got := term.run("cuda-env", "--replay", "two", "--cuda", "12.4", "--shell", "json", "--ld-path=never")
	var values map[string]string
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &values))
	assert.Equal(t, "/opt/cuda/bin", values["PATH"])
	assert.NotContains(t, values, "LD_LIBRARY_PATH")
	assert.Regexp(t, `^cuda-env: warning: CUDA_ROOT[^\n]*\n$`, got.stderr, "no warning about what the exports mend")
	assert.Empty(t, term.run("cuda-env", "--replay", "two", "--quiet").stderr)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	for _, shell := range []string{"bash", "zsh", "fish"} {
		term.write("script", term.sh("cuda-env completion "+shell), 0o644)
		assert.Zero(t, term.run(shell, "-n", "script").status, shell)
	}
	for line, want := range map[string]string{"cuda-env --shell pow": "powershell", "cuda-env flags ldf": "ldflags", "cuda-env exec --ld-path n": "never"} {
		assert.Equal(t, want+"\n", term.run("fish", "--no-config", "-c", "cuda-env completion fish | source; complete -C '"+line+"'").stdout)
	}
}

func TestTwentyShellsMakeOneView(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	stage.Wheels(t, filepath.Join(term.dir, "venv"), "13.0")
	got := term.with("VIRTUAL_ENV="+term.dir+"/venv").run("sh", "-c",
		`for i in $(seq 20); do (eval "$(cuda-env)" && echo $(ls -RL "$CUDA_HOME/bin" "$CUDA_HOME/lib64" "$CUDA_HOME/include/crt" | cksum)) & done; wait`)
	assert.Empty(t, got.stderr)
	lines := strings.Split(strings.TrimSpace(got.stdout), "\n")
	assert.Len(t, lines, 20)
	assert.Len(t, slices.Compact(lines), 1)
	views, _ := os.ReadDir(term.dir + "/.local/share/cuda-env/views")
	assert.Len(t, views, 1)
}

func TestEnvForAssumedGPUs(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	term.write("one", sketch.Snapshot("linux", sketch.Installer("/opt/cuda", "13.0")), 0o644)
	assert.Equal(t, "86;90 8.6;9.0\n", term.sh(`eval "$(cuda-env --replay one --gpu sm_86,9.0)"; echo "$CUDAARCHS $TORCH_CUDA_ARCH_LIST"`))
	assert.NotContains(t, term.sh("cuda-env --replay one"), "ARCH")
	assert.Contains(t, term.run("cuda-env", "--replay", "one", "--gpu", "6.1").stderr, "--for-gpu")
}

// An empty entry lets the loader see the working directory, which may be anyone's.
func TestEnvNeverExportsTheWorkingDirectory(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	cudart := filepath.Join(stage.Installer(t, t.TempDir(), "12.4"), "lib64/libcudart.so.12")
	content, err := os.ReadFile(cudart)
	require.NoError(t, err)
	term.write("libcudart.so.12", string(content), 0o755)
	for _, value := range []string{"/nowhere:", ":", "."} {
		assert.NotContains(t, term.with("LD_LIBRARY_PATH="+value).run("cuda-env").stdout, term.dir, value)
	}
}

// The scripts are the real ones of Python's venv. After deactivate, the last exports must hold, and --unset must restore the start.
func TestTheLastChoiceHoldsAcrossDeactivate(t *testing.T) {
	t.Parallel()
	term := newTerminal(t)
	testenv.Run(t, term.command("/usr/bin/python3", "-m", "venv", "--without-pip", "venv"))
	stage.Installer(t, filepath.Join(term.dir, "a"), "12.4")
	stage.Installer(t, filepath.Join(term.dir, "b"), "13.0")
	for _, s := range []struct {
		command           []string
		exports, activate string
	}{
		{[]string{"dash", "-c"}, `eval "$(cuda-env %s)"`, ". venv/bin/activate"},
		{[]string{"zsh", "-fc"}, `eval "$(cuda-env %s)"`, ". venv/bin/activate"},
		{[]string{"fish", "--no-config", "-c"}, "cuda-env --shell fish %s | source", "source venv/bin/activate.fish"},
		{[]string{"tcsh", "-fc"}, "eval \"`cuda-env --shell csh %s`\"", "set prompt=''\nsource venv/bin/activate.csh"},
		{[]string{"pwsh", "-NoProfile", "-Command"}, "(cuda-env --shell powershell %s) | Invoke-Expression", ". venv/bin/Activate.ps1"},
	} {
		t.Run(s.command[0], func(t *testing.T) {
			t.Parallel()
			const show = "/usr/bin/printenv PATH"
			exports := func(flags string) string { return fmt.Sprintf(s.exports, flags) }
			script := strings.Join([]string{
				show,
				exports("--root a"), s.activate, exports("--root b"), "deactivate", show,
				s.activate, exports("--unset"), "deactivate", show,
				s.activate, exports("--root a"), "deactivate", show,
				exports("--unset"), show,
			}, "\n")
			lines := strings.Fields(testenv.Run(t, term.command(s.command[0], append(s.command[1:], script)...)))
			start := lines[0]
			assert.Equal(t, []string{start, term.dir + "/b/bin:" + start, start, term.dir + "/a/bin:" + start, start}, lines)
		})
	}
}
