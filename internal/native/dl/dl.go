// Package dl is the system's dynamic loader, called without cgo. Package dlinfo puts a safe type on it.
package dl

import "errors"

// ErrUnsupported is returned by a build that has no loader.
var ErrUnsupported = errors.New("this build cannot load libraries: it needs Linux or Windows, without the build tag nodlopen")

// Handle is a library that the loader has opened.
type Handle uintptr

// Object is a library in this process.
type Object struct {
	File   string // As the loader opened it.
	Soname string // Empty on Windows, and for a library that has none.
}
