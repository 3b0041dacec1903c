package trace

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const program = `#include <dlfcn.h>
#include <unistd.h>
int main(int argc, char **argv) {
	if (argc > 1) return 0;
	void *good = dlopen("libgood.so", RTLD_NOW);
	dlsym(good, "optional");
	dlclose(good);
	dlopen("libmissing.so", RTLD_NOW);
	dlopen("libundefined.so", RTLD_NOW);
	dlopen("liborphan.so", RTLD_NOW);
	execl(argv[0], "again", "stop", NULL);
}`

func TestAgainstTheRealLoader(t *testing.T) {
	dir, traces := t.TempDir(), t.TempDir()
	testenv.SharedLibrary(t, dir+"/path/libgood.so", "int good;")
	testenv.SharedLibrary(t, dir+"/libundefined.so", "extern int gone; int *use = &gone;")
	parent := testenv.SharedLibrary(t, dir+"/libparent.so", "int parent;", "-Wl,-soname,libparent.so")
	testenv.SharedLibrary(t, dir+"/liborphan.so", "int orphan;", "-Wl,--no-as-needed", parent)
	require.NoError(t, os.Remove(parent))
	gcc := exec.Command("gcc", "-xc", "-", "-o", dir+"/app", "-ldl", "-Wl,--enable-new-dtags,-rpath,"+dir)
	gcc.Stdin = strings.NewReader(program)
	testenv.Run(t, gcc)

	app := exec.Command(dir + "/app")
	app.Env = []string{Setting, OutputVariable + "=" + filepath.Join(traces, "trace"), "LD_LIBRARY_PATH=" + dir + "/path"}
	testenv.Run(t, app)
	var processes []Process
	require.NoError(t, ReadDir(traces, func(p Process) { processes = append(processes, p) }))

	require.Len(t, processes, 2)
	assert.Equal(t, []string{dir + "/app", "again"}, []string{processes[0].Program, processes[1].Program})
	searched := processes[0].SearchPath
	assert.True(t, searched.Complete)
	assert.Contains(t, searched.LibraryPath, dir+"/path")
	assert.NotContains(t, searched.LibraryPath, dir)
	assert.Contains(t, searched.Others, dir)
	byName := map[string]Library{}
	for _, library := range processes[0].Libraries {
		byName[library.Name] = library
	}
	assert.Equal(t, Library{"libgood.so", dir + "/app", true, dir + "/path/libgood.so", search.LibraryPath, Loaded}, byName["libgood.so"])
	assert.Equal(t, Library{"liborphan.so", dir + "/app", true, dir + "/liborphan.so", search.RunPath, Mapped}, byName["liborphan.so"])
	assert.Equal(t, dir+"/liborphan.so", byName["libparent.so"].AskedBy)
	for name, want := range map[string]Outcome{"libc.so.6": Loaded, "libmissing.so": NotMapped, "libundefined.so": Mapped, "libparent.so": NotMapped} {
		require.Contains(t, byName, name)
		assert.Equal(t, want, byName[name].Outcome, name)
	}
	assert.Equal(t, []Unresolved{{NeededBy: dir + "/libundefined.so", Symbol: "gone"}}, processes[0].Errors)
}
