package snapshot

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns a file's content as UTF-8 with "\n" line ends. Windows programs may have
// saved it as UTF-16 of either byte order, with or without a byte order mark.
func decodeText(data []byte) (string, error) {
	// Without a mark, the zero byte of the first character shows UTF-16, because snapshots are ASCII.
	var withoutMark transform.Transformer = transform.Nop
	switch {
	case len(data) > 1 && data[0] != 0 && data[1] == 0:
		withoutMark = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	case len(data) > 1 && data[0] == 0 && data[1] != 0:
		withoutMark = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(withoutMark), data)
	text := strings.TrimLeft(string(decoded), "\ufeff")
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}

const arrow = " -> "

// quote writes a value unchanged if it would read back the same, and as a quoted string otherwise.
func quote(value string) string {
	isPrintableASCII := !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	looksLikeSyntax := strings.HasPrefix(value, `"`) || strings.Contains(value, "->")
	if value != "" && value == strings.TrimSpace(value) && isPrintableASCII && !looksLikeSyntax {
		return value
	}
	return strconv.QuoteToASCII(value)
}

var errQuotes = errors.New(`a value that starts with " must end with one, with \\ for each backslash`)

func unquote(text string) (string, error) {
	if text = strings.TrimSpace(text); !strings.HasPrefix(text, `"`) {
		return text, nil
	}
	value, err := strconv.Unquote(text)
	if err != nil {
		return "", errQuotes
	}
	return value, nil
}

// cutArrow reads "LEFT -> RIGHT".
func cutArrow(text string) (left, right string, err error) {
	start := 0
	if quoted, err := strconv.QuotedPrefix(text); err == nil && text[0] == '"' {
		start = len(quoted)
	}
	before, after, ok := strings.Cut(text[start:], arrow)
	if !ok {
		return "", "", errors.New(`expected the form "NAME -> TARGET"`)
	}
	if left, err = unquote(text[:start] + before); err != nil {
		return "", "", err
	}
	right, err = unquote(after)
	return left, right, err
}
