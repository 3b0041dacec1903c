package host

import (
	"bufio"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ScanLines is Files.Lines on a file's content, which is UTF-8, or UTF-16 with a byte order mark.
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
