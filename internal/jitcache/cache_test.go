package jitcache

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func newCache(t *testing.T) *Cache {
	return &Cache{Dir: filepath.Join(t.TempDir(), "kernels"), Limit: 1 << 20}
}

func TestLocate(t *testing.T) {
	t.Setenv(DirVariable, t.TempDir())
	for value, isOn := range map[string]bool{"": true, "0": true, "False": true, "1": false, "true": false, "1\r": false} {
		t.Setenv(OffVariable, value)
		assert.Equal(t, isOn, Default() != nil, value)
	}
	for _, name := range []string{DirVariable, "HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, "")
	}
	_, err := Locate()
	assert.ErrorContains(t, err, "set "+DirVariable)
}

func TestEveryDamageIsAMiss(t *testing.T) {
	c, key, parts := newCache(t), Sum("a"), []string{"one", "", "three"}
	require.Nil(t, c.Get(key))
	c.Put(key, parts...)
	require.Equal(t, parts, c.Get(key))
	whole, err := os.ReadFile(c.file(key))
	require.NoError(t, err)
	for i := range whole {
		flipped := []byte(string(whole))
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			require.NoError(t, os.WriteFile(c.file(key), damaged, 0o600))
			require.Nil(t, c.Get(key))
		}
	}
	c.Put(key, parts...)
	require.Equal(t, parts, c.Get(key))
	require.NoError(t, os.Rename(c.file(key), c.file(Sum("b"))))
	assert.Nil(t, c.Get(Sum("b")), "an entry under another's name")
}

func TestUnusableDirectory(t *testing.T) {
	c := newCache(t)
	require.NoError(t, os.WriteFile(c.Dir, []byte("mine"), 0o600))
	c.Put(Sum(), "x")
	assert.Nil(t, c.Get(Sum()))
	assert.ErrorContains(t, c.Check(), "not a directory")
}

func TestOnlyPrivateFilesAreUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has access lists instead")
	}
	c := newCache(t)
	c.Put(Sum(), "x")
	for file, want := range map[string]os.FileMode{c.Dir: 0o700, c.file(Sum()): 0o600} {
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm())
	}
	require.NoError(t, os.Chmod(c.file(Sum()), 0o666))
	assert.Nil(t, c.Get(Sum()))
	require.NoError(t, os.Chmod(c.Dir, 0o777))
	c.Put(Sum("new"), "x")
	assert.NoFileExists(t, c.file(Sum("new")))
}

func TestSizeIsBounded(t *testing.T) {
	c, favorite, old := newCache(t), Sum("favorite"), time.Now().Add(-48*time.Hour)
	abandoned, err := c.CreateTemp()
	require.NoError(t, err)
	require.NoError(t, abandoned.Close())
	require.NoError(t, os.Chtimes(abandoned.Name(), old, old))
	c.Put(favorite, "x")
	require.NoError(t, os.Chtimes(c.file(favorite), old, old))
	require.NotNil(t, c.Get(favorite))
	for i := range 200 {
		key, when := Sum(fmt.Sprint(i)), old.Add(time.Duration(i)*time.Second)
		c.Put(key, strings.Repeat("x", 20_000))
		require.NoError(t, os.Chtimes(c.file(key), when, when))
		_, size, err := c.Usage()
		require.NoError(t, err)
		require.LessOrEqual(t, size, c.Limit)
	}
	assert.NotNil(t, c.Get(favorite), "the oldest entry, but recently used")
	assert.NotNil(t, c.Get(Sum("170")))
	assert.Nil(t, c.Get(Sum("0")))
	assert.NoFileExists(t, abandoned.Name())
	c.Put(Sum("huge"), strings.Repeat("x", int(c.Limit)))
	assert.NoFileExists(t, c.file(Sum("huge")))
}

// Processes write, read, evict and clear the same few keys. An entry is either absent or right.
func TestConcurrentProcesses(t *testing.T) {
	if !testenv.InChild() {
		t.Parallel()
		var group sync.WaitGroup
		dir := t.TempDir()
		for range 4 {
			group.Go(func() { testenv.RunInChild(t, "SHARED="+dir) })
		}
		group.Wait()
		return
	}
	c, hits := &Cache{Dir: filepath.Join(os.Getenv("SHARED"), "kernels"), Limit: 1 << 20}, 0
	for i := range 500 {
		name := fmt.Sprint(i % 7)
		content := strings.Repeat(name, 60_000)
		c.Put(Sum(name), content)
		if got := c.Get(Sum(name)); got != nil {
			require.True(t, len(got) == 1 && got[0] == content)
			hits++
		}
		if i%100 == 0 {
			require.NoError(t, c.Clear())
		}
	}
	assert.Positive(t, hits)
}
