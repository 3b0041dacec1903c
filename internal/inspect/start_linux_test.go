package inspect_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/inspect"
)

func (l *lab) starts(name string) bool {
	cmd := exec.Command(l.path(name))
	cmd.Env = l.environ()
	return cmd.Run() == nil
}

func TestProgramsThatCannotStart(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	good := lab.read(lab.program("app", build{modules: times(1, "sm_90")}))

	require.NoError(t, os.Chmod(lab.path("app"), 0o644))
	assert.False(t, lab.starts("app"))
	lab.run("sh", "-c", lab.expect("app", "9.0", inspect.Fails, "is not executable").Findings[0].Fix)
	assert.True(t, lab.starts("app"))
	lab.expect("app", "9.0", inspect.Runs)

	for name, c := range map[string]struct{ old, new, text string }{
		"glibc":       {"GLIBC_2.34\x00", "GLIBC_2.99\x00", "lacks version GLIBC_2.99"},
		"interpreter": {"/ld-linux", "/no-linux", "needs the interpreter /lib"},
	} {
		lab.write(name, string(bytes.ReplaceAll(good, []byte(c.old), []byte(c.new))))
		assert.False(t, lab.starts(name), name)
		lab.expect(name, "9.0", inspect.Fails, c.text)
	}
}

func TestAnOlderLibraryOnThePath(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	for _, file := range []string{"libnccl.so.2", "libengine.so"} {
		lab.library("old/"+file, build{defines: "unrelated"})
		lab.library("new/"+file, build{defines: "newFunction"})
		lab.program("app", build{needs: []string{"new/" + file}, calls: "newFunction", runpath: "$ORIGIN/new", modules: times(1, "sm_90")})
		lab.libraryPath = lab.path("old")
		lab.failsUntilFixed("app", "lacks newFunction and hides")
	}
}

func TestSymbolsOfALibrary(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	core := lab.library("dist/libcore.so", build{defines: "coreOld"})
	plugin := func(calls string) string {
		return lab.library("dist/libplugin.so", build{needs: []string{core}, calls: calls, runpath: "$ORIGIN", modules: times(1, "sm_90")})
	}
	lab.expect(plugin("coreNew"), "9.0", inspect.Fails, "needs another release of libcore.so", "lacks coreNew")
	lab.expect("dist", "9.0", inspect.Fails)
	lab.compile("dist/host", "int main(void) {}\n", build{defines: "coreNew"}, "-rdynamic")
	lab.expect("dist", "9.0", inspect.MayRun, "unless the file that loads it has the symbol")

	lab.expect(plugin("host_log"), "9.0", inspect.MayRun, "may run", "needs the symbol host_log", "cuda-env doctor -- ")
	for _, provided := range []string{"PyLong_FromLong", "getpid"} {
		assert.Empty(t, lab.check(plugin(provided), "9.0").Findings, provided)
	}

	// The driver's absence must not hide what another library lacks.
	driver, nccl := lab.library("absent/libcuda.so.1", build{defines: "cuInit"}), lab.library("dist/libnccl.so.2", build{})
	lab.expect(lab.library("dist/a.so", build{needs: []string{driver, nccl}, calls: "cuInit", runpath: "$ORIGIN"}), "", inspect.Runs)
	lab.expect(lab.library("dist/b.so", build{needs: []string{driver, nccl}, calls: "ncclMemFree", runpath: "$ORIGIN"}), "", inspect.Fails, "ncclMemFree")
}

// selfContained checks the verdict of Options.SelfContained, as expect does.
func (l *lab) selfContained(name string, verdict inspect.Verdict, texts ...string) *inspect.Report {
	l.Helper()
	l.contained = true
	defer func() { l.contained = false }()
	return l.expect(name, "", verdict, texts...)
}

