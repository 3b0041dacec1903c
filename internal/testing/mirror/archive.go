package mirror

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

// Entry is a member of an archive. By default it is a read-only file.
type Entry struct {
	Name string
	Text string // A file's content, or a link's target.
	Type byte   // One of archive/tar's.
	Mode int64
}

// File is a read-only file, as NVIDIA's often are.
func File(name, text string) Entry { return Entry{Name: name, Text: text} }

// Link is a symbolic link.
func Link(name, target string) Entry { return Entry{Name: name, Text: target, Type: tar.TypeSymlink} }

// Tar returns an uncompressed archive.
func Tar(tb testing.TB, entries ...Entry) []byte {
	tb.Helper()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, e := range entries {
		header := &tar.Header{Name: e.Name, Typeflag: e.Type, Mode: cmp.Or(e.Mode, 0o444), Size: int64(len(e.Text))}
		if e.Type != 0 {
			header.Size, header.Linkname, e.Text = 0, e.Text, ""
		}
		require.NoError(tb, archive.WriteHeader(header))
		_, err := archive.Write([]byte(e.Text))
		require.NoError(tb, err)
	}
	require.NoError(tb, archive.Close())
	return data.Bytes()
}

// TarXZ returns a .tar.xz archive.
func TarXZ(tb testing.TB, entries ...Entry) []byte {
	tb.Helper()
	var data bytes.Buffer
	writer, err := xz.WriterConfig{DictCap: 1 << 16}.NewWriter(&data)
	require.NoError(tb, err)
	_, err = writer.Write(Tar(tb, entries...))
	require.NoError(tb, err)
	require.NoError(tb, writer.Close())
	return data.Bytes()
}

// Zip returns a .zip archive. It cannot hold a hard link.
func Zip(tb testing.TB, entries ...Entry) []byte {
	tb.Helper()
	types := map[byte]fs.FileMode{
		tar.TypeSymlink: fs.ModeSymlink, tar.TypeDir: fs.ModeDir, tar.TypeFifo: fs.ModeNamedPipe,
		tar.TypeBlock: fs.ModeDevice, tar.TypeChar: fs.ModeDevice | fs.ModeCharDevice,
	}
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.Name, Method: zip.Deflate}
		header.SetMode(types[e.Type] | fs.FileMode(cmp.Or(e.Mode, 0o444)&0o777))
		member, err := archive.CreateHeader(header)
		require.NoError(tb, err)
		_, err = member.Write([]byte(e.Text))
		require.NoError(tb, err)
	}
	require.NoError(tb, archive.Close())
	return data.Bytes()
}
