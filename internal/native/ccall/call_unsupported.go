//go:build !(linux || windows) || nodlopen

package ccall

import (
	"errors"
	"fmt"
)

func (f *Func) call(...uintptr) (uintptr, error) {
	return 0, fmt.Errorf("calling %s needs Linux or Windows, and a build without the tag nodlopen: %w", f.name, errors.ErrUnsupported)
}

// NewCallback returns a null pointer.
func NewCallback(func(a1, a2 uintptr) uintptr) uintptr { return 0 }
