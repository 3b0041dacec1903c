package ldcache

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

func TestACacheThatShrinksWhileMappedIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cache")
	require.NoError(t, os.WriteFile(path, sample(), 0o600))
	file, size, err := binfile.Open(path)
	require.NoError(t, err)
	defer file.Close()
	data, unmap, err := contents(file, size)
	require.NoError(t, err)
	defer unmap()

	require.NoError(t, os.Truncate(path, 0))
	_, err = parseMapped(data, "amd64", "")
	require.ErrorIs(t, err, ErrDamaged)
}