func TestSelfContained(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	cudart, driver := lab.library("home/libcudart.so.12", build{}), lab.library("absent/libcuda.so.1", build{})
	app := func(runpath string) { lab.program("dist/bin/app", build{needs: []string{cudart}, runpath: runpath}) }

	app(lab.path("home"))
	report := lab.expect("dist", "", inspect.Runs, "from outside the directory", lab.path(cudart))
	assert.Equal(t, "libcudart.so.12", report.Outside[0].Name)
	lab.selfContained("dist", inspect.Fails, "needs libcudart.so.12", "cuda-env bundle ", "$ORIGIN/../cuda/lib")
	app("")
	lab.libraryPath = lab.path("home")
	lab.selfContained("dist", inspect.Fails)
	app("$ORIGIN/../../home")
	lab.selfContained("dist", inspect.Fails)

	app("$ORIGIN/../cuda/lib")
	carried := lab.path("dist/cuda/lib/libcudart.so.12")
	require.NoError(t, os.MkdirAll(filepath.Dir(carried), 0o755))
	require.NoError(t, os.Symlink("../../../home/libcudart.so.12", carried))
	lab.selfContained("dist", inspect.Fails, "does not come with it")
	require.NoError(t, os.Remove(carried))
	lab.write(carried, string(lab.read(cudart)))
	lab.library("dist/libplugin.so", build{needs: []string{driver}})
	assert.Empty(t, lab.selfContained("dist", inspect.Runs, "is self-contained").Findings)
	lab.libraryPath = ""
	assert.Empty(t, lab.check("dist", "").Outside)

	app("$ORIGIN/../../dist/cuda/lib") // It works only until the directory is renamed.
	lab.selfContained("dist", inspect.Fails, "although it is at")
	app("$ORIGIN/../linked/lib")
	require.NoError(t, os.Symlink(lab.path("dist/cuda"), lab.path("dist/linked")))
	lab.selfContained("dist", inspect.Fails, "although it is at")

	app("$ORIGIN/../cuda/lib")
	lab.program("dist/cuda/lib/uses-driver", build{needs: []string{lab.library("dist/cuda/lib/libcuda.so.1", build{})}, runpath: "$ORIGIN"})
	lab.selfContained("dist", inspect.MayRun, "gets the driver's library from cuda/lib/libcuda.so.1", "leave it out")
	require.NoError(t, os.Remove(lab.path("dist/cuda/lib/libcuda.so.1")))

	app(filepath.Dir(carried)) // It works only until the directory is moved.
	fix := lab.selfContained("dist", inspect.Fails, "although it is at cuda/lib/libcudart.so.12").Findings[0].Fix
	option := regexp.MustCompile(`-Wl,[^']*`).FindString(fix)
	lab.compile("dist/bin/app", "int main(void) {}\n", build{}, "-Wl,--no-as-needed", lab.path(cudart), option)
	require.NoError(t, os.Rename(lab.path("dist"), lab.path("moved")))
	assert.True(t, lab.starts("moved/bin/app"), fix)
	lab.selfContained("moved", inspect.Runs)

	// The system has libcrypt, but not every system does.
	lab.program("moved/tool", build{needs: []string{lab.library("absent/libcrypt.so.1", build{})}})
	lab.selfContained("moved", inspect.Fails, "tool: needs libcrypt.so.1")
}

// The program links no CUDA library, as one that opens them with dlopen does not.
func TestADirectorysProgramThatShowsNoCUDA(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	lab.library("dist/libplugin.so", build{modules: times(1, "sm_90")})
	own := lab.library("dist/libown.so", build{defines: "second"})
	lab.program("dist/app", build{needs: []string{own}, calls: "second", runpath: "$ORIGIN"})
	lab.expect("dist", "9.0", inspect.Runs)

	lab.library(own, build{defines: "first"})
	assert.False(t, lab.starts("dist/app"))
	lab.expect("dist", "9.0", inspect.Fails, "libown.so lacks second")
	lab.program("dist/tool", build{})
	lab.expect("dist", "9.0", inspect.MayRun, "libown.so lacks second")
}

func TestAProgramLoadsItsLibrariesForEachOther(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	cudart := lab.library("dist/lib/libcudart.so.12", build{})
	engine := lab.library("dist/lib/libengine.so", build{needs: []string{cudart}})
	lab.expect("dist", "", inspect.MayRun, "finds only if something has loaded lib/libcudart.so.12 first", "-rpath,$ORIGIN'")

	lab.program("dist/app", build{needs: []string{engine, cudart}, runpath: "$ORIGIN/lib"})
	assert.True(t, lab.starts("dist/app"))
	assert.Empty(t, lab.check("dist", "").Findings)

	// Nothing in this program's own headers shows that it uses CUDA.
	lab.program("dist/app", build{needs: []string{engine}})
	assert.False(t, lab.starts("dist/app"))
	lab.expect("dist", "", inspect.Fails, "app: needs libengine.so")
}

// The real libcudnn.so.9 has the names of its parts, without their number, among its constants.
func TestPartsOfCuDNN(t *testing.T) {
	t.Parallel()
	lab := newLab(t)
	lab.program("dist/app", build{})
	lab.compile("dist/libcudnn.so.9", `char part[] = "libcudnn_graph.so";`, build{}, "-shared")
	lab.selfContained("dist", inspect.Fails, "opens libcudnn_graph.so.9 at run time")
	lab.library("dist/libcudnn_graph.so.9", build{})
	lab.selfContained("dist", inspect.MayRun, "libcudnn_engines_precompiled.so.9")

	lab.library("dist/libcublas.so.12", build{needs: []string{lab.library("libcublasLt.so.12", build{})}})
	lab.selfContained("dist", inspect.Fails, "needs libcublasLt.so.12")
}
