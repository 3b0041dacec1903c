package shell

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// awkward lists values, each with the shells that refuse it. All others must give it back.
var awkward = []struct{ value, refusedBy string }{
	{"/usr/local/cuda-12.4", ""},
	{"/opt/my  cuda ", ""},
	{` C:\Program Files (x86)\NVIDIA\v12.4;D:\a&b^c|d<e>f`, ""},
	{"/opt/it's", ""},
	{"/opt/''two''", ""},
	{`/opt/"quoted"`, "cmd"},
	{`/opt/$HOME/$(echo x)/$env:HOME`, ""},
	{`/opt/${HOME}`, "dotenv"},
	{"/opt/`echo x`", ""},
	{"/opt/100%/%PATH%", "cmd"},
	{"/opt/wow!/!!/!$/!PATH!", "cmd"},
	{`/opt/back\slash\n`, ""},
	{`\\server\share\`, "dotenv"},
	{`/opt/\'/\"/\!`, "cmd dotenv"},
	{"/opt/new\nline\n", "cmd csh tcsh dotenv"},
	{"/opt/tab\there\r", "cmd dotenv"},
	{"/opt/Zoë/中文/🙂\u00a0", "cmd"},
	{"/opt/‘smart’ “quotes”", "cmd"},
	{"/opt/latin1-\xe9", "cmd powershell nushell dotenv json"},
	{"~/*/[a-z]?/{a,b} #c", ""},
	{"-n", ""},
	{"=ls", ""},
	{"/a::/b:", ""},
	{"'; export INJECTED=1; '", ""},
	{"\"; $env:INJECTED=1; \"", "cmd"},
	{"x\nINJECTED=1", "cmd csh tcsh dotenv"},
	{"x & set INJECTED=1", ""},
	{strings.Repeat("/long/directory:", 200), ""},
	{strings.Repeat("/long/directory:", 300), "csh"},
	{"nul\x00", "sh bash zsh fish csh tcsh powershell cmd nushell dotenv json"},
}

func named(tb testing.TB, name string) Shell {
	tb.Helper()
	shell, err := Named(name, false)
	require.NoError(tb, err)
	return shell
}

func script(tb testing.TB, shell string, changes ...envvar.Change) string {
	tb.Helper()
	text, err := named(tb, shell).Script(changes)
	require.NoError(tb, err)
	return text
}

func checkAwkwardValues(t *testing.T, shell string, read func(script string) map[string]string) {
	t.Helper()
	var changes []envvar.Change
	for i, c := range awkward {
		change := envvar.Change{Name: fmt.Sprintf("Root%d", i), Value: c.value}
		if !slices.Contains(strings.Fields(c.refusedBy), shell) {
			// fish gives names that end in PATH a meaning.
			changes = append(changes, change, envvar.Change{Name: change.Name + "_PATH", Value: c.value})
			continue
		}
		text, err := named(t, shell).Script([]envvar.Change{{Name: "FINE", Value: "x"}, change})
		require.ErrorIs(t, err, envvar.ErrInexpressible, "%q", c.value)
		assert.ErrorContains(t, err, change.Name)
		assert.Empty(t, text)
	}
	got := read(script(t, shell, changes...))
	for _, change := range changes {
		assert.Equal(t, change.Value, got[change.Name])
	}
	assert.NotContains(t, got, "INJECTED")
}

func TestValuesComeBackOrAreRefused(t *testing.T) {
	t.Parallel()
	for _, r := range readers() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			checkAwkwardValues(t, r.shell, func(script string) map[string]string { return r.read(t, script) })
		})
	}
	t.Run("json", func(t *testing.T) {
		checkAwkwardValues(t, "json", func(script string) map[string]string { return readJSON(t, script) })
	})
	for name, line := range map[string]string{
		"cmd call":    "call script.bat",
		"cmd delayed": "setlocal EnableDelayedExpansion\r\ncall script.bat",
	} {
		t.Run(name, func(t *testing.T) {
			checkAwkwardValues(t, "cmd", func(script string) map[string]string { return readWithCmd(t, script, line) })
		})
	}
}

