package tree

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"
)

// A mark describes a file or a link as we installed it, so that we can tell later whether the user has changed it.
//
// The zero mark matches no content. It is used when we know that the user has changed a file, but not what the original
// was.
type mark struct {
	kind   markKind
	target string // Where a link leads. The other fields are for a regular file.

	size int64
	// crc is the CRC-32 of the content. CRC-32 is much faster than SHA-256, and is enough to notice an edit. The
	// protection against tampering is the SHA-256 of the download.
	crc uint32
	// modified is the modification time in nanoseconds since 1970. While it is unchanged, the file need not be read.
	modified int64
}

type markKind string

const (
	markFile markKind = "file"
	markLink markKind = "link"

	changedText = "changed" // The text of the zero mark in a receipt.
)

// MarshalText gives "file SIZE CRC TIME", "link TARGET" or "changed".
func (m mark) MarshalText() ([]byte, error) {
	switch m.kind {
	case markFile:
		return fmt.Appendf(nil, "%s %d %08x %d", m.kind, m.size, m.crc, m.modified), nil
	case markLink:
		return fmt.Appendf(nil, "%s %s", m.kind, m.target), nil
	}
	return []byte(changedText), nil
}

// UnmarshalText reads what MarshalText writes.
func (m *mark) UnmarshalText(text []byte) error {
	kind, rest, _ := strings.Cut(string(text), " ")
	fields := strings.Split(rest, " ")
	switch {
	case kind == changedText:
		*m = mark{}
		return nil
	case markKind(kind) == markLink:
		*m = mark{kind: markLink, target: rest}
		return nil
	case markKind(kind) == markFile && len(fields) == 3:
		size, sizeErr := strconv.ParseInt(fields[0], 10, 64)
		crc, crcErr := strconv.ParseUint(fields[1], 16, 32)
		modified, timeErr := strconv.ParseInt(fields[2], 10, 64)
		*m = mark{kind: markFile, size: size, crc: uint32(crc), modified: modified}
		return errors.Join(sizeErr, crcErr, timeErr)
	}
	return fmt.Errorf("%.40q is not the mark of a file", text)
}

// markOf returns the mark of a regular file or a symbolic link. For anything else it returns the zero mark.
func markOf(path string, info fs.FileInfo) (mark, error) {
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(path)
		return mark{kind: markLink, target: target}, err
	}
	if !info.Mode().IsRegular() {
		return mark{}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return mark{}, err
	}
	defer file.Close()
	sum := crc32.NewIEEE()
	size, err := io.Copy(sum, file)
	return mark{kind: markFile, size: size, crc: sum.Sum32(), modified: info.ModTime().UnixNano()}, err
}

// sameContent compares two marks, apart from their times.
func (m mark) sameContent(other mark) bool {
	other.modified = m.modified
	return m.kind != "" && m == other
}

// matches reports whether the file at path has the marked content. A file that cannot be read does not.
func (m mark) matches(path string, info fs.FileInfo) bool {
	if info.Mode().IsRegular() && (m.kind != markFile || info.Size() != m.size) {
		return false
	}
	actual, err := markOf(path, info)
	return err == nil && m.sameContent(actual)
}

// looksUntouched reports whether a file still has the marked size and time.
// tar, and so the cache of a CI service, may round the time down to a whole second.
func (m mark) looksUntouched(info fs.FileInfo) bool {
	marked, actual := time.Unix(0, m.modified), info.ModTime()
	sameTime := actual.Equal(marked) || actual.Equal(marked.Truncate(time.Second))
	return m.kind == markFile && info.Mode().IsRegular() && info.Size() == m.size && sameTime
}
