package host

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ScanLines returns the first lines of a text that pass keep, at most limit of them. The text is UTF-8, or UTF-16
// with a byte order mark. Each implementation of Files.Lines calls this.
func ScanLines(content io.Reader, limit int, keep func(line string) bool) ([]Line, error) {
	decoded := transform.NewReader(io.LimitReader(content, MaxTextSize), unicode.BOMOverride(transform.Nop))
	scanner := bufio.NewScanner(decoded)
	scanner.Buffer(nil, MaxTextSize+1)
	var lines []Line
	for number := 1; len(lines) < limit && scanner.Scan(); number++ {
		if text := strings.TrimSpace(scanner.Text()); text != "" && keep(text) {
			lines = append(lines, Line{Number: number, Text: text})
		}
	}
	return lines, scanner.Err()
}