func TestPathAndUnset(t *testing.T) {
	t.Parallel()
	changes := []envvar.Change{
		{Name: "PATH", Value: "/opt/my cuda/bin:/usr/bin:/bin"},
		{Name: "OLD", Unset: true},
		{Name: "NEVER_SET", Unset: true},
	}
	for _, r := range readers() {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			got := r.read(t, script(t, r.shell, changes...), "OLD=1")
			assert.Equal(t, changes[0].Value, got["PATH"])
			old, set := got["OLD"]
			assert.Empty(t, old)
			assert.Equal(t, r.shell == "dotenv", set)
		})
	}
	t.Run("cmd", func(t *testing.T) {
		got := readWithCmd(t, script(t, "cmd", changes[1:]...), "call script.bat", "OLD=1", "KEPT=1")
		assert.NotContains(t, got, "OLD")
		assert.Contains(t, got, "KEPT")
	})
	t.Run("json", func(t *testing.T) {
		assert.JSONEq(t, `{"PATH": "/opt/my cuda/bin:/usr/bin:/bin", "OLD": null, "NEVER_SET": null}`, script(t, "json", changes...))
	})
}

func TestCmdChangesOnlyAPathThatWasSaved(t *testing.T) {
	t.Parallel()
	text, err := named(t, "cmd").PathAfterVenv(`C:\Program Files (x86)\a&b;C:\c`)
	require.NoError(t, err)
	got := readWithCmd(t, text, "call script.bat\r\nset FIRST=(%"+savedPath+"%)\r\nset "+savedPath+"=old\r\ncall script.bat")
	assert.Equal(t, []string{"()", `C:\Program Files (x86)\a&b;C:\c`}, []string{got["FIRST"], got[savedPath]})
}

func TestFailureStopsAScript(t *testing.T) {
	t.Parallel()
	for _, r := range readers() {
		if r.shell == "dotenv" {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			// As after a real search, the statement comes when the shell is waiting for it already.
			for i, arg := range r.args {
				r.args[i] = strings.ReplaceAll(arg, cat, "/bin/sh late")
			}
			cmd := r.command(t, named(t, r.shell).Failure())
			require.NoError(t, os.WriteFile(filepath.Join(cmd.Dir, "late"), []byte("sleep 0.3; "+cat+"\n"), 0o644))
			output, err := cmd.Output()
			require.ErrorAs(t, err, new(*exec.ExitError))
			assert.Empty(t, output)
		})
	}
	t.Run("cmd", func(t *testing.T) {
		got := readWithCmd(t, named(t, "cmd").Failure(), "call script.bat\r\nset STATUS=%errorlevel%")
		assert.Equal(t, "1", got["STATUS"])
	})
}

func TestStatementsSurviveAnUnquotedEval(t *testing.T) {
	t.Parallel()
	text := script(t, "sh", envvar.Change{Name: "A", Value: "a b"}, envvar.Change{Name: "OLD", Unset: true}, envvar.Change{Name: "B", Value: "c"})
	got := reader{program: "dash", args: []string{"-c", "eval $(" + cat + "); " + dump}}.read(t, text, "OLD=1")
	assert.Equal(t, []string{"a b", "c", ""}, []string{got["A"], got["B"], got["OLD"]})
}

func TestLimitsOfSingleShells(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		shell   string
		windows bool
		path    string
		reason  string
	}{
		{"cmd", true, strings.Repeat("x", cmdLineLimit), "8191"},
		{"fish", false, "/bin::/usr/bin", "empty element"},
		{"fish", true, `C:\bin`, "Unix form"},
		{"tcsh", true, `C:\bin`, "Unix form"},
	} {
		shell, err := Named(c.shell, c.windows)
		require.NoError(t, err)
		_, err = shell.Script([]envvar.Change{{Name: "PATH", Value: c.path}})
		assert.ErrorContains(t, err, c.reason)
	}
}

