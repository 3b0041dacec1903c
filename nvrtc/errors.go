package nvrtc

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Errors that do not come from NVRTC.
var (
	// ErrClosed is the error for a Compiler that was closed, or never opened.
	ErrClosed = errors.New("nvrtc: the compiler is not open")
	// ErrArgument is matched by the error for an argument that cannot be given to NVRTC.
	ErrArgument = errors.New("bad argument")
	// ErrNoTarget is matched by the error for a device that can run nothing that this NVRTC compiles.
	ErrNoTarget = errors.New("no output suits the device")
)

// Code is an nvrtcResult other than success. Every [Error] wraps one, for errors.Is.
type Code int32

// The codes that programs most often meet.
const (
	ErrOutOfMemory             Code = 1
	ErrInvalidInput            Code = 3
	ErrInvalidOption           Code = 5
	ErrCompilation             Code = 6
	ErrBuiltinOperationFailure Code = 7
)

func (c Code) Error() string { return fmt.Sprintf("NVRTC error %d", int32(c)) }

// Error is a call that NVRTC failed.
type Error struct {
	Call string // The C function, such as "nvrtcCompileProgram".
	Code Code
	Name string // Such as "NVRTC_ERROR_COMPILATION".
	Log  string // What the compiler printed.
	// Cause explains a mistake that the log does not, such as including a header of the host's C library.
	Cause string
}

func (e *Error) Error() string {
	if e == nil {
		return "<nil>"
	}
	text := strings.TrimSpace(fmt.Sprintf("%s: %s (%d)\n%s", e.Call, cmp.Or(e.Name, "NVRTC error"), int32(e.Code), e.Log))
	if e.Cause != "" {
		text += "\nlikely cause: " + e.Cause
	}
	return text
}

// Unwrap returns the Code.
func (e *Error) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Code
}

// SourceError says which element of a list of sources or programs is at fault.
type SourceError struct {
	Index int
	// Err is what is wrong with that element. After [Compiler.CompileAll] it is the error that [Compiler.Compile]
	// returns for the same source, so its log has that source's own line numbers.
	Err error
}

func (e *SourceError) Error() string {
	if e == nil {
		return "<nil>"
	}
	return fmt.Sprintf("source %d: %v", e.Index, e.Err)
}

// Unwrap returns Err.
func (e *SourceError) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Err
}

// LinkError reports programs or options that cannot be linked, such as a function that no program defines, or that two do.
type LinkError struct {
	Log string // What is wrong. It calls the inputs "program 0", "program 1" and so on.
	Err error  // If a function of nvJitLink failed, the text has its name and its result code.
}

func (e *LinkError) Error() string {
	if e == nil {
		return "<nil>"
	}
	return strings.TrimSpace(fmt.Sprintf("nvrtc: %v\n%s", e.Err, e.Log))
}

// Unwrap returns Err.
func (e *LinkError) Unwrap() error {
	if e == nil {
		return nil
	}
	return e.Err
}
