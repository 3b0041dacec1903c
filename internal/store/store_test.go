package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	locate := func(home, xdg string) (string, error) {
		t.Setenv(store.HomeVariable, home)
		t.Setenv("XDG_DATA_HOME", xdg)
		s, err := store.Locate(host.Real())
		return s.Dir, err
	}
	t.Setenv("HOME", dir)
	t.Setenv("LOCALAPPDATA", filepath.Join(dir, ".local", "share"))
	for _, c := range [][3]string{
		{dir, dir, dir},
		{`"` + dir + "\"\r", "", dir},
		{"", dir, filepath.Join(dir, "cuda-env")},
		{"", "relative", filepath.Join(dir, ".local", "share", "cuda-env")},
	} {
		got, err := locate(c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, c[2], got)
	}
	_, err := locate("~/cuda", dir)
	assert.ErrorIs(t, err, store.ErrNoHome)
}

func TestInstalled(t *testing.T) {
	t.Setenv(store.HomeVariable, t.TempDir())
	s, err := store.Locate(host.Real())
	require.NoError(t, err)
	require.NoError(t, s.Create(s.ToolkitsDir()))
	want := []store.Toolkit{s.Toolkit("12.10.0", store.NVIDIA), s.Toolkit("12.4.1", store.NVIDIA), s.Variant("12.4.1", store.NVIDIA, 2), s.Toolkit("12.4", store.CondaForge)}
	compiler := s.Toolkit(store.CompilerRelease(13), store.CondaForge)
	for _, dir := range []string{want[0].Dir, want[1].Dir, want[1].Dir + store.PreviousSuffix, want[2].Dir, want[3].Dir,
		want[0].Dir + "-copy", want[0].Dir + "-02", compiler.Dir, filepath.Join(s.ToolkitsDir(), "13.0.2-nvidia-plan9-mips")} {
		require.NoError(t, os.MkdirAll(dir, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, store.ReceiptFile), nil, 0o644))
	}
	require.NoError(t, os.Mkdir(s.Toolkit("13.0.2", store.NVIDIA).Dir, 0o755))
	got, err := s.Installed()
	require.NoError(t, err)
	assert.Equal(t, want, got)
	got, err = s.InstalledCompilers()
	require.NoError(t, err)
	assert.Equal(t, []store.Toolkit{compiler}, got)

	for _, format := range []string{"2\n", "one"} {
		require.NoError(t, os.WriteFile(filepath.Join(s.Dir, "store-format"), []byte(format), 0o644))
		_, err = s.Installed()
		require.ErrorIs(t, err, store.ErrFormat)
		require.ErrorIs(t, s.Create(s.ToolkitsDir()), store.ErrFormat)
	}
}
