package pathsearch_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/pathsearch"
)

func TestSplit(t *testing.T) {
	assert.Nil(t, pathsearch.Unix.Split(""))
	assert.Equal(t, []string{"/a", "", `"/b;c`, `d"`, ""}, pathsearch.Unix.Split(`/a::"/b;c:d":`))
	for list, want := range map[string][]string{
		`C:\a;;C:\b;`:              {`C:\a`, "", `C:\b`, ""},
		`"C:\a;b";C:\c`:            {`C:\a;b`, `C:\c`},
		`C:\"a;b"\c;D:\`:           {`C:\a;b\c`, `D:\`},
		`C:\a";C:\b;rel`:           {`C:\a`, `C:\b`, "rel"},
		`"C:\a;C:\b;"C:\c d"`:      {`C:\a`, `C:\b`, `C:\c d`},
		`"C:\a;\\host\b;"C:\c;d"`:  {`C:\a`, `\\host\b`, `C:\c;d`},
		`C:\a";"C:\Program Files"`: {`C:\a`, `C:\Program Files`},
	} {
		assert.Equal(t, want, pathsearch.Windows.Split(list), list)
	}
}

func TestJoin(t *testing.T) {
	list, err := pathsearch.Windows.Join([]string{`C:\a;b`, "", `C:\c d`})
	require.NoError(t, err)
	assert.Equal(t, `"C:\a;b";;C:\c d`, list)
	for syntax, entries := range map[pathsearch.Syntax][]string{
		pathsearch.Unix:    {"/a:b", "/a\x00", ""},
		pathsearch.Windows: {`C:\"a`, `C:\a;D:\b`},
	} {
		for _, entry := range entries {
			_, err := syntax.Join([]string{entry})
			assert.ErrorIs(t, err, pathsearch.ErrInvalidEntry, entry)
		}
	}
}

func FuzzJoin(f *testing.F) {
	f.Add(`C:\a;b`, `C:\c`, true)
	f.Add("/a", "", false)
	f.Add(`a;`, `"`, true)
	f.Fuzz(func(t *testing.T, first, second string, windows bool) {
		syntax := map[bool]pathsearch.Syntax{false: pathsearch.Unix, true: pathsearch.Windows}[windows]
		require.LessOrEqual(t, len(strings.Join(syntax.Split(first), ";")), len(first))
		if list, err := syntax.Join([]string{first, second}); err == nil {
			require.Equal(t, []string{first, second}, syntax.Split(list))
		}
	})
}

func TestLookupEnv(t *testing.T) {
	environ := []string{"PATH=old", "=C:=x", "Path=new"}
	value, _ := pathsearch.Windows.LookupEnv(environ, "PATH")
	assert.Equal(t, "new", value)
	value, _ = pathsearch.Unix.LookupEnv(environ, "PATH")
	assert.Equal(t, "old", value)
	_, ok := pathsearch.Unix.LookupEnv(environ, "path")
	assert.False(t, ok)
}

func searchIn(syntax pathsearch.Syntax, files fstest.MapFS, environ ...string) pathsearch.Search {
	return pathsearch.Search{
		Syntax: syntax,
		Getenv: func(name string) string { value, _ := syntax.LookupEnv(environ, name); return value },
		Stat: func(path string) (fs.FileInfo, error) {
			return files.Stat(strings.TrimPrefix(strings.ReplaceAll(path, `\`, "/"), "/"))
		},
	}
}

func TestSearchVariablesAndSubdirs(t *testing.T) {
	files := fstest.MapFS{"a/bin/x": {Mode: 0o755}, "a/x": {}, "b/x/y": {}, "c/x": {Mode: 0o755}, "d/x": {Mode: 0o755 | fs.ModeNamedPipe}}
	search := searchIn(pathsearch.Unix, files, "ONE=c::/b:/a/", "TWO=/a:/d:/c")
	search.Variables, search.Subdirs = []string{"UNSET", "ONE", "TWO"}, []string{".", "bin"}
	assert.Equal(t, []pathsearch.Match{{File: "/a/x", Variable: "ONE"}, {File: "/a/bin/x", Variable: "ONE"}, {File: "/d/x", Variable: "TWO"}, {File: "/c/x", Variable: "TWO"}}, slices.Collect(search.All("x")))
	search.Program = true
	assert.Equal(t, []pathsearch.Match{{File: "/a/bin/x", Variable: "ONE"}, {File: "/c/x", Variable: "TWO"}}, slices.Collect(search.All("x")))
	_, err := search.First("z")
	require.ErrorIs(t, err, pathsearch.ErrNotFound)
	assert.ErrorContains(t, err, "UNSET, ONE, TWO")
}

func TestSearchWindowsProgram(t *testing.T) {
	search := searchIn(pathsearch.Windows, fstest.MapFS{"C:/a/nvcc": {}, "C:/b c/nvcc.exe": {}}, `Path=C:\a;"C:\b c\"`)
	search.Program = true
	for _, name := range []string{"nvcc", "nvcc.exe"} {
		match, err := search.First(name)
		require.NoError(t, err)
		assert.Equal(t, `C:\b c\nvcc.exe`, match.File)
	}
}

func TestSearchStopsAtTheLimit(t *testing.T) {
	files := fstest.MapFS{"a/x": {}}
	_, err := searchIn(pathsearch.Unix, files, "PATH="+strings.Repeat("/n:", pathsearch.MaxEntries-1)+"/a").First("x")
	require.NoError(t, err)
	_, err = searchIn(pathsearch.Unix, files, "PATH="+strings.Repeat("/n:", pathsearch.MaxEntries)+"/a").First("x")
	assert.ErrorIs(t, err, pathsearch.ErrNotFound)
}

func TestZeroSearchUsesThisProcess(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "x"), nil, 0o600))
	t.Setenv("PATH", dir)
	match, err := pathsearch.Search{}.First("x")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(dir, "x"), match.File)
	assert.Equal(t, runtime.GOOS == "windows", len(pathsearch.Native.Split("a;b")) == 2)
}

func ExampleSyntax_Split() {
	fmt.Printf("%q\n", pathsearch.Windows.Split(`"C:\a;b";C:\stray";C:\c`))
	// Output: ["C:\\a;b" "C:\\stray" "C:\\c"]
}

func ExampleSearch() {
	search := pathsearch.Search{Variables: []string{"CUDA_HOME", "PATH"}, Subdirs: []string{".", "bin"}, Program: true}
	for match := range search.All("nvcc") {
		fmt.Println(match.File, "by", match.Variable)
	}
}
