package shell

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// A reader is a real program, and one way in which it reads the file "script".
type reader struct {
	name    string
	shell   string
	program string
	args    []string // They end by printing the environment as `env -0` does.
}

const (
	dump = "/usr/bin/env -0"
	cat  = "/bin/cat script"

	pythonDotenv = `import dotenv, sys
for name, value in dotenv.dotenv_values("script").items(): sys.stdout.buffer.write(f"{name}={value}\0".encode())`
)

func readers() []reader {
	posixEval := `set -e; eval "$(` + cat + `)"; ` + dump
	cshEval := "eval \"`" + cat + "`\" && " + dump
	return []reader{
		{"dash", "sh", "dash", []string{"-c", posixEval}},
		{"bash", "bash", "bash", []string{"--norc", "-H", "-c", posixEval}},
		{"zsh", "zsh", "zsh", []string{"-f", "-o", "rcquotes", "-c", posixEval}},
		{"fish source", "fish", "fish", []string{"--no-config", "-c", cat + " | source; and " + dump}},
		{"fish eval", "fish", "fish", []string{"--no-config", "-c", "eval (" + cat + "); and " + dump}},
		{"csh eval", "csh", "bsd-csh", []string{"-f", "-c", cshEval}},
		{"tcsh eval", "tcsh", "tcsh", []string{"-f", "-c", cshEval}},
		{"tcsh source", "tcsh", "tcsh", []string{"-f", "-c", "set backslash_quote; source script && " + dump}},
		{"pwsh", "powershell", "pwsh", []string{"-NoProfile", "-Command", "(" + cat + ") | Invoke-Expression; " + dump}},
		{"nu", "nushell", "nu", []string{"--no-config-file", "-c", "source script; ^" + dump}},
		{"sh dotenv", "dotenv", "dash", []string{"-c", "set -a; . ./script; " + dump}},
		{"python dotenv", "dotenv", "/usr/bin/python3", []string{"-c", pythonDotenv}},
	}
}

func (r reader) command(tb testing.TB, script string, environ ...string) *exec.Cmd {
	tb.Helper()
	if r.name == "python dotenv" {
		testenv.File(tb, "/usr/lib/python3/dist-packages/dotenv", "python3-dotenv")
	}
	cmd := exec.Command(testenv.Program(tb, r.program), r.args...)
	cmd.Dir = scriptDir(tb, "script", script)
	cmd.Env = append(testenv.ShellEnviron(cmd.Dir), environ...)
	return cmd
}

func (r reader) read(tb testing.TB, script string, environ ...string) map[string]string {
	tb.Helper()
	return variables(testenv.Run(tb, r.command(tb, script, environ...)), "\x00")
}

// readWithCmd runs a line in Wine's cmd, beside the file script.bat, and returns the environment after it.
func readWithCmd(tb testing.TB, script, line string, environ ...string) map[string]string {
	tb.Helper()
	cmd := testenv.Wine(tb, "cmd", "/d", "/c", "main.bat")
	cmd.Dir = scriptDir(tb, "script.bat", script)
	cmd.Env = append(cmd.Env, environ...)
	require.NoError(tb, os.WriteFile(filepath.Join(cmd.Dir, "main.bat"), []byte("@echo off\r\n"+line+"\r\nset\r\n"), 0o644))
	return variables(testenv.Run(tb, cmd), "\r\n")
}

func readJSON(tb testing.TB, script string) map[string]string {
	tb.Helper()
	var values map[string]string
	require.NoError(tb, json.Unmarshal([]byte(script), &values))
	return values
}

func scriptDir(tb testing.TB, name, script string) string {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o644))
	return dir
}

func variables(listing, terminator string) map[string]string {
	values := map[string]string{}
	for entry := range strings.SplitSeq(listing, terminator) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			values[name] = value
		}
	}
	return values
}
