package undo

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/pathsearch"
)

const unix = pathsearch.Unix

func finish(tb testing.TB, editor *Editor) []string {
	tb.Helper()
	environ, err := editor.Finish()
	require.NoError(tb, err)
	return environ
}

func revert(syntax pathsearch.Syntax, environ []string) []string {
	return NewEditor(syntax, environ).Environ()
}

func hasX(entry string) bool { return strings.Contains(entry, "X") }

func TestListsKeepWhatTheUserDidSince(t *testing.T) {
	for _, c := range []struct{ name, start, applied, later, want string }{
		{"untouched", "a:X:b", "O:a:b", "O:a:b", "a:X:b"},
		{"added at both ends", "a:X:b", "O:a:b", "u:O:a:b:v", "u:a:X:b:v"},
		{"removed entry was first", "X:a", "O:a", "u:O:a", "u:X:a"},
		{"removed entry was last", "a:X", "O:a", "O:a:v", "a:X:v"},
		{"removed entry was alone", "X", "O", "u:O:v", "u:X:v"},
		{"neighbour repeats", "a:b:X:a:b", "O:a:b:a:b", "a:O:a:b:a:b", "a:a:b:X:a:b"},
		{"neighbour has gone", "a:X:b:c", "O:a:b:c", "O:a:c", "a:X:c"},
		{"user put it back", "a:X:b", "O:a:b", "X:O:a:b", "X:a:b"},
		{"user added ours too", "a", "O:a", "O:a:O", "a:O"},
		{"ours moved", "a:O:b", "O:a:b", "u:O:a:b", "u:a:O:b"},
		{"login reset the list", "a:X:b", "O:a:b", "a:X:b", "a:X:b"},
		{"user replaced the list", "a:X", "O:a", "mine", "mine"},
		{"empty elements", ":X::a:", "O:::a:", "O:::a:", ":X::a:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			editor := NewEditor(unix, []string{"PATH=" + c.start})
			editor.Rewrite("PATH", Directories, Rewrite{Front: []string{"O"}, Drop: hasX})
			environ := finish(t, editor)
			assert.Equal(t, "PATH="+c.applied, environ[0])
			environ[0] = "PATH=" + c.later
			assert.Equal(t, []string{"PATH=" + c.want}, revert(unix, environ))
		})
	}
}

func TestValues(t *testing.T) {
	start := []string{"CHANGED=old", "EMPTY=", "REMOVED=old", "THEIRS=old", "BLANKED=old"}
	editor := NewEditor(unix, start)
	for _, name := range []string{"CHANGED", "EMPTY", "NEW", "THEIRS"} {
		editor.Set(name, "new")
	}
	editor.Unset("REMOVED")
	editor.Unset("BLANKED")
	later := append(finish(t, editor), "THEIRS=mine", "BLANKED=")
	assert.ElementsMatch(t, []string{"CHANGED=old", "EMPTY=", "REMOVED=old", "THEIRS=new", "THEIRS=mine", "BLANKED=old"}, revert(unix, later))
	assert.Equal(t, "CHANGED=old", start[0], "the caller's list is not written to")
}

func TestAnEmptiedListIsUnset(t *testing.T) {
	for _, value := range []string{"X", "X:", ":X"} {
		editor := NewEditor(unix, []string{"LIST=" + value})
		editor.Rewrite("LIST", Directories, Rewrite{Drop: hasX})
		assert.Empty(t, editor.Environ())
		assert.Equal(t, []string{"LIST=" + value}, revert(unix, finish(t, editor)))
	}
}

func TestNoChangeLeavesNoRecord(t *testing.T) {
	start := []string{"A=1", "PATH=O:a"}
	editor := NewEditor(unix, start)
	editor.Set("A", "1")
	editor.Unset("B")
	editor.Rewrite("PATH", Directories, Rewrite{Front: []string{"O"}})
	assert.Equal(t, start, finish(t, editor))
}

func TestWindowsKeepsSpellingAndQuotes(t *testing.T) {
	start := []string{`Path="C:\a;b";"C:\X;y";C:\c`}
	editor := NewEditor(pathsearch.Windows, start)
	editor.Rewrite("PATH", Directories, Rewrite{Front: []string{`C:\O`}, Drop: hasX})
	environ := finish(t, editor)
	assert.Equal(t, `Path=C:\O;"C:\a;b";C:\c`, environ[0])
	assert.Equal(t, start, revert(pathsearch.Windows, environ))
}

