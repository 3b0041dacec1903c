package driver

import (
	"errors"
	"fmt"
	"strings"
)

// Errors that do not come from the driver.
var (
	// ErrClosed is matched by the error for an object that was closed, lost its context, or was never made.
	ErrClosed = errors.New("closed")
	// ErrBusy is matched by the error for closing or resetting a context while [Context.Do] or [Stream.Capture] uses it,
	// and for a call that cannot be made until a capture ends.
	ErrBusy = errors.New("in use")
	// ErrBounds is matched by the error for a length, an offset or a pitch that does not fit its memory.
	ErrBounds = errors.New("out of bounds")
	// ErrArgument is matched by the error for any other argument that cannot be given to the driver.
	ErrArgument = errors.New("bad argument")
)

// refuse returns an error that matches kind.
func refuse(kind error, format string, args ...any) error {
	return fmt.Errorf("driver: %w: %w", kind, fmt.Errorf(format, args...))
}

// Error is a call that the driver failed.
type Error struct {
	Call  string // The C function, such as "cuMemAlloc_v2".
	Code  Code
	Name  string // Such as "CUDA_ERROR_OUT_OF_MEMORY". Empty if neither the driver nor this package knows it.
	Text  string // The driver's description, if it has one.
	Cause string // The likely cause, if one is known.
	Log   string // The JIT's error log, for a module.
}

func (e *Error) Error() string {
	if e == nil {
		return "<nil>"
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s", e.Call, e.Code.label(e.Name))
	for _, part := range [...][2]string{{": ", e.Text}, {"; likely cause: ", e.Cause}, {"\n", e.Log}} {
		if part[1] != "" {
			text.WriteString(part[0] + part[1])
		}
	}
	return text.String()
}

// Unwrap returns the Code.
func (e *Error) Unwrap() error { return orZero(e).Code }
