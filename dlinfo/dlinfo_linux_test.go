//go:build !nodlopen

package dlinfo_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

const answerSource = "int answer(void) { return 42; }"

func TestBareNameGivesTheTrueDirectory(t *testing.T) {
	if !testenv.InChild() {
		dir, links := t.TempDir(), t.TempDir()
		file := testenv.SharedLibrary(t, filepath.Join(dir, "libanswer.so.1.2"), answerSource, "-Wl,-soname,libanswer.so.1")
		require.NoError(t, os.Symlink(file, filepath.Join(links, "libanswer.so")))
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+links, "TRUE_DIR="+dir)
		return
	}
	want := filepath.Join(os.Getenv("TRUE_DIR"), "libanswer.so.1.2")
	_, loaded := dlinfo.Loaded("libanswer.so")
	require.False(t, loaded)
	library, err := dlinfo.Open("libanswer.so")
	require.NoError(t, err)
	assert.Equal(t, want, library.File())
	assert.Equal(t, os.Getenv("TRUE_DIR"), library.Dir())
	assert.Contains(t, dlinfo.LoadedFiles(), want)
	for _, name := range []string{"libanswer.so", "libanswer.so.1", "libanswer.so.1.2", want} {
		file, _ := dlinfo.Loaded(name)
		assert.Equal(t, want, file, name)
	}

	address, err := library.Symbol("answer")
	require.NoError(t, err)
	answer, _, _ := purego.SyscallN(address)
	assert.EqualValues(t, 42, int32(answer))
	_, err = library.Symbol("question")
	require.ErrorIs(t, err, dlinfo.ErrNoSymbol)
	assert.ErrorContains(t, err, "question in "+want)

	require.NoError(t, library.Close())
	assert.NotContains(t, dlinfo.LoadedFiles(), want)
	assert.ErrorIs(t, library.Close(), dlinfo.ErrClosed)
	_, err = library.Symbol("answer")
	assert.ErrorIs(t, err, dlinfo.ErrClosed)
}

func TestFilesThatWouldCrashOrHangTheLoader(t *testing.T) {
	if !testenv.InChild() {
		dir := t.TempDir()
		require.NoError(t, os.Truncate(testenv.SharedLibrary(t, filepath.Join(dir, "libcut.so"), answerSource), 5000))
		require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "libpipe.so"), 0o600))
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+dir)
		return
	}
	for name, cause := range map[string]string{"libcut.so": "truncated", "libpipe.so": "not a regular file", "libabsent.so": "o such file"} {
		for _, asked := range []string{name, filepath.Join(os.Getenv("LD_LIBRARY_PATH"), name)} {
			_, err := dlinfo.Open(asked)
			assert.ErrorContains(t, err, cause)
			_, loaded := dlinfo.Loaded(asked)
			assert.False(t, loaded)
		}
	}
}

// Below each directory of its path, glibc first tries those of builds for certain processors.
func TestDamagedBuildForAProcessor(t *testing.T) {
	files := map[string]string{"libnew.so": "glibc-hwcaps/x86-64-v2", "libold.so": "tls/x86_64"}
	if !testenv.InChild() {
		dir := t.TempDir()
		for name, variant := range files {
			require.NoError(t, os.Truncate(testenv.SharedLibrary(t, filepath.Join(dir, variant, name), answerSource), 5000))
		}
		testenv.RunInChild(t, "LD_LIBRARY_PATH="+dir)
		return
	}
	for name, variant := range files {
		_, err := dlinfo.Open(name)
		assert.ErrorContains(t, err, variant+"/"+name+": the file is truncated")
	}
}

func TestManyGoroutines(t *testing.T) {
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 20 {
				library, err := dlinfo.Open("libm.so.6")
				if !assert.NoError(t, err) {
					return
				}
				assert.Contains(t, dlinfo.LoadedFiles(), library.File())
				assert.NoError(t, library.Close())
			}
		})
	}
	group.Wait()
}

func TestBadInput(t *testing.T) {
	for _, name := range []string{"", "libm.so.6\x00"} {
		_, err := dlinfo.Open(name)
		assert.Error(t, err)
	}
	for _, library := range []*dlinfo.Library{nil, {}} {
		_, err := library.Symbol("x")
		assert.ErrorIs(t, err, dlinfo.ErrClosed)
		assert.ErrorIs(t, library.Close(), dlinfo.ErrClosed)
		assert.Empty(t, library.Dir())
	}
}

func TestUnderWine(t *testing.T) {
	dir := t.TempDir()
	source := "__declspec(dllexport) " + answerSource
	testenv.DLL(t, filepath.Join(dir, "beside.dll"), source)
	long := testenv.DLL(t, filepath.Join(dir, strings.Repeat("long näme/", 30), "far.dll"), source)
	program := filepath.Join(dir, "dlinfo.exe")
	testenv.BuildTests(t, program, []string{"GOOS=windows", "GOARCH=amd64"}, "./dlinfo")
	cmd := testenv.Wine(t, program, "-test.v")
	cmd.Env = append(cmd.Env, "DLL_BESIDE="+testenv.WinePath(filepath.Join(dir, "beside.dll")), "DLL_FAR="+testenv.WinePath(long))
	assert.Contains(t, testenv.Run(t, cmd), "--- PASS: TestModuleFileName")
}
