package lockfile

import "errors"

// The kinds of this package's errors. Use errors.Is to test for them.
var (
	// ErrDamaged means that the file cannot be parsed or has a wrong checksum, so `cuda-env lock` must write it again.
	ErrDamaged = errors.New("damaged lock file")
	// ErrNewer means that a later version of cuda-env wrote the file, in a format that this version cannot read.
	ErrNewer = errors.New("lock file of a later format")
	// ErrStale means that the file is sound, but does not have what the pin file asks for.
	ErrStale = errors.New("outdated lock file")
)

// lockError says what is wrong with a lock file, and how a user of the cuda-env command can mend it.
type lockError struct {
	kind    error // ErrDamaged, ErrNewer or ErrStale.
	problem string
}

func (e lockError) Error() string {
	switch {
	case errors.Is(e.kind, ErrNewer):
		return e.problem + ": upgrade cuda-env"
	case errors.Is(e.kind, ErrStale):
		return e.problem + ". To update it, run: cuda-env lock"
	}
	return e.problem + ". To write the file again, run: cuda-env lock"
}

func (e lockError) Unwrap() error { return e.kind }

// Problem returns the text of an error from this package without its advice. The advice names the cuda-env command,
// which the user of a program that only links our library does not have.
func Problem(err error) string {
	if own, ok := errors.AsType[lockError](err); ok {
		return own.problem
	}
	return err.Error()
}
