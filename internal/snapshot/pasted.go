package snapshot

import (
	"iter"
	"strconv"
	"strings"
)

// findHeader reports the format version of a header line. In a bug report the header may follow
// HTML tags such as <pre>, or the ">" of a Markdown quotation.
func findHeader(line string) (version int, ok bool) {
	fields := strings.Fields(line[strings.LastIndexByte(line, '>')+1:])
	if len(fields) != 3 || fields[0]+" "+fields[1] != header {
		return 0, false
	}
	version, err := strconv.Atoi(fields[2])
	return version, err == nil && version >= 1
}

// isEnd reports whether a line is a snapshot's last, perhaps followed by closing HTML tags or a code fence.
func isEnd(line string) bool {
	rest, ok := strings.CutPrefix(line, "end")
	rest = strings.TrimSpace(rest)
	return ok && (rest == "" || strings.HasPrefix(rest, "</") || strings.HasPrefix(rest, "```"))
}

// significantLines yields the lines with their numbers. It leaves out empty lines, comments and
// Markdown's code fences, and removes the ">" of a Markdown quotation.
func significantLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.SplitSeq(text, "\n") {
			number++
			line = strings.TrimSpace(strings.TrimLeft(line, "> \t"))
			if line != "" && line[0] != '#' && !strings.HasPrefix(line, "```") && !yield(number, line) {
				return
			}
		}
	}
}
