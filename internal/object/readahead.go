package object

import (
	"errors"
	"io"
)

// readAhead serves small reads from a block that it has read before, as bufio.Reader does for a stream. Without it,
// each of a DLL's thousands of exported names is a read of its own, as is each symbol that debug/pe finds in a file from
// MinGW. On Windows, every call of os.File.ReadAt makes several system calls.
type readAhead struct {
	file  io.ReaderAt
	start int64 // The offset of block in the file.
	block []byte
}

func (r *readAhead) ReadAt(data []byte, offset int64) (int, error) {
	const blockSize = 32 << 10
	if len(data) > blockSize {
		return r.file.ReadAt(data, offset)
	}
	isInBlock := offset >= r.start && offset-r.start <= int64(len(r.block)-len(data))
	if !isInBlock {
		if r.block == nil {
			r.block = make([]byte, blockSize)
		}
		size, err := r.file.ReadAt(r.block[:blockSize], offset)
		r.start, r.block = offset, r.block[:size]
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
	}
	size := copy(data, r.block[offset-r.start:])
	if size < len(data) {
		return size, io.EOF
	}
	return size, nil
}
