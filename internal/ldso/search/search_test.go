package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// Package ldso compares the order with the real loader's. These tests cover what this machine cannot show.

func TestMultiarchDirs(t *testing.T) {
	for goarch, dir := range map[string]string{
		"amd64": "/usr/lib/x86_64-linux-gnu", "arm64": "/usr/lib/aarch64-linux-gnu", "ppc64le": "/usr/lib/powerpc64le-linux-gnu",
	} {
		assert.Equal(t, dir, search.MultiarchDir(goarch))
		assert.Contains(t, search.DistributionOf(goarch, true).Dirs, dir)
		assert.True(t, search.IsSystemDir(dir))
		assert.False(t, search.IsSystemDir(dir+"/nvidia"))
	}
	assert.False(t, search.IsSystemDir("/usr/lib/gcc/x86_64-linux-gnu"))
}

func TestTokens(t *testing.T) {
	fedora := search.DistributionOf("arm64", false)
	for entry, want := range map[string]string{
		"$ORIGIN/../${LIB}": "/app/../lib64",
		"/a/$PLATFORM-1":    "/a/aarch64-1",
		"/a/$LIBRARY/$":     "/a/$LIBRARY/$",
		"/a/${HOME}/${LIB":  "/a/${HOME}/${LIB",
	} {
		assert.Equal(t, want, fedora.Expand(entry, "/app"))
		assert.Equal(t, want != entry, search.TokenIn(entry) != "", entry)
	}
}
