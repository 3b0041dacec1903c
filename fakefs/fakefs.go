// Package fakefs gives package toolkit another machine to search: a snapshot, which is one small
// text file, or any afero file system ([FromAfero]).
//
// A snapshot holds a machine's operating system, processor, environment and files, and what its
// loader would answer. `cuda-env snapshot` or [Record] writes one, and it is easy to write by hand:
//
//	cudaenv snapshot 3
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
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/snapshot"
	"github.com/cudaenv/cudaenv/toolkit"
)

// MaxSize is the size of the largest snapshot that is read, in bytes. A typical one has a few kilobytes.
const MaxSize = snapshot.MaxSize

// ErrFormat is matched by the error for a snapshot that is damaged, too large, or of a later format.
var ErrFormat = snapshot.ErrFormat

// FormatError is a problem on one line of a snapshot. It matches [ErrFormat].
type FormatError struct {
	Line    int // The first line is 1.
	Problem string
}

func (e *FormatError) Error() string { return (*snapshot.FormatError)(e).Error() }

// Unwrap returns [ErrFormat].
func (e *FormatError) Unwrap() error { return ErrFormat }

// Machine is a recorded machine. Give it to a toolkit.Finder as its Host.
// It never changes, and is safe for concurrent use.
type Machine struct {
	seal
	snapshot *snapshot.Snapshot
}

type seal = host.Seal

// newMachine wraps a snapshot in a Machine. If err is a *snapshot.FormatError, which is an internal type, it returns it as
// this package's *FormatError.
func newMachine(s *snapshot.Snapshot, err error) (*Machine, error) {
	if format, ok := errors.AsType[*snapshot.FormatError](err); ok {
		return nil, (*FormatError)(format)
	} else if err != nil {
		return nil, err
	}
	return &Machine{seal: host.NewSeal(s.Machine()), snapshot: s}, nil
}

// Read reads a snapshot. It accepts UTF-16 and CRLF, as Windows programs save text, and ignores what
// surrounds a snapshot that was pasted into a bug report.
func Read(r io.Reader) (*Machine, error) {
	if r == nil {
		return nil, fmt.Errorf("%w: the reader is nil", ErrFormat)
	}
	return newMachine(snapshot.Read(r))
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

// Record takes a snapshot of everything that package toolkit can read on a finder's Host: every
// installation, including the one at the finder's Root, the add-ons, the driver, and the pin and
// lock files if ProjectDir is set. A machine without CUDA is recorded like any other.
//
// The snapshot contains only the variables and the lines of files that a search or the exports
// use. Compiler options that name no directory are left out, because they may be secrets. The home
// directory becomes /home/user or C:\Users\user. The user's name elsewhere becomes "user", unless
// that would change what is found, as it would for a user called nvidia.
func Record(finder toolkit.Finder) (*Machine, error) {
	machine, err := host.Of(finder.Host)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", toolkit.ErrInvalid, err)
	}
	return newMachine(snapshot.Record(machine, finder, nil))
}

// WriteTo writes the snapshot in ASCII, so that no editor or console changes it.
func (m *Machine) WriteTo(w io.Writer) (int64, error) {
	if m == nil || m.snapshot == nil || w == nil {
		return 0, errors.New("WriteTo needs a writer, and a Machine from Read or Record")
	}
	n, err := w.Write(m.snapshot.Text())
	return int64(n), err
}
