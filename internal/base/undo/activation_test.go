package undo

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
)

// session plays steps on PATH, and returns its value after the edits are taken back.
//
//	+E        exports with E in front, and without the entries that have an X
//	-         exports without adding an entry
//	=V, ^E    another tool assigns V, or puts E in front
//	unset     another tool unsets it
//	activate  saves it in SAVED, and sets the marker ENV
//	save      saves it where the exports cannot see it
//	back      puts that value back
//	restore   puts SAVED back, as deactivating does
func session(t *testing.T, start string, steps ...string) (value string, set bool) {
	shell := environment{unix, []string{"PATH=" + start}}
	var hidden []setting
	for _, step := range steps {
		switch step[0] {
		case '+', '-':
			how := Rewrite{Front: strings.Fields(step[1:]), Drop: hasX, Shared: func(entry string) bool { return entry == "conda" }}
			editor, saved := NewEditor(unix, shell.environ), shell.get("SAVED")
			editor.Rewrite("PATH", Directories, how)
			if saved.set {
				fork := editor.Fork("ENV", []envvar.Change{editor.RevertSaved("ENV", envvar.Change{Name: "PATH", Value: saved.value})})
				fork.Rewrite("PATH", Directories, how)
				saved = fork.get("PATH")
			}
			shell.environ = finish(t, editor)
			shell.put("SAVED", saved)
		case '=':
			shell.put("PATH", setting{step[1:], true})
		case '^':
			shell.put("PATH", setting{step[1:] + ":" + shell.Getenv("PATH"), true})
		case 'u':
			shell.put("PATH", setting{})
		case 'a':
			shell.put("SAVED", shell.get("PATH"))
			shell.put("ENV", setting{step, true})
		case 's':
			hidden = append(hidden, shell.get("PATH"))
		case 'b':
			shell.put("PATH", hidden[len(hidden)-1])
			hidden = hidden[:len(hidden)-1]
		case 'r':
			shell.put("PATH", shell.get("SAVED"))
			shell.put("SAVED", setting{})
			shell.put("ENV", setting{})
		}
	}
	return unix.LookupEnv(revert(unix, shell.environ), "PATH")
}

func TestOtherToolsChangeTheList(t *testing.T) {
	for _, c := range []struct{ name, start, steps, want string }{
		{"a switch inside a venv", "X3:X2:X1:a", "+X1 activate ^v +X2 restore", "X3:X2:X1:a"},
		{"two switches inside a venv", "X3:a", "+O activate ^v +P +Q restore", "X3:a"},
		{"from one venv to another", "X:a", "+O activate ^v +P restore activate2 ^w +Q", "w:X:a"},
		{"from one venv to another, and out", "X:a", "+O activate ^v +P restore activate2 ^w +Q restore", "X:a"},
		{"a rival added inside the venv", "a", "+O activate ^v ^X +P restore", "a"},
		{"a script of the user's restores PATH", "X3:X2:X1:a", "+X1 save ^v +X2 back", "X3:X2:X1:a"},
		{"it saves a PATH that the user has extended", "X:a", "+O ^u save ^v +P +Q back", "u:X:a"},
		{"nested scripts", "X:a", "+O save ^v +P save ^w +Q back", "v:X:a"},
		{"nested scripts, both left", "X:a", "+O save ^v +P save ^w +Q back back", "X:a"},
		{"a switch inside a script that adds nothing", "a:b", "+O save ^v - back", "a:b"},
		{"a switch after the venv", "X:a", "+O activate ^v +P restore +Q", "X:a"},
		{"many changes inside a venv", "X:a", "+O activate ^v" + strings.Repeat(" ^u +P", 20) + " restore", "X:a"},
		{"a switch that adds nothing", "a:b", "+O activate ^v - restore", "a:b"},
		{"the user's copy of an earlier choice", "a:b", "+O ^v - ^O", "O:v:a:b"},
		{"exports inside a venv only moved an entry", "a:O:b", "activate ^v +O restore", "a:O:b"},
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
		assert.Equal(t, []string{"F=" + c.want}, revert(unix, with(trim([]string{"F=" + c.start}), c.later)), c)
	}
	assert.Empty(t, revert(unix, trim([]string{"F=-IX"})[1:]), "an unset variable stays unset")

	first := trim([]string{"F=-O2 -IX1"})
	assert.Equal(t, first, trim(first))
	activated := trim(with(first, "-conda -O2 -IX2"))
	assert.Equal(t, activated, trim(activated))
	assert.Equal(t, []string{"F=-conda -O2 -IX1 -IX2"}, revert(unix, activated))
}

func TestWrote(t *testing.T) {
	editor := NewEditor(unix, []string{"V=old"})
	editor.Set("V", "new")
	exported := finish(t, editor)
	assert.True(t, Wrote(unix, exported, "V"))
	assert.False(t, Wrote(unix, append(exported, "V=mine"), "V"))
	assert.False(t, Wrote(unix, []string{"V=new"}, "V"))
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
		revert(unix, []string{"V=/user/w", "PATH=/user/b", "F=-g", Variable + "=" + text}))
	assert.Empty(t, MapValues("junk", nil))
}
