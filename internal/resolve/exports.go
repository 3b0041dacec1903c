package resolve

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
)

// Exports chooses a toolkit, and returns it with the changes to the environment that set it up.
// The toolkit is nil, with no error, if there is none and the request NeedsNothing.
func (r *Request) Exports(options exports.Options) (*discover.Installation, exports.Plan, error) {
	in, err := r.Find()
	if errors.Is(err, discover.ErrNotFound) && r.NeedsNothing() {
		options.Program = r.File.program()
		plan, err := exports.WithoutToolkit(r.Machine, options)
		return nil, plan, err
	}
	if err != nil {
		return nil, exports.Plan{}, err
	}
	plan, err := r.exportsOf(in, options)
	return in, plan, err
}

// exportsOf returns the changes to the environment that set up a toolkit, for the request's GPUs and built file.
func (r *Request) exportsOf(in *discover.Installation, options exports.Options) (exports.Plan, error) {
	targets, err := r.AssumedTargets(in)
	if err != nil {
		return exports.Plan{}, err
	}
	options.CMakeArchitectures = compat.CMakeArchitectures(targets)
	options.TorchArchitectures = compat.TorchArchList(targets)
	if r.File != nil {
		options.Program = r.File.program()
	}
	return exports.New(in, in.Machine.Environ(), options)
}

// program describes the file to package exports.
func (f *File) program() *exports.Program {
	program := &exports.Program{
		CanUse: func(wheels *discover.Installation) bool { return f.checkSymbols(wheels) == nil },
	}
	for _, library := range f.Libraries {
		if library.Carried == "" {
			continue
		}
		dir, err := filepath.Abs(filepath.Dir(library.Carried))
		if err == nil && !slices.Contains(program.CarriedDirs, dir) {
			program.CarriedDirs = append(program.CarriedDirs, dir)
		}
	}
	return program
}