func TestFlagsSplitAsGoDoes(t *testing.T) {
	assert.Equal(t, []string{"-O2", "", `'-I/a b'`, `-I "/c d"`, `-DQ='x`, "y'", `"open end`},
		splitFlags(cmdline.Cgo, `-O2  '-I/a b' -I "/c d" -DQ='x y' "open end`))
}

func TestDisplaced(t *testing.T) {
	paths := []string{"/opt/a b/bin", `C:\x,y@z+`, "/é\n"}
	text := record{displaced: paths}.String()
	assert.Equal(t, paths, Displaced(text))
	assert.Equal(t, []string{"A=1"}, revert(unix, []string{"A=1", Variable + "=" + text}))

	for _, garbage := range []string{
		"", "junk", "2@d,/a", "1@d,/a@", "1@d,/a@x", "1@d,/a+", "1@d,/a+zz", "1@d,/a+00", "1@d,/a@a,b",
		"1@d,/a@v,A+3bB,,=x", "1@d,/a@l,P,d,@r,e,-1,b,0,f", "1@d," + strings.Repeat("a", maxSize),
	} {
		assert.Empty(t, Displaced(garbage), "%.40q", garbage)
	}
}

func TestAnOversizedRecordIsRefused(t *testing.T) {
	editor := NewEditor(unix, []string{"A=" + strings.Repeat("a", maxSize)})
	editor.Unset("A")
	_, err := editor.Finish()
	assert.ErrorContains(t, err, "limit")
}

// FuzzRevert checks that any edit is undone exactly, that doing it twice is doing it once, and
// that an entry added in between stays.
func FuzzRevert(f *testing.F) {
	f.Add("a:X:b", "O", "S", "old", uint8(0))
	f.Add(`C:\a;"C:\X;b";`, `C:\O`, "", "", uint8(1))
	f.Add(`-O2 '-I/X y' -I X`, "-I/O", "", "é\n", uint8(2))
	f.Fuzz(func(t *testing.T, list, front, back, value string, mode uint8) {
		syntax, kind := []pathsearch.Syntax{unix, pathsearch.Windows}[mode&1], []List{Directories, Flags}[mode>>1&1]
		separator := kind.separator(syntax)
		how := Rewrite{Drop: hasX}
		if front != "" {
			how.Front = []string{front}
		}
		if back != "" && kind == Directories {
			how.Back = []string{back}
		}
		// With a stray quote, what an entry is depends on its neighbours.
		for _, entry := range slices.Concat(how.Front, how.Back, kind.split(syntax, "LIST", list)) {
			if !slices.Equal(kind.split(syntax, "LIST", "a"+separator+entry+separator+`b"'`), []string{"a", entry, `b"'`}) {
				return
			}
		}
		if all := list + front + back + value; strings.Contains(all, "\x00") || len(all) > 500 {
			return
		}
		apply := func(environ []string) []string {
			editor := NewEditor(syntax, environ)
			editor.Set("VALUE", front)
			editor.Rewrite("LIST", kind, how)
			return finish(t, editor)
		}
		start := []string{"VALUE=" + value, "LIST=" + list}
		once := apply(start)
		require.ElementsMatch(t, start, revert(syntax, once))
		require.ElementsMatch(t, once, apply(once))

		text, _ := syntax.LookupEnv(once, Variable)
		require.Empty(t, strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789/._-:=+,@"))

		const theirs = "added-by-the-user"
		if now, _ := syntax.LookupEnv(once, "LIST"); now != "" && list != "" && !strings.Contains(list+front+back, theirs) {
			got, _ := syntax.LookupEnv(revert(syntax, append(once, "LIST="+theirs+separator+now)), "LIST")
			require.Equal(t, theirs+separator+list, got)
		}
	})
}

// FuzzRecord checks that any text is either ignored or read as a record that can be written again.
func FuzzRecord(f *testing.F) {
	f.Add("1@d,/a@v,A,=old,=new@l,PATH,d,=@a,O@r,X,1,b,0,b@g,V,/v,PATH@l,PATH,d,=@r,X,0,b,0,a@k,abcdef", "O:a:b")
	f.Fuzz(func(t *testing.T, text, path string) {
		recorded := parse(text)
		if written := recorded.String(); len(written) <= maxSize {
			require.Equal(t, recorded, parse(written))
		}
		for _, syntax := range []pathsearch.Syntax{unix, pathsearch.Windows} {
			_, left := syntax.LookupEnv(revert(syntax, []string{"A=new", "PATH=" + path, Variable + "=" + text}), Variable)
			require.False(t, left)
		}
	})
}
