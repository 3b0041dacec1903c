package toolkit

import "github.com/cudaenv/cudaenv/internal/env/exports"

// Environ returns a child's environment: environ, such as os.Environ(), with the changes that make
// nvcc, gcc, cgo and build systems use this installation. They are those that `cuda-env exec` makes.
//
// For wheels, and for files in general directories such as a conda environment's include, it makes a
// tree of links in the store that this process's CUDA_ENV_HOME or home directory names. If it cannot, the
// result names the installation's own directories, and on wheels has no header or link variable.
//
// It is an error if a variable cannot hold one of the installation's paths, as PATH cannot hold a ":".
func (t *Toolkit) Environ(environ []string) ([]string, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	plan, err := exports.New(t.found, environ, exports.Options{})
	return plan.Environ, err
}
