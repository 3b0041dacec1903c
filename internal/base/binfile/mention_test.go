package binfile

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var prefixes = []string{"+cuda", "libcublasLt.so."}

type countingReader struct {
	io.ReaderAt
	bytes int
}

func (c *countingReader) ReadAt(data []byte, offset int64) (int, error) {
	c.bytes += len(data)
	return c.ReaderAt.ReadAt(data, offset)
}

func TestMentionSkipsTheGPUCode(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil || runtime.GOOS != "linux" {
		t.Skip("needs gcc for Linux")
	}
	library := filepath.Join(t.TempDir(), "lib.so")
	gcc := exec.Command("gcc", "-shared", "-xc", "-", "-o", library)
	gcc.Stdin = strings.NewReader(`const char code[8 << 20] __attribute__((section(".nv_fatbin"))) = "+cuda11.0";
		const char format[] = "libcublasLt.so.%d", name[] = "libcublasLt.so.13";`)
	require.NoError(t, gcc.Run())
	data, err := os.ReadFile(library)
	require.NoError(t, err)
	reader := &countingReader{ReaderAt: bytes.NewReader(data)}
	text, err := Mention(reader, prefixes)
	require.NoError(t, err)
	assert.Equal(t, "libcublasLt.so.13", text)
	assert.Less(t, reader.bytes, 64<<10)

	for size := 0; size < len(data); size = size*2 + 7 {
		text, _ := Mention(bytes.NewReader(data[:size]), prefixes)
		assert.Empty(t, text, "cut at %d", size)
	}
}

func TestMentionAcrossBlocks(t *testing.T) {
	const text = "+cuda12.9"
	for shift := range len(text) + 2 {
		found, err := scan(strings.NewReader(strings.Repeat("x", 64<<10-shift)+text), prefixes)
		require.NoError(t, err)
		assert.Equal(t, text, found, shift)
	}
}
