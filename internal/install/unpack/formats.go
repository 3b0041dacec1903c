package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/mikelolasagasti/xz"
)

const (
	// maxDictionary bounds the memory of one decoder. The strongest preset, xz -9, needs 64 MiB.
	maxDictionary = 256 << 20
	maxLinkLength = 4096
)

// TarXZ extracts a .tar.xz archive into the new directory dir.
func TarXZ(archive io.Reader, dir string, options Options) error {
	decoded, err := xz.NewReader(bufio.NewReaderSize(archive, 256<<10), maxDictionary)
	if err != nil {
		return bad("%w", err)
	}
	if err := extractTar(decoded, dir, options); err != nil {
		return err
	}
	// Read the rest of the stream. The tar reader stops before the padding at its end, and the xz decoder verifies its
	// checksum only when it gets there.
	_, err = io.Copy(io.Discard, io.LimitReader(contentReader{decoded}, options.MaxBytes))
	return err
}

func extractTar(archive io.Reader, dir string, options Options) error {
	reader := tar.NewReader(archive)
	return extract(dir, options, func(add func(entry) error) error {
		for {
			header, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return bad("%w", err)
			}
			e := entry{name: header.Name, mode: fs.FileMode(header.Mode & 0o777), size: header.Size, target: header.Linkname, content: reader}
			switch header.Typeflag {
			case tar.TypeXGlobalHeader:
				continue
			case tar.TypeReg, tar.TypeGNUSparse:
			case tar.TypeLink:
				e.hardLink = true
			case tar.TypeDir:
				e.mode = fs.ModeDir
			case tar.TypeSymlink:
				e.mode = fs.ModeSymlink
			default:
				e.mode = fs.ModeIrregular
			}
			if err := add(e); err != nil {
				return err
			}
		}
	})
}

// Zip extracts a .zip archive into the new directory dir. The index of a zip is at its end,
// so the archive is first copied to a temporary file beside dir.
func Zip(archive io.Reader, dir string, options Options) error {
	file, err := os.Create(dir + ".zip")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	defer file.Close()
	size, err := io.Copy(file, archive)
	if err != nil {
		return err
	}
	reader, err := zip.NewReader(file, size)
	if err != nil {
		return bad("%w", err)
	}
	return extract(dir, options, func(add func(entry) error) error {
		for _, member := range reader.File {
			if err := addZipMember(member, add); err != nil {
				return err
			}
		}
		return nil
	})
}

func addZipMember(member *zip.File, add func(entry) error) error {
	content, err := member.Open()
	if err != nil {
		return bad("%w", err)
	}
	defer content.Close()
	// Some Windows programs write backslashes, although the format forbids them.
	e := entry{name: strings.ReplaceAll(member.Name, `\`, "/"), mode: member.Mode(), content: content}
	e.size = int64(member.UncompressedSize64) //nolint:gosec // add refuses a negative size.
	if strings.HasSuffix(e.name, "/") {
		e.mode = fs.ModeDir
	} else if e.mode.Type() == fs.ModeSymlink {
		target, err := io.ReadAll(io.LimitReader(contentReader{content}, maxLinkLength))
		if err != nil {
			return err
		}
		e.target = string(target)
	}
	return add(e)
}
