// Package envvar describes a change to one environment variable. It is shared by the code that computes such changes and
// the code that writes them for a shell or a CI service.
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

// ErrInexpressible is matched by the error for a value that cannot be written in the syntax of a shell or a CI service,
// because it would be read back as a different value.
var ErrInexpressible = errors.New("cannot be expressed")

// Refuse returns an error that matches ErrInexpressible. target names the shell or CI service that cannot express c.
func (c Change) Refuse(target string, reason error) error {
	return fmt.Errorf("%s=%q %w for %s: %w; `cuda-env exec -- COMMAND` needs no quoting",
		c.Name, c.Value, ErrInexpressible, target, reason)
}
