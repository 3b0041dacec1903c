package install

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/store"
	"github.com/cudaenv/cudaenv/internal/testing/mirror"
	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

// visible returns the files of the one toolkit that the search would see, or nil.
func (f *fixture) visible() map[string]string {
	f.t.Helper()
	dirs, err := f.Store.Toolkits()
	require.NoError(f.t, err)
	if len(dirs) == 0 {
		return nil
	}
	require.Len(f.t, dirs, 1)
	return tree(f.t, dirs[0])
}

// requireNoLeftovers checks that the store holds only its lock and finished toolkits.
func (f *fixture) requireNoLeftovers() {
	f.t.Helper()
	entries, err := os.ReadDir(f.Store.ToolkitsDir())
	require.NoError(f.t, err)
	for _, entry := range entries {
		toolkit, ok := f.Store.ParseName(entry.Name())
		require.True(f.t, entry.Name() == ".lock" || ok && f.Store.HasReceipt(toolkit.Dir), entry.Name())
	}
}

func TestInstallAddAndRepair(t *testing.T) {
	f := newFixture(t, "12.4.1", "12.9.1")
	dir := f.install("12.4", "nvcc").Toolkit.Dir
	files := f.visible()
	delete(files, store.ReceiptFile)
	assert.Equal(t, map[string]string{
		"include/cuda_nvcc.h": "12.4.1", "include/cuda_cudart.h": "12.4.1", "include/cuda_cccl.h": "12.4.1",
		"lib64": "lib", "targets/x86_64-linux/include": "../../include", "targets/x86_64-linux/lib": "../../lib",
		"licenses/cuda_nvcc/LICENSE": "terms of cuda_nvcc", "licenses/cuda_cudart/LICENSE": "terms of cuda_cudart", "licenses/cuda_cccl/LICENSE": "terms of cuda_cccl",
	}, files)

	testenv.WriteFile(t, dir+"/include/mine.h", "mine", 0o755)
	before, err := os.Stat(dir + "/include/cuda_nvcc.h")
	require.NoError(t, err)
	added := f.install("12", "cublas")
	assert.Equal(t, dir, added.Toolkit.Dir, "the installed release is preferred to a newer one")
	assert.Equal(t, []string{"libcublas"}, names(added))
	after, err := os.Stat(dir + "/include/cuda_nvcc.h")
	require.NoError(t, err)
	assert.Equal(t, before.ModTime(), after.ModTime(), "builds stay up to date")

	whole := f.visible()
	assert.Equal(t, "mine", whole["include/mine.h"])
	require.NoError(t, os.Remove(dir+"/include/libcublas.h"))
	assert.Equal(t, []string{"libcublas"}, names(f.install("12.4", "nvcc")))
	assert.Equal(t, whole, f.visible())
	f.requireNoLeftovers()

	f.Site = nil // What the store has needs no site.
	for _, version := range []string{"", "12", "12.4", "12.4.1"} {
		assert.Empty(t, f.install(version, "nvcc", "cublas-dev").Downloads)
	}
}

// The files are those of store format 1. They must work in every later release.
func TestStoreOfFormat1(t *testing.T) {
	f := newFixture(t, "12.4.1")
	dir := fmt.Sprintf("%s/toolkits/12.4.1-nvidia-linux-%s", f.Store.Dir, runtime.GOARCH)
	testenv.WriteFile(t, f.Store.Dir+"/store-format", "1\n", 0o755)
	testenv.WriteFile(t, dir+"/bin/nvcc", "", 0o755)
	testenv.WriteFile(t, dir+"/cuda-env.json", `{"parts": [{"name": "cuda_nvcc", "version": "12.4.131", "sha256": "00", "files": ["bin/nvcc"]}], "links": ["lib64"]}`, 0o755)
	require.NoError(t, os.Symlink("lib", dir+"/lib64"))
	assert.Equal(t, []string{"cuda_cccl", "cuda_cudart"}, names(f.install("12.4", "nvcc")))

	testenv.WriteFile(t, f.Store.Dir+"/store-format", "2\n", 0o755)
	before := tree(t, f.Store.Dir)
	_, err := f.Install(t.Context(), Request{})
	require.ErrorIs(t, err, store.ErrFormat)
	_, _, err = f.Uninstall(t.Context(), "12.4", "")
	require.ErrorIs(t, err, store.ErrFormat)
	assert.Equal(t, before, tree(t, f.Store.Dir))
}