func TestBashOnWindowsConvertsOnlyPath(t *testing.T) {
	t.Parallel()
	shell, err := Named("bash", true)
	require.NoError(t, err)
	text, err := shell.Script([]envvar.Change{{Name: "CUDA_PATH", Value: `C:\CUDA`}, {Name: "PATH", Value: `C:\CUDA\bin;C:\it's`}})
	require.NoError(t, err)
	// printf stands in for cygpath, and shows the arguments that it would get.
	text = strings.Replace(text, "/usr/bin/cygpath", "printf '<%s>'", 1)
	got := readers()[1].read(t, text)
	assert.Equal(t, `C:\CUDA`, got["CUDA_PATH"])
	assert.Equal(t, `<-up><C:\CUDA\bin;C:\it's>`, got["PATH"])
}

func TestNamed(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"": "sh", "zsh": "zsh", "/usr/bin/fish": "fish", "/bin/dash": "sh", "PowerShell": "powershell", `C:\Windows\cmd.exe`: "cmd",
	} {
		assert.Equal(t, want, named(t, given).name)
	}
	assert.Equal(t, "powershell", Default(true).name)
	_, err := Named("elvish", false)
	assert.ErrorContains(t, err, `unknown shell "elvish": use one of sh, bash`)
}

func TestQuotedWordsComeBack(t *testing.T) {
	t.Parallel()
	assert.Equal(t, "-I/opt/Zoë/cuda-12.4", cmdline.Quote("-I/opt/Zoë/cuda-12.4"))
	want, line := []string{""}, `printf '%s\0' `+cmdline.Quote("")
	for _, c := range awkward {
		if !strings.Contains(c.value, "\x00") {
			want, line = append(want, c.value), line+" "+cmdline.Quote(c.value)
		}
	}
	for _, program := range []string{"dash", "bash", "zsh"} {
		got := testenv.Run(t, exec.Command(testenv.Program(t, program), "-c", line))
		assert.Equal(t, strings.Join(want, "\x00")+"\x00", got, program)
	}
}

// checkValues hands a reader, in one run, all the values that its shell does not refuse.
func checkValues(t *testing.T, r reader, values []string) {
	t.Helper()
	var changes []envvar.Change
	for i, value := range values {
		change := envvar.Change{Name: fmt.Sprintf("V%d_PATH", i), Value: value}
		if _, err := named(t, r.shell).Script([]envvar.Change{change}); err == nil {
			changes = append(changes, change)
		}
	}
	for batch := range slices.Chunk(changes, 400) { // BSD's csh takes only so many words.
		got := r.read(t, script(t, r.shell, batch...))
		for _, change := range batch {
			assert.Equal(t, change.Value, got[change.Name], r.name)
		}
	}
}

func TestEveryByteAndEveryPairOfMarks(t *testing.T) {
	t.Parallel()
	const marks = "'\"\\$`!%#~*{}^;: \t\n"
	values := []string{"\u0085", "\u2028", "\ufeff", "\ufffd", "\uf661", "\ufdd0", "\xc3\\", "\xe4\xb8'"}
	for b := 1; b < 256; b++ {
		values = append(values, string([]byte{byte(b), 'x', byte(b)}))
	}
	for _, first := range marks {
		for _, second := range marks {
			values = append(values, string([]rune{first, second}))
		}
	}
	for _, r := range readers() {
		t.Run(r.name, func(t *testing.T) { checkValues(t, r, values) })
	}
}

// FuzzQuoting hands values, which NUL bytes separate, to each real shell that starts quickly.
func FuzzQuoting(f *testing.F) {
	f.Add("/opt/a b'\"$x`y`%!\\é\x00it's\x00a\nb\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 2000 {
			return
		}
		for _, r := range readers() {
			if r.program != "pwsh" && r.name != "python dotenv" {
				checkValues(t, r, strings.Split(text, "\x00"))
			}
		}
	})
}
