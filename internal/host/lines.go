package host

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// scanBuffers are reused, because every search reads several headers.
var scanBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// ScanLines is Files.Lines on a file's content, which is UTF-8, or UTF-16 with a byte order mark.
func ScanLines(content io.Reader, limit int, keep func(line string) bool) ([]Line, error) {
	buffer := scanBuffers.Get().(*[16 << 10]byte)
	defer scanBuffers.Put(buffer)
	scanner := bufio.NewScanner(transform.NewReader(io.LimitReader(content, MaxTextSize), unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(buffer[:], MaxTextSize+1)
	var lines []Line
	for number := 1; len(lines) < limit && scanner.Scan(); number++ {
		data := bytes.TrimSpace(scanner.Bytes())
		// Hundreds of lines come before the one that is wanted, so they are not copied for keep.
		if text := unsafe.String(unsafe.SliceData(data), len(data)); text != "" && keep(text) {
			lines = append(lines, Line{Number: number, Text: strings.Clone(text)})
		}
	}
	return lines, scanner.Err()
}
