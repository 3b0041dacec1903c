package nvccfile

import "strings"

// words splits a line of shell at white space and operators, and keeps each word as written.
func words(line string) []string {
	var found []string
	start, inDouble := 0, false
	for i := 0; i <= len(line); {
		if i == len(line) || !inDouble && strings.IndexByte(" \t;&|()<>", line[i]) >= 0 {
			if i > start {
				found = append(found, line[start:i])
			}
			i++
			start = i
			continue
		}
		switch c := line[i]; {
		case c == '#' && i == start:
			return found
		case c == '"':
			inDouble = !inDouble
			i++
		case c == '\'' && inDouble:
			i++
		default:
			i += tokenLength(line[i:])
		}
	}
	return found
}

// tokenLength measures the escape, quotation or substitution that text starts with. It is at least 1.
func tokenLength(text string) int {
	switch {
	case text[0] == '\\':
		return min(2, len(text))
	case text[0] == '\'' || text[0] == '`':
		if end := strings.IndexByte(text[1:], text[0]); end >= 0 {
			return end + 2
		}
		return len(text)
	case strings.HasPrefix(text, "$("):
		return bracketedLength(text, '(', ')')
	case strings.HasPrefix(text, "${"):
		return bracketedLength(text, '{', '}')
	case text[0] == '$':
		return 1 + nameLength(text[1:])
	}
	return 1
}

func bracketedLength(text string, opening, closing byte) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case opening:
			depth++
		case closing:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func nameLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') {
			return i
		}
	}
	return len(text)
}

func isName(text string) bool { return text != "" && nameLength(text) == len(text) }
