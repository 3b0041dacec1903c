// Package envvar describes a change to one environment variable, for whatever plans or prints one.
package envvar

import (
	"errors"
	"fmt"
)

// A Change gives one variable its whole new value, or removes it.
type Change struct {
	Name  string
	Value string
	Unset bool
}

// ErrInexpressible marks a value that would not come back unchanged from where it was to be written.
var ErrInexpressible = errors.New("cannot be expressed")

// Refuse returns the error for a target that cannot express the change.
func (c Change) Refuse(target string, reason error) error {
	return fmt.Errorf("%s=%q %w for %s: %w; `cuda-env exec -- COMMAND` needs no quoting",
		c.Name, c.Value, ErrInexpressible, target, reason)
}
