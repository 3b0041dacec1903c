package unpack

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/internal/testing/mirror"
)

type extractor func(io.Reader, string, Options) error

var formats = []struct {
	name    string
	pack    func(testing.TB, ...mirror.Entry) []byte
	extract extractor
}{{"tar.xz", mirror.TarXZ, TarXZ}, {"zip", mirror.Zip, Zip}}

const maxBytes = 1 << 16

// extractChecked checks what must hold for any input: nothing appears beside the directory, no link
// leads out of it, it has no special file, and it stays within the limit.
func extractChecked(t *testing.T, extract extractor, data []byte) (dir string, err error) {
	parent, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	dir = filepath.Join(parent, "out")
	err = extract(bytes.NewReader(data), dir, Options{Place: func(name string) string { return name }, MaxBytes: maxBytes, MaxEntries: 20})
	require.NoError(t, filepath.Walk(parent, func(file string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		require.Zero(t, info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink), file)
		require.LessOrEqual(t, info.Size(), int64(maxBytes))
		if resolved, err := filepath.EvalSymlinks(file); err == nil && file != parent {
			require.True(t, strings.HasPrefix(resolved+string(filepath.Separator), dir+string(filepath.Separator)), "%s leads to %s", file, resolved)
		}
		return nil
	}))
	return dir, err
}

var good = []mirror.Entry{
	{Name: "./top/", Type: tar.TypeDir},
	mirror.Link("top/lib/libx.so", "libx.so.1"),
	mirror.File("top/lib/libx.so.1", "library"),
	mirror.Link("top/bin/libs", "../lib"),
	{Name: "top/bin/tool", Text: "program", Mode: 0o4555},
}

func TestGoodArchive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege, and NVIDIA's Windows archives have none")
	}
	for _, format := range formats {
		dir, err := extractChecked(t, format.extract, format.pack(t, good...))
		require.NoError(t, err, format.name)
		content, err := os.ReadFile(filepath.Join(dir, "bin/libs/libx.so"))
		require.NoError(t, err)
		assert.Equal(t, "library", string(content))
		for name, want := range map[string]fs.FileMode{"bin/tool": 0o700, "lib/libx.so.1": 0o600} {
			info, err := os.Stat(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.Equal(t, want, info.Mode()&0o700, name)
		}
	}
	dir, err := extractChecked(t, TarXZ, mirror.TarXZ(t, mirror.File("top/a", "x"), mirror.Entry{Name: "top/b", Text: "top/a", Type: tar.TypeLink}))
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, "b"))
}

var refused = map[string]struct {
	entries []mirror.Entry
	message string
}{
	"parent":            {[]mirror.Entry{mirror.File("top/../../x", "")}, "outside the toolkit"},
	"absolute":          {[]mirror.Entry{mirror.File("/top/x", "")}, "outside the toolkit"},
	"second top":        {[]mirror.Entry{mirror.File("top/x", ""), mirror.File("other/x", "")}, "one top directory"},
	"no top":            {[]mirror.Entry{mirror.File("x", "")}, "one top directory"},
	"absolute link":     {[]mirror.Entry{mirror.Link("top/x", "/")}, "outside the toolkit"},
	"link to parent":    {[]mirror.Entry{mirror.Link("top/lib/x", "../..")}, "outside the toolkit"},
	"chain of links":    {[]mirror.Entry{mirror.Link("top/a/up", ".."), mirror.Link("top/a/out", "up/..")}, "outside the toolkit"},
	"through a link":    {[]mirror.Entry{mirror.Link("top/a/up", ".."), mirror.Link("top/a/up/out", "..")}, "twice"},
	"same name":         {[]mirror.Entry{mirror.File("top/x", "1"), mirror.File("top/x", "2")}, "twice"},
	"character device":  {[]mirror.Entry{{Name: "top/x", Type: tar.TypeChar}}, "device"},
	"block device":      {[]mirror.Entry{{Name: "top/x", Type: tar.TypeBlock}}, "device"},
	"pipe":              {[]mirror.Entry{{Name: "top/x", Type: tar.TypeFifo}}, "device"},
	"too large":         {[]mirror.Entry{mirror.File("top/x", strings.Repeat("0", maxBytes)), mirror.File("top/y", "0")}, "limit of 65536 bytes"},
	"too many":          {slices.Repeat([]mirror.Entry{{Name: "top/", Type: tar.TypeDir}}, 21), "limit of 20 entries"},
	"hard link outside": {[]mirror.Entry{{Name: "top/x", Text: "top/../../y", Type: tar.TypeLink}}, "outside the toolkit"},
	"hard link to link": {[]mirror.Entry{mirror.Link("top/a/up", ".."), {Name: "top/x", Text: "top/a/up", Type: tar.TypeLink}}, "not an earlier file"},
}

func TestRefusedArchives(t *testing.T) {
	for name, c := range refused {
		for _, format := range formats {
			if format.name == "zip" && strings.HasPrefix(name, "hard link") {
				continue
			}
			t.Run(name+" "+format.name, func(t *testing.T) {
				_, err := extractChecked(t, format.extract, format.pack(t, c.entries...))
				require.ErrorIs(t, err, ErrBadArchive)
				assert.ErrorContains(t, err, c.message)
			})
		}
	}
}

func TestDamagedArchives(t *testing.T) {
	for _, format := range formats {
		data := format.pack(t, mirror.File("top/x", strings.Repeat("content ", 100)))
		for _, damaged := range [][]byte{nil, []byte("<html>Sign in</html>"), data[:len(data)/2], data[:len(data)-1]} {
			_, err := extractChecked(t, format.extract, damaged)
			assert.ErrorIs(t, err, ErrBadArchive, "%s of %d bytes", format.name, len(damaged))
		}
	}
}

func fuzz(f *testing.F, pack func(testing.TB, ...mirror.Entry) []byte, extract extractor) {
	f.Add(pack(f, good...))
	for name, c := range refused {
		if name != "too large" {
			f.Add(pack(f, c.entries...))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = extractChecked(t, extract, data) })
}

func FuzzTarXZ(f *testing.F) { fuzz(f, mirror.TarXZ, TarXZ) }
func FuzzTar(f *testing.F)   { fuzz(f, mirror.Tar, extractTar) }
func FuzzZip(f *testing.F)   { fuzz(f, mirror.Zip, Zip) }

// FuzzLinks gets past the formats' checksums, which stop most changes to a name.
func FuzzLinks(f *testing.F) {
	f.Add("a/up", "..", "a/out", "up/..", "a/out/x")
	f.Fuzz(func(t *testing.T, link1, target1, link2, target2, file string) {
		if all := link1 + target1 + link2 + target2 + file; strings.Contains(all, "\x00") || len(all) > 1000 {
			return // No archive can hold these.
		}
		data := mirror.Tar(t, mirror.Link("top/"+link1, target1), mirror.Link("top/"+link2, target2), mirror.File("top/"+file+"x", ""))
		_, _ = extractChecked(t, extractTar, data)
	})
}
