package snapshot

import (
	"errors"
	"fmt"
	"io"
)

// MaxSize is the size of the largest snapshot that is read, in bytes.
const MaxSize = 8 << 20

// ErrFormat is matched by the error for a snapshot that is damaged, too large, or of a later format.
var ErrFormat = errors.New("unreadable snapshot")

// FormatError is a problem on one line of a snapshot. It matches [ErrFormat].
type FormatError struct {
	Line    int
	Problem string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%v: line %d: %s", ErrFormat, e.Line, e.Problem)
}

func (e *FormatError) Unwrap() error { return ErrFormat }

// Read parses a snapshot.
func Read(r io.Reader) (*Snapshot, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%w: it is larger than %d MiB", ErrFormat, MaxSize>>20)
	}
	text, err := decodeText(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	s, err := parse(text)
	if err != nil {
		return nil, err
	}
	if s.volumes, err = buildTree(s); err != nil {
		return nil, err
	}
	return s, nil
}
