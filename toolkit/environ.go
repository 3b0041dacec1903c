package toolkit

import "github.com/cudaenv/cudaenv/internal/env/exports"

// Environ returns the environment for a child process that builds with this installation. It starts from environ, such
// as os.Environ(), and makes the changes that nvcc, gcc, cgo and build systems need. They are the same changes that
// `cuda-env exec` makes.
//
// It may write a tree of symbolic links into cuda-env's directory ($CUDA_ENV_HOME, or else below the home directory).
// That is needed for pip's wheels, and for CUDA files that lie among other software, as in a conda environment's
// include directory. If it cannot write the tree, the result names the installation's own directories. For wheels, the
// result then sets no search path for headers or for the linker.
//
// It is an error if a variable cannot hold one of the installation's paths, as PATH cannot hold a ":".
func (t *Toolkit) Environ(environ []string) ([]string, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	plan, err := exports.New(t.found, environ, exports.Options{})
	return plan.Environ, err
}
