package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// File is a file on the site, as a manifest describes it.
type File struct {
	Path   string
	Size   int64
	SHA256 string
}

// Stream passes a file to consume as it arrives, and then checks its size and SHA-256. The files that consume
// writes must therefore not be used until Stream has returned nil. progress gets the size of each piece.
//
// If consume fails with an error that matches badData, Stream still reads and checks the rest of the file.
// A damaged download is then reported as a wrong checksum, and not as an obscure error of the xz decoder.
func (s *Site) Stream(ctx context.Context, file File, progress func(bytes int), consume func(io.Reader) error, badData error) error {
	body := &download{ctx: ctx, site: s, path: file.Path, size: file.Size}
	defer body.Close()
	reader := &verifier{body: body, want: file, sum: sha256.New(), progress: progress}
	err := consume(reader)
	if err == nil || errors.Is(err, badData) {
		_, _ = io.Copy(io.Discard, reader) // Any error is also stored in reader.err.
	}
	if reader.err != nil && reader.err != io.EOF { //nolint:errorlint // Only a bare EOF is the end.
		return reader.err
	}
	return err
}

// verifier reads a download, and checks its size and checksum. It returns io.EOF only if both are right.
type verifier struct {
	body     *download
	want     File
	sum      hash.Hash
	progress func(bytes int)
	err      error
}

func (v *verifier) Read(buffer []byte) (n int, err error) {
	if v.err != nil {
		return 0, v.err
	}
	n, v.err = v.body.Read(buffer)
	if v.body.offset > v.want.Size {
		v.err = fmt.Errorf("%s %w: its size is more than %d bytes", v.body.site.URL(v.want.Path), ErrMismatch, v.want.Size)
		return 0, v.err
	}
	v.sum.Write(buffer[:n])
	v.progress(n)
	if v.err == io.EOF { //nolint:errorlint // Only a bare EOF is the end.
		got := hex.EncodeToString(v.sum.Sum(nil))
		if !strings.EqualFold(got, v.want.SHA256) {
			v.err = fmt.Errorf("%s %w: its SHA-256 checksum is %s instead of %s", v.body.site.URL(v.want.Path), ErrMismatch, got, v.want.SHA256)
		}
	}
	return n, v.err
}