func TestFailureLeavesTheOldState(t *testing.T) {
	for name, c := range map[string]struct {
		spoil   func(f *fixture, cancel func())
		message string
	}{
		"changed archive": {func(f *fixture, _ func()) {
			file := f.mirror.Add("12.4.1", "libcublas")
			data, err := os.ReadFile(file)
			require.NoError(t, err)
			data[len(data)/2] ^= 1
			testenv.WriteFile(t, file, string(data), 0o755)
		}, "SHA-256"},
		"short archive":   {func(f *fixture, _ func()) { require.NoError(t, os.Truncate(f.mirror.Add("12.4.1", "libcublas"), 50)) }, "size is 50 bytes"},
		"empty archive":   {func(f *fixture, _ func()) { require.NoError(t, os.Truncate(f.mirror.Add("12.4.1", "libcublas"), 0)) }, "size is 0 bytes"},
		"missing archive": {func(f *fixture, _ func()) { require.NoError(t, os.Remove(f.mirror.Add("12.4.1", "libcublas"))) }, "not found"},
		"link outside":    {func(f *fixture, _ func()) { f.mirror.Add("12.4.1", "libcublas", mirror.Link("lib/x", "../..")) }, "outside the toolkit"},
		"link of another archive": {func(f *fixture, _ func()) {
			f.mirror.Add("12.4.1", "libcublas", mirror.Link("a/up", ".."))
			f.mirror.Add("12.4.1", "cuda_opencl", mirror.Link("a/up/out", "../.."))
		}, "must be a directory"},
		"huge manifest": {func(f *fixture, _ func()) {
			testenv.WriteFile(t, f.mirror.Dir+"/cuda/redist/redistrib_12.4.1.json", strings.Repeat(" ", 5<<20), 0o755)
		}, fetch.ErrTooLarge.Error()},
		"cut connection": {func(f *fixture, _ func()) {
			f.serve(func(w http.ResponseWriter, r *http.Request) bool {
				if strings.Contains(r.URL.Path, "libcublas") {
					panic(http.ErrAbortHandler)
				}
				return false
			})
		}, "--from conda-forge"},
		"interrupt": {func(f *fixture, cancel func()) { f.Report = statusFunc(func(string) { cancel() }) }, "canceled"},
	} {
		for _, installed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", installed: ", installed), func(t *testing.T) {
				f := newFixture(t, "12.4.1")
				if installed {
					f.install("12.4")
				}
				before := f.visible()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				c.spoil(f, cancel)
				_, err := f.Install(ctx, request("12.4", "cublas", "cuda_opencl"))
				require.ErrorContains(t, err, c.message)
				assert.Equal(t, before, f.visible())
				f.requireNoLeftovers()
			})
		}
	}
}

func TestUsersFileIsNeverReplaced(t *testing.T) {
	f := newFixture(t, "12.4.1")
	mine := f.install("12.4").Toolkit.Dir + "/include/libcublas.h"
	testenv.WriteFile(t, mine, "mine", 0o755)
	_, err := f.Install(t.Context(), request("12.4", "cublas"))
	require.ErrorContains(t, err, mine+" is in the way")
	assert.Equal(t, "mine", f.visible()["include/libcublas.h"])
}

// A limit on file size stands in for a full disk. The lower one stops an archive's file, and the higher the receipt.
func TestFullDisk(t *testing.T) {
	if !testenv.InChild() {
		testenv.RunInChild(t)
		return
	}
	f := newFixture(t, "12.4.1")
	f.install("12.4")
	before := f.visible()
	var unlimited syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	for _, limit := range []uint64{3, 100} {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: unlimited.Max}))
		_, err := f.Install(t.Context(), request("12.4", "cublas"))
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
		require.ErrorIs(t, err, syscall.EFBIG)
		assert.Equal(t, before, f.visible())
		f.requireNoLeftovers()
	}
	assert.Equal(t, []string{"libcublas"}, names(f.install("12.4", "cublas")))
}

func TestInstallsAtOnce(t *testing.T) {
	f := newFixture(t, "12.4.1")
	var group sync.WaitGroup
	wanted := []string{"nvcc", "cublas", "cusparse", "nvcc", "cublas", "nvrtc"}
	downloads := make([][]string, len(wanted))
	for i, name := range wanted {
		group.Go(func() {
			plan, err := f.Install(t.Context(), request("12.4", name))
			assert.NoError(t, err)
			downloads[i] = names(plan)
		})
	}
	group.Wait()
	assert.ElementsMatch(t, strings.Fields("cuda_cccl cuda_cudart cuda_nvcc cuda_nvrtc libcublas libcusparse libnvjitlink"),
		slices.Concat(downloads...), "each archive is downloaded once")
	assert.Empty(t, f.install("12.4", wanted...).Downloads)
	f.requireNoLeftovers()
}

func TestWaitingForTheLockCanBeInterrupted(t *testing.T) {
	f := newFixture(t, "12.4.1")
	f.install("12.4")
	held, err := f.beginUpdate(t.Context())
	require.NoError(t, err)
	defer held.end()
	f.install("12.4") // This needs no lock.
	assert.DirExists(t, held.work(""), "the other update's files are not leftovers")
	ctx, cancel := context.WithCancel(t.Context())
	f.Report = statusFunc(func(line string) { assert.Contains(t, line, "Waiting"); cancel() })
	_, err = f.Install(ctx, request("12.4", "cublas"))
	assert.ErrorIs(t, err, context.Canceled)
}

