package host

import (
	"bufio"
	"io"
	"strings"
)

// ScanLines is Files.Lines on a file's content.
func ScanLines(content io.Reader, limit int, keep func(line string) bool) ([]Line, error) {
	var lines []Line
	scanner := bufio.NewScanner(io.LimitReader(content, MaxTextSize))
	scanner.Buffer(make([]byte, 16<<10), MaxTextSize+1)
	for number := 1; len(lines) < limit && scanner.Scan(); number++ {
		text := strings.TrimSpace(strings.TrimPrefix(scanner.Text(), "\ufeff"))
		if text != "" && keep(text) {
			lines = append(lines, Line{Number: number, Text: text})
		}
	}
	return lines, scanner.Err()
}
