package view

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

func storeAt(t *testing.T, dir string) store.Store {
	home, err := store.Locate(host.WithEnviron(host.Real(), []string{store.HomeVariable + "=" + dir}))
	require.NoError(t, err)
	return home
}

func sample(root string, names ...string) *View {
	v := New(root)
	v.LinkEach("lib", "/first", names)
	v.LinkEach("lib", "/second", names[:1])
	v.Link("lib64", "lib")
	v.Write("a/b/note", "text")
	return v
}

func mustMake(t *testing.T, v *View, home store.Store) string {
	dir, err := v.Make(home, "test")
	require.NoError(t, err)
	return dir
}

func TestContent(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	dir := mustMake(t, sample("/root", "x", "y"), storeAt(t, t.TempDir()))
	for name, want := range map[string]string{store.ViewOrigin: "/root", "lib/x": "/first/x", "lib64/y": "/first/y"} {
		target, err := os.Readlink(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, want, target)
	}
	note, _ := os.ReadFile(filepath.Join(dir, "a/b/note"))
	assert.Equal(t, "text", string(note))
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o755), info.Mode().Perm(), "other users of the store can read it")
}

func TestNamedByContent(t *testing.T) {
	home := storeAt(t, t.TempDir())
	dir := mustMake(t, sample("/root", "x", "y"), home)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mark"), nil, 0o644))
	assert.FileExists(t, filepath.Join(mustMake(t, sample("/root", "x", "y"), home), "mark"), "it is reused")
	for _, other := range []*View{sample("/other", "x", "y"), sample("/root", "x"), sample("/root", "xy"), sample("/root", "x", "y", "z")} {
		assert.NotEqual(t, dir, mustMake(t, other, home))
	}
}

func TestADamagedViewIsMadeAgain(t *testing.T) {
	home := storeAt(t, t.TempDir())
	dir := mustMake(t, sample("/root", "x"), home)
	for _, lost := range []string{".", store.ViewOrigin, "lib", "lib/x", "a/b/note"} {
		require.NoError(t, os.RemoveAll(filepath.Join(dir, lost)))
		require.Equal(t, dir, mustMake(t, sample("/root", "x"), home))
		for _, name := range []string{lost, "lib/x"} {
			_, err := os.Lstat(filepath.Join(dir, name))
			assert.NoError(t, err, lost)
		}
	}
	require.NoError(t, os.WriteFile(dir+"/lib/mine", nil, 0o644))
	require.NoError(t, os.Truncate(dir+"/a/b/note", 0))
	mustMake(t, sample("/root", "x"), home)
	note, _ := os.ReadFile(dir + "/a/b/note")
	assert.Equal(t, "text", string(note))
	assert.FileExists(t, dir+"/lib/mine")
}

func TestNeverSeenHalfMade(t *testing.T) {
	home, names := storeAt(t, t.TempDir()), make([]string, 100)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	v := sample("/root", names...)
	lib := filepath.Join(home.ViewsDir(), "test-"+v.digest(), "lib")
	var makers, watcher sync.WaitGroup
	var done atomic.Bool
	watcher.Go(func() {
		for !done.Load() {
			if entries, err := os.ReadDir(lib); err == nil && !assert.Len(t, entries, len(names)) {
				return
			}
		}
	})
	for range 20 {
		makers.Go(func() {
			_, err := v.Make(home, "test")
			entries, _ := os.ReadDir(lib)
			assert.NoError(t, err)
			assert.Len(t, entries, len(names))
		})
	}
	makers.Wait()
	done.Store(true)
	watcher.Wait()
	left, _ := os.ReadDir(home.ViewsDir())
	assert.Len(t, left, 1, "no unfinished tree is left")
}

func TestAStoreThatCannotBeWritten(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "views"), nil, 0o644))
	_, err := sample("/root", "x").Make(storeAt(t, dir), "test")
	assert.ErrorContains(t, err, store.HomeVariable)

	require.NoError(t, os.WriteFile(filepath.Join(dir, "store-format"), []byte("99\n"), 0o644))
	_, err = sample("/root", "x").Make(storeAt(t, dir), "test")
	assert.ErrorIs(t, err, store.ErrFormat)
}

func TestRemoveAll(t *testing.T) {
	home := storeAt(t, t.TempDir())
	plain, used, old := mustMake(t, sample("/cuda", "x"), home), mustMake(t, sample("/cuda/sub", "x"), home), mustMake(t, New("/cuda"), home)
	other := mustMake(t, sample("/cuda-2", "x"), home)
	require.NoError(t, errors.Join(os.Symlink("x", used+"/lib/mine"), os.WriteFile(used+"/a/b/note", []byte("edited"), 0o644), os.Remove(old+"/"+listFile)))
	RemoveAll(home, "/cuda")
	assert.NoDirExists(t, plain)
	assert.NoDirExists(t, old)
	assert.FileExists(t, other+"/a/b/note")
	assert.FileExists(t, used+"/a/b/note")
	left, _ := filepath.Glob(used + "/l*/*")
	assert.Equal(t, []string{used + "/lib/mine"}, left)
}
