package ldcache

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/testenv"
)

func TestAgreesWithLdconfig(t *testing.T) {
	ldconfig := testenv.File(t, "/sbin/ldconfig", "libc-bin")
	for _, format := range []string{"new", "compat"} {
		file := filepath.Join(t.TempDir(), "cache")
		testenv.Run(t, exec.Command(ldconfig, "-X", "-i", "-c", format, "-C", file))
		var want []Entry
		for line := range strings.Lines(testenv.Run(t, exec.Command(ldconfig, "-p", "-C", file))) {
			fields := strings.Fields(line)
			if strings.HasPrefix(fields[0], "libc") && strings.Contains(fields[1], "64") {
				want = append(want, Entry{fields[0], fields[len(fields)-1]})
			}
		}
		got, err := Read(file, runtime.GOARCH, "libc")
		require.NoError(t, err)
		require.NotEmpty(t, got)
		assert.Equal(t, want, got, format)
	}
}

// sample has one library for each of x86-64, arm64 and 32-bit x86.
func sample() []byte {
	order := binary.NativeEndian
	data := append([]byte(magic), make([]byte, headerSize-len(magic)+3*entrySize)...)
	order.PutUint32(data[20:], 3)
	for i, flags := range []uint32{0x0303, 0x0a03, 0x0003} {
		entry := headerSize + i*entrySize
		order.PutUint32(data[entry:], flags)
		order.PutUint32(data[entry+4:], uint32(len(data)+len("/0/")))
		order.PutUint32(data[entry+8:], uint32(len(data)))
		data = append(data, "/"+string(rune('0'+i))+"/libx.so\x00"...)
	}
	return data
}

func TestProcessors(t *testing.T) {
	for goarch, path := range map[string]string{"amd64": "/0/libx.so", "arm64": "/1/libx.so"} {
		entries, err := Parse(sample(), goarch, "libx")
		require.NoError(t, err)
		assert.Equal(t, []Entry{{"libx.so", path}}, entries)
	}
}

func TestDamage(t *testing.T) {
	whole := sample()
	for length := range len(whole) {
		_, err := Parse(whole[:length], "386", "")
		assert.ErrorIs(t, err, ErrDamaged, "cut to %d bytes", length)
	}
	for _, offset := range []int{20, headerSize + 4, headerSize + 8} {
		_, err := Parse(slices.Replace(sample(), offset, offset+4, 0xff, 0xff, 0xff, 0xff), "amd64", "")
		assert.ErrorIs(t, err, ErrDamaged, "offset %d", offset)
	}
	file := filepath.Join(t.TempDir(), "huge")
	require.NoError(t, os.WriteFile(file, whole, 0o600))
	require.NoError(t, os.Truncate(file, MaxSize+1))
	_, err := Read(file, "amd64", "")
	assert.ErrorIs(t, err, ErrDamaged)
}

func FuzzParse(f *testing.F) {
	f.Add(sample())
	f.Add(append([]byte(oldMagic+"\x00\x00\x00\x00\x00"), sample()...))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := Parse(data, "amd64", "lib")
		for _, entry := range entries {
			require.True(t, strings.HasPrefix(entry.Name, "lib") && strings.Contains(string(data), entry.Path+"\x00"))
		}
	})
}
