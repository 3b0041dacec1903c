// Package binfile tells from a file's headers whether a loader could use it, without loading it.
//
// Inspect has its own parser, because debug/elf and debug/pe read far more of a file, and every search inspects several.
package binfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// Format is the kind of a file's content.
type Format uint8

// The formats that Inspect tells apart.
const (
	Empty  Format = iota
	Other         // Neither a binary nor a script.
	Script        // Starts with "#!".
	ELF
	PE
)

// The faults that Check reports.
var (
	ErrEmpty     = errors.New("the file is empty")
	ErrNotBinary = errors.New("the file is not a program or library")
	ErrTruncated = errors.New("the file is truncated")
	ErrForeign   = errors.New("the file is for another system or processor")
)

// Info is what a file's headers say.
type Info struct {
	Format    Format
	Arch      string // As GOARCH, or "other". Empty if the file ends before it says.
	Truncated bool   // The file ends before its last segment does: loading it raises SIGBUS.
	Stub      bool   // One of NVIDIA's stubs, which are only for linking.
}

// Inspect reads the headers of a regular file.
func Inspect(path string) (Info, error) {
	file, size, err := Open(path)
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	return InspectReader(file, size)
}

// headSize covers the program headers of an ELF file and the section table of a PE file.
const headSize = 4096

// InspectReader is Inspect for a file that is not on this machine's disk.
func InspectReader(file io.ReaderAt, size int64) (Info, error) {
	head, err := readStart(file, make([]byte, min(size, headSize)))
	switch {
	case err != nil:
		return Info{}, err
	case len(head) == 0:
		return Info{Format: Empty}, nil
	case bytes.HasPrefix(head, []byte("#!")):
		return Info{Format: Script}, nil
	case bytes.HasPrefix(head, []byte("MZ")):
		return inspectPE(head, uint64(size)), nil
	case !bytes.HasPrefix(head, []byte("\x7fELF")):
		return Info{Format: Other}, nil
	}
	info := inspectELF(head, uint64(size))
	if size <= maxStubSize && !info.Truncated {
		whole, err := readStart(file, make([]byte, size))
		if err != nil {
			return Info{}, err
		}
		info.Stub = isStub(whole)
	}
	return info, nil
}

func readStart(file io.ReaderAt, head []byte) ([]byte, error) {
	n, err := file.ReadAt(head, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head[:n], err
}

// Check says why a process of the given GOOS and GOARCH could not load the file.
func (i Info) Check(goos, goarch string) error {
	switch {
	case i.Format == Empty:
		return ErrEmpty
	case i.Format != ELF && i.Format != PE:
		return ErrNotBinary
	case (i.Format == PE) != (goos == "windows"):
		return ErrForeign
	case i.Arch != "" && i.Arch != goarch:
		return fmt.Errorf("%w (%s, not %s)", ErrForeign, describeArch(i.Arch), goarch)
	case i.Truncated:
		return ErrTruncated
	}
	return nil
}

func describeArch(arch string) string {
	if arch == "386" || arch == "arm" {
		return "32-bit " + arch
	}
	return arch
}
