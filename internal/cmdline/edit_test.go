package cmdline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inX(option SearchOption) bool { return strings.HasPrefix(option.Dir, "/x") }

func TestRemovingOptions(t *testing.T) {
	sh, cgo, nvcc := POSIX, Cgo, NVCC
	for _, c := range []struct {
		syntax     Syntax
		text, want string
	}{
		{sh, "-I/x -O2", "-O2"},
		{sh, "  -I/x   -O2  -L /x\t-g ", "  -O2\t-g "},
		{sh, "-isystem/x -isystem /x -iquote /x -idirafter /x --include-directory=/x", ""},
		{sh, `-I"/x y" -I'/x y' -I/x\ y "-I/x y" -I "/x y" -g`, "-g"},
		{sh, `-DA="b -I/x" -DC=\"d\" -include /x/h.h /x/lib.a`, `-DA="b -I/x" -DC=\"d\" -include /x/h.h /x/lib.a`},
		{sh, "-Wl,-rpath,/x -Wl,-rpath=/x -Wl,--rpath,/x -Wl,-R/x -Wl,-rpath-link,/x -Wl,-L/x", ""},
		{sh, "-Wl,-rpath -Wl,/x -Xlinker -rpath -Xlinker /x -lm", "-lm"},
		{sh, "-Wl,-z,now,-rpath,/x,-O1", "-Wl,-z,now,-O1"},
		{sh, "-Wl,-rpath,/a:/x:/b", "-Wl,-rpath,/a:/b"},
		{sh, `-Wl,-rpath,'$ORIGIN/../lib':/x`, `-Wl,-rpath,'$ORIGIN/../lib'`},
		{sh, `-Wl,-rpath,/x:\$$ORIGIN,-rpath,$HOME/lib`, `-Wl,-rpath,\$$ORIGIN,-rpath,$HOME/lib`},
		{sh, "-O2 -I", "-O2 -I"},
		{sh, `-I/x "open`, `"open`},
		{cgo, `'-I/x y' -DQ='a -I/x`, "-DQ='a"},
		{cgo, `'-Wl,-rpath,/a b:/x'`, `'-Wl,-rpath,/a b'`},
		{nvcc, "-I/a,/x,/b --library-path=/x -Xcompiler -I/x,-Wall -Xlinker=-rpath=/x", "-I/a,/b -Xcompiler -Wall"},
	} {
		assert.Equal(t, c.want, c.syntax.RemoveDirs(c.text, inX), c.text)
	}
	assert.Equal(t, `-IC:\a`, OfVariable("CFLAGS", true).RemoveDirs(`-IC:\x -I"C:\x y" -IC:\a`,
		func(option SearchOption) bool { return strings.HasPrefix(option.Dir, `C:\x`) }))
}

func TestSearchAndCompilerOptions(t *testing.T) {
	assert.Equal(t, "-I /a -Wl,-rpath,/b -ccbin g++ --xla_gpu_cuda_data_dir=/c", POSIX.SearchAndCompilerOptions("-DKEY=secret -I /a -O2 -Wl,-rpath,/b -ccbin g++ more --xla_gpu_cuda_data_dir=/c"))
}

// FuzzCommandLine checks that text stays byte for byte if nothing is removed, and that a removal adds no word.
func FuzzCommandLine(f *testing.F) {
	f.Add(` -O2 '-I/x y' -Wl,-rpath,/a:/x -Xlinker`, false, false)
	f.Add(`"-L/x" -I/x,/a\`, true, true)
	f.Fuzz(func(t *testing.T, text string, cgo, nvcc bool) {
		syntax := POSIX
		if cgo {
			syntax = Cgo
		} else if nvcc {
			syntax = NVCC
		}
		require.Equal(t, text, syntax.RemoveDirs(text, func(SearchOption) bool { return false }))
		require.LessOrEqual(t, len(syntax.Words(syntax.RemoveDirs(text, inX))), len(syntax.Words(text)))
	})
}
