package discover

import (
	"errors"
	"fmt"
	"strings"
)

// The errors of a search. Package toolkit documents them.
var (
	ErrNotFound = errors.New("CUDA not found")
	ErrInvalid  = errors.New("invalid request")
	ErrStrict   = errors.New("a CUDA variable is wrong")
)

// Error is an error whose text is exactly Message. errors.Is matches it with each of Causes, but their texts are not
// added to the message.
type Error struct {
	Message string
	Causes  []error

	// Summary and Details are for a caller that lays out the error itself, as doctor does. They are set if the Message
	// has several lines. Summary is the problem in one line, and Details are the warnings of an ErrStrict error.
	Summary string
	Details []string
}

func (e *Error) Error() string   { return e.Message }
func (e *Error) Unwrap() []error { return e.Causes }

// NotFound returns an error that matches ErrNotFound.
func NotFound(format string, args ...any) error {
	return &Error{Message: fmt.Sprintf(format, args...), Causes: []error{ErrNotFound}}
}

// quote shows a user's value as it is, unless it is very long or has invisible characters.
func quote(value string) string {
	const longest = 4096
	if len(value) > longest {
		return fmt.Sprintf("%.200q... (%d bytes)", value, len(value))
	}
	if value != strings.TrimSpace(value) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return fmt.Sprintf("%q", value)
	}
	return value
}
