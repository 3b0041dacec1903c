package compute

import (
	"errors"
	"fmt"
)

// Errors to match with [errors.Is].
var (
	// ErrNoDevice means that no device matches a [Config], or that its index is out of range.
	ErrNoDevice = errors.New("no such device")
	// ErrNoKernel means that a program has no kernel of the given name, or no source for the device's back end.
	ErrNoKernel = errors.New("no such kernel")
	// ErrClosed means that a device, buffer or kernel is closed, or was never opened.
	ErrClosed = errors.New("closed")
	// ErrBounds means that a copy reaches outside a buffer, or that a length is negative or overflows.
	ErrBounds = errors.New("out of bounds")
	// ErrArgument means any other wrong call, such as a launch with a wrong size or with the wrong arguments.
	ErrArgument = errors.New("bad argument")
	// ErrMapped means that a buffer was used between [Buffer.Map] and [Buffer.Unmap].
	ErrMapped = errors.New("the buffer is mapped")
	// ErrOutOfMemory means that the device has no room for a buffer.
	ErrOutOfMemory = errors.New("out of memory")
)

// BackendError says why a back end, or one of its platforms or devices, cannot be used.
type BackendError struct {
	Backend Backend
	Err     error
}

func (e *BackendError) Error() string {
	if e == nil {
		return "<nil>"
	}
	return fmt.Sprintf("%s: %v", e.Backend, e.Err)
}

// Unwrap returns Err.
func (e *BackendError) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Err
}

// BuildError reports source or options that the device's compiler refused.
type BuildError struct {
	Backend Backend
	File    string // Empty for source that was given as text.
	Log     string // What the compiler wrote.
	Err     error  // The back end's own error.
}

func (e *BuildError) Error() string {
	if e == nil {
		return "<nil>"
	}
	subject := "the " + string(e.Backend) + " source"
	if e.File != "" {
		subject += " in " + e.File
	}
	if e.Log == "" {
		return fmt.Sprintf("cannot build %s: %v", subject, e.Err)
	}
	return fmt.Sprintf("cannot build %s:\n%s", subject, e.Log)
}

// Unwrap returns Err.
func (e *BuildError) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Err
}

func badArgument(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrArgument, fmt.Errorf(format, args...))
}

// alsoMatching wraps a back end's error so that errors.Is also matches kind, such as ErrArgument. The text stays the same.
type alsoMatching struct {
	error
	kind error
}

func (e alsoMatching) Unwrap() []error { return []error{e.error, e.kind} }

func closed(what string) error { return fmt.Errorf("the %s is %w", what, ErrClosed) }
