package cmdline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		syntax Syntax
		line   string
		want   []string
	}{
		{POSIX, ` a\ b "c\d\"" 'e\'f ""`, []string{"a b", `c\d"`, `e\f`, ""}},
		{POSIX, "$(pkg-config --libs x) a;b #c", []string{"$(pkg-config --libs x)", "a;b", "#c"}},
		{Script, `A="$(dirname "$0")"; exec b|c # d`, []string{`A=$(dirname "$0")`, "exec", "b", "c"}},
		{Cgo, `'-I/a b' -DQ='c d' e\ f`, []string{"-I/a b", "-DQ='c", "d'", `e\`, "f"}},
		{NVCC, `-I"/a b" '/c d' e\ f`, []string{"-I/a b", "'/c", "d'", `e\`, "f"}},
		{OfVariable("CFLAGS", true), `-IC:\a "C:\b c\"`, []string{`-IC:\a`, `C:\b c\`}},
	} {
		assert.Equal(t, c.want, c.syntax.Split(c.line), c.line)
	}
}

func TestCutOptions(t *testing.T) {
	for command, want := range map[string][2]string{
		"":                       {"", ""},
		" nvcc ":                 {"nvcc", ""},
		"/my cuda/nvcc\t-O2 x":   {"/my cuda/nvcc", "\t-O2 x"},
		`"/a -b/nvcc"  -I'/c d'`: {"/a -b/nvcc", "  -I'/c d'"},
	} {
		program, options := POSIX.CutOptions(command)
		assert.Equal(t, want, [2]string{program, options}, command)
	}
}

func TestHostCompiler(t *testing.T) {
	assert.Equal(t, "/a b/g++", POSIX.HostCompiler(`-ccbin x --compiler-bindir "/a b/g++" -O2`))
	assert.Equal(t, "g++", NVCC.HostCompiler(`-I"/a -ccbin b" -ccbin=g++`))
	assert.Equal(t, `"/a b/g++"`, NVCC.HostCompiler(`-ccbin "/a b/g++"`), "nvcc looks for a file with quotes in its name")
	assert.Empty(t, NVCC.HostCompiler("-O2 -ccbin"))
}

// FuzzQuote checks that a quoted word comes back unchanged, and leaves its neighbours alone.
func FuzzQuote(f *testing.F) {
	for _, text := range []string{"", "-I/a b", `'a' "b"`, `"a`, "$(a", `a\`, "#a", "a;b"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, syntax := range []Syntax{POSIX, Script, Cgo, NVCC, OfVariable("CFLAGS", true)} {
			word, ok := syntax.Quote(text)
			require.True(t, ok || !syntax.escapes && strings.ContainsAny(text, `'"`), "%q is refused", text)
			if ok {
				require.Equal(t, []string{"a", text, "b"}, syntax.Split("a "+word+" b"))
			}
		}
	})
}
