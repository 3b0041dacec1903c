package binfile

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func check(t *testing.T, content []byte, goos, goarch string) error {
	info, err := InspectReader(bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return info.Check(goos, goarch)
}

func TestEveryCutOfALibrary(t *testing.T) {
	content, err := os.ReadFile(testenv.SharedLibrary(t, filepath.Join(t.TempDir(), "x.so"), "int x = 1;"))
	require.NoError(t, err)
	file, err := elf.NewFile(bytes.NewReader(content))
	require.NoError(t, err)
	var needed int
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			needed = max(needed, int(segment.Off+segment.Filesz))
		}
	}
	for length := 4; length < needed; length++ {
		require.ErrorIs(t, check(t, content[:length], "linux", runtime.GOARCH), ErrTruncated, length)
	}
	assert.NoError(t, check(t, content[:needed], "linux", runtime.GOARCH))
	assert.ErrorIs(t, check(t, content, "linux", "ppc64le"), ErrForeign)
	assert.ErrorIs(t, check(t, content, "windows", runtime.GOARCH), ErrForeign)
}

func TestDLL(t *testing.T) {
	content, err := os.ReadFile(testenv.DLL(t, filepath.Join(t.TempDir(), "x.dll"), "int x = 1;", "-s"))
	require.NoError(t, err)
	assert.NoError(t, check(t, content, "windows", "amd64"))
	assert.ErrorIs(t, check(t, content, "windows", "arm64"), ErrForeign)
	for _, length := range []int{2, 100, 500, len(content) - 1} {
		assert.ErrorIs(t, check(t, content[:length], "windows", "amd64"), ErrTruncated, length)
	}
}

func TestNoBinaries(t *testing.T) {
	assert.ErrorIs(t, check(t, nil, "linux", "amd64"), ErrEmpty)
	assert.ErrorIs(t, check(t, []byte("#!/bin/sh\n"), "linux", "amd64"), ErrNotBinary)
	_, err := Inspect(t.TempDir())
	assert.ErrorIs(t, err, ErrNotRegular)
}

func TestRealStubs(t *testing.T) {
	dirs := []string{filepath.Join(testenv.Debian(t), "usr/lib/x86_64-linux-gnu")}
	for _, release := range []string{"12.4", "12.9", "13.0"} {
		dirs = append(dirs, filepath.Join(testenv.Conda(t, release), "targets/x86_64-linux/lib"))
	}
	for _, dir := range dirs {
		for name, want := range map[string]bool{"stubs/libcuda.so": true, "stubs/libnvrtc.so": true, "libnvrtc.so": false, "libcudart.so": false} {
			info, err := Inspect(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, Info{Format: ELF, Arch: "amd64", Stub: want}, info, "%s/%s", dir, name)
		}
	}
}

func FuzzInspect(f *testing.F) {
	f.Add(append([]byte("\x7fELF\x02\x01"), make([]byte, 120)...))
	f.Add(append(append([]byte("MZ"), make([]byte, 58)...), "\x40\x00\x00\x00PE\x00\x00\x64\x86\x01\x00................"...))
	f.Fuzz(func(t *testing.T, content []byte) {
		if check(t, content, "linux", "amd64") == nil {
			require.True(t, bytes.HasPrefix(content, []byte("\x7fELF")))
		}
	})
}