// The child installs, adds and uninstalls in a loop, and is killed at many moments. Any timing must pass.
func TestKill(t *testing.T) {
	const variable = "CUDAENV_TEST_KILL_MIRROR"
	if address := os.Getenv(variable); address != "" {
		fmt.Print("!")
		for f, start := fixtureAt(t, address), time.Now(); time.Since(start) < time.Minute; {
			f.install("12.4")
			f.install("12.4", "cusolver")
			_, _, err := f.Uninstall(t.Context(), "12.4", "")
			require.NoError(t, err)
		}
		return
	}
	f := newFixture(t, "12.4.1")
	start := time.Now()
	f.install("12.4")
	old := f.visible()
	f.install("12.4", "cusolver")
	next, cycle := f.visible(), min(time.Since(start), 50*time.Millisecond)
	const kills = 40
	for i := range time.Duration(kills) {
		_, _, err := f.Uninstall(t.Context(), "12.4", "")
		require.NoError(t, err)
		child := exec.Command(os.Args[0], "-test.run=^TestKill$")
		child.Env = append(os.Environ(), variable+"="+f.address)
		started, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		_, _ = started.Read(make([]byte, 1))
		time.Sleep(2 * cycle * i / kills)
		require.NoError(t, child.Process.Kill())
		require.ErrorContains(t, child.Wait(), "killed")

		seen := f.visible()
		require.True(t, seen == nil || maps.Equal(seen, old) || maps.Equal(seen, next), "%v", seen)
		f.install("12.4")
		f.requireNoLeftovers()
	}
}

// Windows and NFS replace a toolkit in three renames, and conda changes it in place. These are the states in between.
func TestInterruptedReplacement(t *testing.T) {
	for _, state := range []string{"moved away", "being changed", "finished"} {
		f := newFixture(t, "12.4.1")
		dir := f.install("12.4").Toolkit.Dir
		want := f.visible()
		u, err := f.beginUpdate(t.Context())
		require.NoError(t, err)
		if state == "moved away" {
			require.NoError(t, os.Rename(dir, dir+store.PreviousSuffix))
		} else {
			require.NoError(t, u.detach(dir))
			testenv.WriteFile(t, dir+"/new", "new", 0o755)
		}
		if state == "finished" {
			testenv.WriteFile(t, filepath.Join(dir, store.ReceiptFile), want[store.ReceiptFile], 0o755)
			want["new"] = "new"
		}
		require.NoError(t, u.lock.Unlock())
		assert.Equal(t, want, f.visible(), state)
		assert.Equal(t, Plan{Toolkit: f.Store.Toolkit("12.4.1", store.NVIDIA)}, f.install("12.4"), state)
		assert.Equal(t, want, f.visible(), state)
		f.requireNoLeftovers()
	}
}

func TestUninstall(t *testing.T) {
	f := newFixture(t, "12.4.0", "12.4.1")
	_, _, err := f.Uninstall(t.Context(), "12.4", "")
	require.ErrorIs(t, err, ErrNotInstalled)
	assert.NoDirExists(t, f.Store.Dir)

	first, second := f.install("12.4.0").Toolkit, f.install("12.4.1").Toolkit
	for _, version := range []string{"12.4", "", "..", first.Dir} {
		_, _, err = f.Uninstall(t.Context(), version, "")
		require.ErrorIs(t, err, discover.ErrInvalid, version)
	}
	removed, kept, err := f.Uninstall(t.Context(), "12.4.0", "")
	require.NoError(t, err)
	assert.Equal(t, first, removed)
	assert.Empty(t, kept)
	assert.NoDirExists(t, first.Dir)

	elsewhere := t.TempDir()
	testenv.WriteFile(t, elsewhere+"/data", "data", 0o755)
	testenv.WriteFile(t, second.Dir+"/include/mine.h", "mine", 0o755)
	require.NoError(t, os.Symlink(elsewhere, second.Dir+"/link"))
	_, kept, err = f.Uninstall(t.Context(), "12", "")
	require.NoError(t, err)
	assert.Equal(t, []string{"include/mine.h", "link"}, kept)
	assert.Equal(t, map[string]string{"include/mine.h": "mine", "link": elsewhere}, tree(t, second.Dir))
	assert.FileExists(t, elsewhere+"/data")
	assert.Nil(t, f.visible())

	_, _, err = f.Uninstall(t.Context(), "12.4.1", "")
	require.ErrorIs(t, err, ErrNotInstalled, "a directory with no receipt is not ours")
	f.install("12.4.1")
	assert.Equal(t, "mine", f.visible()["include/mine.h"])
}
