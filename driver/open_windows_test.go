package driver_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
)

func TestOpenFindsTheDLL(t *testing.T) {
	if d, err := driver.Open(); err == nil {
		require.NoError(t, d.Close())
		t.Skip("this machine's own driver comes first")
	}
	good := doubleFile(t)
	content := must(os.ReadFile(good))
	var path string
	for _, bad := range [][]byte{{}, content[:len(content)/8]} {
		file := writeDLL(t, bad)
		require.ErrorContains(t, errorOf(driver.OpenFile(file)), file)
		path += filepath.Dir(file) + ";"
	}
	t.Setenv("PATH", path+filepath.Dir(good))
	d := must(driver.Open())
	require.True(t, os.SameFile(must(os.Stat(good)), must(os.Stat(d.File()))), d.File())
	require.Equal(t, 1, must(d.DeviceCount()))
	require.NoError(t, d.Close())
	require.NotContains(t, dlinfo.LoadedFiles(), d.File())
}
