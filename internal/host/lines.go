package host

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"sync"
	"unsafe"
)

// scanBuffers hold the start of cuda.h up to its version, in one read.
var scanBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// ScanLines is Files.Lines on a file's content.
func ScanLines(content io.Reader, limit int, keep func(line string) bool) ([]Line, error) {
	buffer := scanBuffers.Get().(*[16 << 10]byte)
	defer scanBuffers.Put(buffer)
	scanner := bufio.NewScanner(io.LimitReader(content, MaxTextSize))
	scanner.Buffer(buffer[:], MaxTextSize+1)
	var lines []Line
	for number := 1; len(lines) < limit && scanner.Scan(); number++ {
		data := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\ufeff")))
		// Hundreds of lines come before the one that is wanted, so keep only borrows each.
		if text := unsafe.String(unsafe.SliceData(data), len(data)); text != "" && keep(text) {
			lines = append(lines, Line{Number: number, Text: strings.Clone(text)})
		}
	}
	return lines, scanner.Err()
}
