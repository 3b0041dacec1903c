package undo

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// session plays steps on one variable. "+E" exports with E in front and without the entries that
// have an X, "-" exports without adding, "=V" is another tool's assignment, "^E" prepends, "unset"
// unsets, "save" and "restore" are what activate and deactivate do.
func session(t *testing.T, start string, steps ...string) (value string, set bool) {
	environ, saved := []string{"PATH=" + start}, []string{}
	for _, step := range steps {
		editor := environment{unix, slices.Clone(environ)}
		now := editor.Getenv("PATH")
		switch step[0] {
		case '+', '-':
			next := NewEditor(unix, environ)
			next.Rewrite("PATH", Directories, Rewrite{Front: strings.Fields(step[1:]), Drop: hasX, Shared: func(entry string) bool { return entry == "conda" }})
			editor.environ = finish(t, next)
		case '=':
			editor.put("PATH", setting{step[1:], true})
		case '^':
			editor.put("PATH", setting{step[1:] + ":" + now, true})
		case 'u':
			editor.put("PATH", setting{})
		case 's':
			saved = append(saved, now)
		case 'r':
			editor.put("PATH", setting{saved[len(saved)-1], true})
			saved = saved[:len(saved)-1]
		}
		environ = editor.environ
	}
	return unix.LookupEnv(Revert(unix, environ), "PATH")
}

func TestOtherToolsChangeTheList(t *testing.T) {
	for _, c := range []struct{ name, start, steps, want string }{
		{"a switch inside a venv", "X3:X2:X1:a", "+X1 save ^v +X2 restore", "X3:X2:X1:a"},
		{"two switches inside a venv", "X3:a", "+O save ^v +P +Q restore", "X3:a"},
		{"nested venvs", "X:a", "+O save ^v +P save ^w +Q restore", "v:X:a"},
		{"nested venvs, both left", "X:a", "+O save ^v +P save ^w +Q restore restore", "X:a"},
		{"a switch after the venv", "X:a", "+O save ^v +P restore +Q", "X:a"},
		{"many changes inside a venv", "X:a", "+O save ^v" + strings.Repeat(" ^u +P", 20) + " restore", "X:a"},
		{"a switch that adds nothing", "a:b", "+O save ^v - restore", "a:b"},
		{"the user's copy of an earlier choice", "a:b", "+O ^v - ^O", "O:v:a:b"},
		{"exports inside a venv only moved an entry", "a:O:b", "save ^v +O restore", "a:O:b"},
		{"conda removes its bin, which we had moved", "X:conda:a:b", "+conda =a:b", "X:a:b"},
		{"conda removes its bin, which we had added", "X:a:b", "+conda =a:b", "X:a:b"},
		{"set anew after a removal", "X:a:b", "- =mine", "mine"},
		{"set anew with a part of the old", "X:a:b:c:d", "- =a:b", "a:b"},
		{"set anew after we had emptied it", "X", "- =mine", "mine"},
		{"extended after a removal", "X:a", "- ^u", "u:X:a"},
		{"one entry removed after a removal", "X:a:b:c", "- =a:c", "X:a:c"},
		{"unset after a removal", "X:a", "- unset", "(unset)"},
		{"all put back in front of ours", "X1:X2:X3:a", "+O =X1:X2:X3:O:a", "X1:X2:X3:a"},
	} {
		got, set := session(t, c.start, strings.Fields(c.steps)...)
		if !set {
			got = "(unset)"
		}
		assert.Equal(t, c.want, got, c.name)
	}
}

