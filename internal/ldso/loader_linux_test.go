package ldso_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// names are the libraries of a tree. The last is also in the system's cache.
var names = []string{"liba.so.1", "libb.so.1", "libc2.so.1", "libd.so.1", "libm.so.6"}

// tree is a random program, with copies of its libraries in several directories.
type tree struct {
	*testing.T
	*rand.Rand
	root, templates, interpreter string
}

func (tr tree) dir() string { return []string{"one", "two", "three", "deep/four", "link"}[tr.IntN(5)] }

func (tr tree) searchPath(separator string) string {
	var entries []string
	for range 1 + tr.IntN(4) {
		forms := []string{
			tr.root + "/" + tr.dir(), tr.root + "/" + tr.dir() + "/", "$ORIGIN", "$ORIGIN/../" + tr.dir(), "${ORIGIN}/../" + tr.dir(),
			"../" + tr.dir(), "", tr.root + "/$LIB", tr.root + "/link/../four", tr.root + "/absent",
		}
		entries = append(entries, forms[tr.IntN(len(forms))])
	}
	return strings.Join(entries, separator)
}

func (tr tree) link(file string, options ...string) {
	options = append(options, "-o", file, "--no-as-needed", "--allow-shlib-undefined", filepath.Join(tr.templates, "empty.o"))
	for _, i := range tr.Perm(len(names))[:tr.IntN(3)+1] {
		options = append(options, filepath.Join(tr.templates, names[i]))
	}
	if tr.IntN(4) > 0 {
		options = append(options, []string{"--enable-new-dtags", "--disable-new-dtags"}[tr.IntN(2)], "-rpath", tr.searchPath(":"))
	}
	if tr.IntN(10) == 0 {
		options = append(options, "-z", "nodefaultlib")
	}
	require.NoError(tr, os.MkdirAll(filepath.Dir(file), 0o755))
	testenv.Run(tr, exec.Command("ld", options...))
}

func (tr tree) build() {
	for _, dir := range []string{"one", "two", "three", "deep/four", "lib64", "lib/x86_64-linux-gnu", "two/glibc-hwcaps/x86-64-v" + fmt.Sprint(2+tr.IntN(3))} {
		require.NoError(tr, os.MkdirAll(filepath.Join(tr.root, dir), 0o755))
		for _, name := range names {
			file := filepath.Join(tr.root, dir, name)
			switch tr.IntN(12) {
			case 0, 1, 2, 3, 4, 5:
				tr.link(file, "-shared", "-soname", name)
			case 6: // For another processor.
				data, err := os.ReadFile(filepath.Join(tr.templates, name))
				require.NoError(tr, err)
				data[18] = 21
				require.NoError(tr, os.WriteFile(file, data, 0o644))
			case 7: // It may dangle.
				require.NoError(tr, os.Symlink(filepath.Join(tr.root, "deep/five", name), file))
				if tr.IntN(2) == 0 {
					tr.link(filepath.Join(tr.root, "deep/five", name), "-shared", "-soname", name)
				}
			}
		}
	}
	require.NoError(tr, os.Symlink("deep/four", filepath.Join(tr.root, "link")))
	tr.link(filepath.Join(tr.root, "one/program"), "-pie", "-e", "0", "-dynamic-linker", tr.interpreter)
	require.NoError(tr, os.Symlink("../one/program", filepath.Join(tr.root, "two/program")))
}

// traced returns the files that the real loader takes, in order and up to the first that is missing, and whether it finds them all.
func (tr tree) traced(program string, environ []string) (files []string, complete bool) {
	cmd := exec.Command(program)
	cmd.Env = append(slices.Clone(environ), "LD_TRACE_LOADED_OBJECTS=1")
	output := testenv.Run(tr, cmd)
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		if strings.Contains(line, "not found") {
			return append(files, fields[0]+" is missing"), false
		}
		if path := fields[len(fields)-2]; strings.HasPrefix(filepath.Base(path), "lib") {
			files = append(files, ldso.RealPath(path))
		}
	}
	return files, true
}

func (tr tree) predicted(program string, environ []string) (files []string) {
	l := ldso.NewLoader(host.WithEnviron(host.Real(), environ))
	file, err := l.Read(program)
	require.NoError(tr, err)
	for _, node := range l.Load(program, file, nil)[1:] {
		if node.Path == "" {
			return append(files, node.Name+" is missing")
		}
		if strings.HasPrefix(filepath.Base(node.Name), "lib") { // Not the loader itself, which the trace lists elsewhere.
			files = append(files, ldso.RealPath(node.Path))
		}
	}
	return files
}

func TestChoiceAgreesWithTheRealLoader(t *testing.T) {
	shell, err := object.Open(testenv.Program(t, "sh"))
	require.NoError(t, err)
	if testenv.Program(t, "ld"); !strings.Contains(shell.Interpreter, "ld-linux") {
		testenv.Skip(t, "needs glibc")
	}
	templates := t.TempDir()
	testenv.Run(t, exec.Command(testenv.Program(t, "as"), "-o", filepath.Join(templates, "empty.o"), os.DevNull))
	for _, name := range names {
		testenv.Run(t, exec.Command("ld", "-shared", "-soname", name, "-o", filepath.Join(templates, name), filepath.Join(templates, "empty.o")))
	}
	outcomes := map[bool]int{}
	for seed := range uint64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr := tree{t, rand.New(rand.NewPCG(seed, 0)), t.TempDir(), templates, shell.Interpreter}
			tr.build()
			t.Chdir(filepath.Join(tr.root, "three"))
			for round := range 12 {
				environ := []string{"LD_LIBRARY_PATH=" + tr.searchPath([]string{":", ";"}[tr.IntN(2)])}[:min(round, 1)]
				if round%4 == 3 {
					environ = append(environ, "LD_PRELOAD="+[]string{"", tr.root + "/two/"}[tr.IntN(2)]+names[tr.IntN(4)])
				}
				program := filepath.Join(tr.root, []string{"one", "two"}[tr.IntN(2)], "program")
				want, complete := tr.traced(program, environ)
				outcomes[complete]++
				require.Equal(t, want, tr.predicted(program, environ), "%s %s", environ, program)
			}
		})
	}
	t.Log("runs that load, and that do not:", outcomes[true], outcomes[false])
	require.Greater(t, min(outcomes[true], outcomes[false]), 50, "the trees must show both outcomes")
}
