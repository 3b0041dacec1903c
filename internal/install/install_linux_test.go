package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/install/fetch"
	"github.com/cudaenv/cudaenv/internal/install/tree"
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
	return contents(f.t, dirs[0])
}

// withoutReceipt drops the one file that differs between two installations of the same parts.
func withoutReceipt(files map[string]string) map[string]string {
	files = maps.Clone(files)
	delete(files, store.ReceiptFile)
	return files
}

// requireNoLeftovers checks that the store holds only its lock and finished toolkits.
func (f *fixture) requireNoLeftovers() {
	f.t.Helper()
	entries, err := os.ReadDir(f.Store.ToolkitsDir())
	require.NoError(f.t, err)
	for _, entry := range entries {
		toolkit, ok := f.Store.ParseName(entry.Name())
		require.True(f.t, entry.Name() == ".lock" || ok && f.Store.HasReceipt(toolkit.Dir) && !tree.IsInterrupted(toolkit.Dir), entry.Name())
	}
}

func TestInstallAddAndRepair(t *testing.T) {
	t.Parallel()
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
	assert.Equal(t, withoutReceipt(whole), withoutReceipt(f.visible()))
	f.requireNoLeftovers()

	f.site = nil // What the store has needs no site.
	for _, version := range []string{"", "12", "12.4", "12.4.1"} {
		assert.Empty(t, f.install(version, "nvcc", "cublas-dev").Downloads)
	}
}

func TestFailureLeavesTheOldState(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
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

	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: unlimited.Max}))
	_, err := f.Uninstall(t.Context(), "12.4", "")
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	require.NoError(t, err, "uninstall writes nothing")
}

func TestInstallsAtOnce(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
	f := newFixture(t, "12.4.1")
	f.install("12.4")
	held, err := f.beginUpdate(t.Context())
	require.NoError(t, err)
	defer held.end()
	work, err := held.workDir()
	require.NoError(t, err)
	f.install("12.4") // This needs no lock.
	assert.DirExists(t, work, "the other update's files are not leftovers")
	ctx, cancel := context.WithCancel(t.Context())
	f.Report = statusFunc(func(line string) { assert.Contains(t, line, "Waiting"); cancel() })
	_, err = f.Install(ctx, request("12.4", "cublas"))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestUninstall(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "12.4.0", "12.4.1")
	_, err := f.Uninstall(t.Context(), "12.4", "")
	require.ErrorIs(t, err, errNotInstalled)
	assert.NoDirExists(t, f.Store.Dir)

	first, second := f.install("12.4.0").Toolkit, f.install("12.4.1").Toolkit
	for _, version := range []string{"12.4", "", "..", first.Dir} {
		_, err = f.Uninstall(t.Context(), version, "")
		require.ErrorIs(t, err, discover.ErrInvalid, version)
	}
	assert.Equal(t, Removal{Toolkit: first}, f.uninstall("12.4.0"))
	assert.NoDirExists(t, first.Dir)

	elsewhere := t.TempDir()
	testenv.WriteFile(t, elsewhere+"/data", "data", 0o755)
	testenv.WriteFile(t, second.Dir+"/include/mine.h", "mine", 0o755)
	require.NoError(t, os.Symlink(elsewhere, second.Dir+"/link"))
	assert.Equal(t, []string{"include/mine.h", "link"}, f.uninstall("12").Kept)
	assert.Equal(t, map[string]string{"include/mine.h": "mine", "link": elsewhere}, contents(t, second.Dir))
	assert.FileExists(t, elsewhere+"/data")
	assert.Nil(t, f.visible())

	_, err = f.Uninstall(t.Context(), "12.4.1", "")
	require.ErrorIs(t, err, errNotInstalled, "a directory with no receipt is not ours")
	f.install("12.4.1")
	assert.Equal(t, "mine", f.visible()["include/mine.h"])
}

func TestApproval(t *testing.T) {
	t.Parallel()
	f, errDeclined := newFixture(t, "12.4.1"), errors.New("declined")
	f.serve(func(_ http.ResponseWriter, r *http.Request) bool {
		return !assert.NotContains(t, r.URL.Path, ".tar.xz")
	})
	f.Approve = func(plan Plan) error {
		assert.Positive(t, plan.Size())
		return errDeclined
	}
	_, err := f.Install(t.Context(), request("12.4"))
	require.ErrorIs(t, err, errDeclined)
	assert.Nil(t, f.visible())
}

func (f *fixture) uninstall(version string) Removal {
	f.t.Helper()
	removals, err := f.Uninstall(f.t.Context(), version, "")
	require.NoError(f.t, err)
	require.Len(f.t, removals, 1)
	return removals[0]
}