func TestTrim(t *testing.T) {
	trim := func(environ []string) []string {
		editor := NewEditor(unix, environ)
		editor.Trim("F", strings.Join(slices.DeleteFunc(strings.Fields(editor.Getenv("F")), hasX), " "))
		return finish(t, editor)
	}
	with := func(environ []string, value string) []string { return append([]string{"F=" + value}, environ[1:]...) }
	for _, c := range []struct{ start, later, want string }{
		{"-O2  -IX\t-g", "-O2 -g", "-O2  -IX\t-g"},
		{"-O2 -IX", "-a -O2 -b", "-a -O2 -IX -b"},
		{"-O2 -IX", "-O22", "-O22"},
		{"-O2 -IX -g", "-O2", "-O2"},
		{"-O2 -IX", "-O2 -IX", "-O2 -IX"},
		{"-IX", "", "-IX"},
		{"-IX", " -g", "-IX -g"},
		{"-IX", "-g ", "-g -IX"},
		{"-IX", "-g", "-g"},
	} {
		assert.Equal(t, []string{"F=" + c.want}, Revert(unix, with(trim([]string{"F=" + c.start}), c.later)), c)
	}
	assert.Empty(t, Revert(unix, trim([]string{"F=-IX"})[1:]), "an unset variable stays unset")

	first := trim([]string{"F=-O2 -IX1"})
	assert.Equal(t, first, trim(first))
	activated := trim(with(first, "-conda -O2 -IX2"))
	assert.Equal(t, activated, trim(activated))
	assert.Equal(t, []string{"F=-conda -O2 -IX1 -IX2"}, Revert(unix, activated))
	assert.Equal(t, []string{"F=-O2 -IX1"}, Revert(unix, with(activated, "-O2")), "conda has restored what it saved")
}

// The record is what release 1 printed for this start, with --root /a.
func TestARecordOfRelease1(t *testing.T) {
	const record = Variable + "=1@d,/b@v,CUDA_HOME,=/b,=/a@v,CUDA_PATH,,=/a@v,CUDAToolkit_ROOT,,=/a@l,PATH,d,=@a,/a/bin@r,/b/bin,1,b,0,/usr/bin@l,LD_LIBRARY_PATH,d,@a,/a/lib64" +
		"@l,CPATH,d,=@r,/b/include,0,b,0,/mine" +
		"@l,C_INCLUDE_PATH,d,@a,/a/include" +
		"@l,CPLUS_INCLUDE_PATH,d,@a,/a/include" +
		"@l,CGO_CPPFLAGS,f,=@a,-I/a/include@r,-I+20/b/include,1,a,0,-DX@l,LIBRARY_PATH,d,@a,/a/lib64"
	start := []string{"CUDA_HOME=/b", "PATH=/x:/b/bin:/usr/bin", "CPATH=/b/include:/mine", "CGO_CPPFLAGS=-DX -I /b/include"}
	exported := []string{
		"CUDA_HOME=/a", "PATH=/a/bin:/x:/usr/bin", "CPATH=/mine", "CGO_CPPFLAGS=-I/a/include -DX", "CUDA_PATH=/a", "CUDAToolkit_ROOT=/a",
		"LD_LIBRARY_PATH=/a/lib64", "C_INCLUDE_PATH=/a/include", "CPLUS_INCLUDE_PATH=/a/include", "LIBRARY_PATH=/a/lib64", record,
	}
	assert.Equal(t, start, Revert(unix, exported))
	assert.True(t, Wrote(unix, exported, "CUDA_HOME"))
	assert.False(t, Wrote(unix, append(slices.Clone(exported), "CUDA_HOME=/c"), "CUDA_HOME"))
	assert.False(t, Wrote(unix, start, "CUDA_HOME"))

	changed := slices.Clone(exported)
	changed[1], changed[2] = "PATH=/venv/bin:/a/bin:/x:/usr/bin", "CPATH=/other"
	assert.Contains(t, Revert(unix, changed), "CPATH=/other")

	editor := NewEditor(unix, changed)
	editor.Rewrite("PATH", Directories, Rewrite{Front: []string{"/c/bin"}})
	switched := finish(t, editor)
	switched[1] = exported[1]
	assert.Contains(t, Revert(unix, switched), start[1], "deactivate has restored release 1's PATH")
}

func TestMapValues(t *testing.T) {
	editor := NewEditor(unix, []string{"V=/ann/v", "PATH=/ann/X:/ann/b", "F=-I/ann/X -g"})
	editor.Set("V", "/ann/w")
	editor.Trim("F", "-g")
	editor.Rewrite("PATH", Directories, Rewrite{Drop: hasX})
	editor.Displace("/ann/X")
	text, _ := unix.LookupEnv(finish(t, editor), Variable)
	text = MapValues(text, func(_, text string) string { return strings.ReplaceAll(text, "ann", "user") })
	assert.NotContains(t, text, "ann")
	assert.Equal(t, []string{"V=/user/v", "PATH=/user/X:/user/b", "F=-I/user/X -g"},
		Revert(unix, []string{"V=/user/w", "PATH=/user/b", "F=-g", Variable + "=" + text}))
	assert.Empty(t, MapValues("junk", nil))
}
