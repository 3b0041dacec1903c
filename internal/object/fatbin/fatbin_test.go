package fatbin_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/object/fatbin"
	"github.com/cudaenv/cudaenv/internal/testing/fatbintest"
)

func read(data []byte) ([]fatbin.Module, error) {
	return fatbin.Read(bytes.NewReader(data), int64(len(data)), 64)
}

func TestReadListsEachModule(t *testing.T) {
	data := slices.Concat(fatbintest.Fatbin("sm_80 compute_80:8.4"), make([]byte, 24), fatbintest.Fatbin("sm_90a sm_100f"))
	modules, err := read(data)
	require.NoError(t, err)
	require.Len(t, modules, 2)
	assert.Equal(t, "[sm_80 compute_80] [sm_90a sm_100f]", fmt.Sprint(modules[0].Images, modules[1].Images))
	assert.Equal(t, "8.4", modules[0].Images[1].ISA.String())
	assert.Equal(t, 12, modules[0].CUDAMajor)

	// Search reads 64 KiB at a time, so put a fatbin at each offset around that.
	for offset := 64<<10 - 20; offset < 64<<10+4; offset++ {
		file := slices.Concat(bytes.Repeat([]byte("x"), offset), data, []byte("the rest of the file"))
		searched, err := fatbin.Search(bytes.NewReader(file), int64(len(file)))
		require.NoError(t, err)
		assert.Equal(t, modules, searched)
	}
}

func TestReadRefusesDamage(t *testing.T) {
	whole := fatbintest.Fatbin("sm_80 sm_90 compute_90:8.4")
	for size := 1; size < len(whole); size++ {
		_, err := read(whole[:size])
		assert.Error(t, err, "cut to %d bytes", size)
	}
	_, err := read(slices.Concat(whole, make([]byte, len(whole)), whole))
	assert.ErrorContains(t, err, "only zeros")
	_, err = read(slices.Concat(whole[:len(whole)-8], make([]byte, 8)))
	assert.ErrorContains(t, err, "only zeros")
}

const ptx = `// .version 1.0
/*/ .target sm_10 */
.version 8.4
.target sm_90a, debug
.address_size 64
.file 1 "a{b"
.visible .entry k(.param .u64 p)
{
	{ ret; }
}
`

func TestReadPTX(t *testing.T) {
	for _, text := range []string{ptx, strings.ReplaceAll(ptx, "\n", "\r\n"), "\ufeff" + ptx + "\x00"} {
		module, err := fatbin.ReadPTX(strings.NewReader(text))
		require.NoError(t, err)
		assert.Equal(t, "[compute_90a] 8.4 false", fmt.Sprint(module.Images, module.Images[0].ISA, module.NoKernels))
	}
	for size := 0; size < len(ptx)-1; size++ {
		_, err := fatbin.ReadPTX(strings.NewReader(ptx[:size]))
		assert.Error(t, err, "%q", ptx[:size])
	}
	_, err := fatbin.ReadPTX(strings.NewReader("other text"))
	assert.ErrorIs(t, err, fatbin.ErrNotPTX)
}

// FuzzRead checks that no input crashes a reader, and that a fatbin which is accepted is not once it is cut.
func FuzzRead(f *testing.F) {
	f.Add(fatbintest.Fatbin("sm_80 compute_80:8.4", "sm_90a sm_100f"))
	compressed := fatbintest.Fatbin("sm_80")
	compressed[16+41] = 0x20
	f.Add(compressed)
	f.Add([]byte(ptx))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = fatbin.Search(bytes.NewReader(data), int64(len(data)))
		_, _ = fatbin.ReadCubin(bytes.NewReader(data))
		_, _ = fatbin.ReadPTX(bytes.NewReader(data))
		modules, err := read(data)
		if err != nil || len(modules) == 0 {
			return
		}
		for _, module := range modules {
			require.NotEmpty(t, module.Images)
		}
		_, err = read(data[:len(bytes.TrimRight(data, "\x00"))-1])
		require.Error(t, err)
	})
}
