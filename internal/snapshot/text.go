package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
)

// decodeText undoes what Windows programs do to a file: UTF-16 of either byte order, and a BOM.
func decodeText(data []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), len(data) > 1 && data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), len(data) > 1 && data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	text := string(data)
	if order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(text, "\ufeff"))
}

const arrow = " -> "

// quote writes a value unchanged if it would read back the same, and as a quoted string otherwise.
func quote(value string) string {
	plain := value != "" && value == strings.TrimSpace(value) && value[0] != '"' && !strings.Contains(value, "->") &&
		!strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	if plain {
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
