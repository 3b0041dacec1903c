// Package fakefs is a machine for package toolkit to search, kept in one small text file.
//
// A snapshot holds a machine's operating system, processor, environment and files, and what its
// loader would answer. `cuda-env snapshot` or [Record] writes one, and it is easy to write by hand:
//
//	cudaenv snapshot 1
//	os linux
//	arch amd64
//	env CUDA_HOME=/opt/cuda
//	in /opt/cuda
//	file include/cuda.h
//	| #define CUDA_VERSION 12090
//	file include/cuda_runtime_api.h
//	binary lib64/libcudart.so.12.9.79
//	link lib64/libcudart.so.12 -> libcudart.so.12.9.79
//	end
//
// A snapshot of any system can be searched on any other. docs/snapshot.md has the whole format.
package fakefs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cudaenv/cudaenv/internal/host"
)

// MaxSize is the largest snapshot that is read, in bytes. Real ones have some thousands.
const MaxSize = 8 << 20

// ErrFormat is matched by the error for a snapshot that is damaged, too large, or of a later format.
var ErrFormat = errors.New("unreadable snapshot")

// FormatError says where a snapshot is at fault. It matches [ErrFormat].
type FormatError struct {
	Line    int // From 1.
	Problem string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%v: line %d: %s", ErrFormat, e.Line, e.Problem)
}

// Unwrap returns [ErrFormat].
func (e *FormatError) Unwrap() error { return ErrFormat }

// Machine is a recorded machine. Give it to a toolkit.Finder as its Host.
// It never changes, and is safe to use from many goroutines.
type Machine struct {
	seal
	snapshot *snapshot
}

type seal = host.Seal

func newMachine(s *snapshot) (*Machine, error) {
	machine, err := newReplay(s)
	if err != nil {
		return nil, err
	}
	return &Machine{seal: host.NewSeal(machine), snapshot: s}, nil
}

// Read reads a snapshot. One that was saved on Windows, in UTF-16 or with CRLF, reads the same.
func Read(r io.Reader) (*Machine, error) {
	if r == nil {
		return nil, fmt.Errorf("%w: the reader is nil", ErrFormat)
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%w: it is larger than %d MiB", ErrFormat, MaxSize>>20)
	}
	s, err := parse(decodeText(data))
	if err != nil {
		return nil, err
	}
	return newMachine(s)
}

// ReadFile reads the snapshot in a file.
func ReadFile(name string) (*Machine, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	machine, err := Read(file)
	if errors.Is(err, ErrFormat) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return machine, err
}

// WriteTo writes the snapshot, in ASCII, so that no editor or console changes it.
func (m *Machine) WriteTo(w io.Writer) (int64, error) {
	if m == nil || m.snapshot == nil || w == nil {
		return 0, errors.New("nothing to write, or nowhere to write it: get a Machine from Read or Record")
	}
	var text bytes.Buffer
	m.snapshot.write(&text)
	return text.WriteTo(w)
}
