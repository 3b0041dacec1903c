package toolkit

import "github.com/cudaenv/cudaenv/internal/env/exports"

// Environ returns a child's environment: environ, such as os.Environ(), with the changes that make
// nvcc, gcc, cgo and CMake agree on this installation. They are those that `cuda-env exec` makes.
//
// It is an error if a variable cannot hold one of the installation's paths, as PATH cannot hold a ":".
func (t *Toolkit) Environ(environ []string) ([]string, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	return exports.Environ(t.found, environ)
}
