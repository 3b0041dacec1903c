//go:build !nodlopen

package dlinfo_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/dlinfo"
)

func TestModuleFileName(t *testing.T) {
	beside, far := os.Getenv("DLL_BESIDE"), os.Getenv("DLL_FAR")
	if beside == "" {
		t.Skip("needs the DLLs that TestUnderWine builds")
	}
	require.Greater(t, len(far), syscall.MAX_PATH)
	for name, want := range map[string]string{"BESIDE.dll": beside, far: far} {
		library, err := dlinfo.Open(name)
		require.NoError(t, err)
		assert.Equal(t, want, library.File())
		file, _ := dlinfo.Loaded(strings.ToUpper(filepath.Base(want)))
		assert.Equal(t, want, file)

		address, err := library.Symbol("answer")
		require.NoError(t, err)
		answer, _, _ := syscall.SyscallN(address)
		assert.EqualValues(t, 42, int32(answer))
		require.NoError(t, library.Close())
		assert.NotContains(t, dlinfo.LoadedFiles(), want)
	}
}
