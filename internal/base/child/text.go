package child

import "strconv"

// Text is a string that keeps its bytes in a request or an answer. JSON would replace those that are not UTF-8.
type Text string

// MarshalText quotes the text as a Go string.
func (t Text) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(t)), nil }

// UnmarshalText reverses MarshalText.
func (t *Text) UnmarshalText(quoted []byte) error {
	text, err := strconv.Unquote(string(quoted))
	*t = Text(text)
	return err
}
