package toolkit

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/internal/resolve/bridge"
)

// Host is a machine to search, other than this one. Package fakefs provides recorded machines. Other modules cannot
// implement Host, so that later releases can add methods to it.
type Host interface{ host.Provider }

// Finder says what to search for. The zero value searches this machine. Nothing is cached between calls.
type Finder struct {
	// Root asks for the installation at this path, or the one that contains it, and for no other.
	Root string

	// Version is "12", "12.4", "cu124", or comparisons joined by commas: ">=12.2,<13".
	Version string

	// Require skips the installations that lack one of these.
	Require []Component

	// ProjectDir is where to look for a .cuda-version file: in this directory, and then in those above it. Use "." for
	// the working directory. The file supplies Version and Require where they are empty. If a cuda-env.lock lies beside
	// it and Version is empty, only the locked toolkit is chosen. No file is read if ProjectDir is empty or Root is
	// set. A malformed file gives an error that matches [ErrInvalid].
	ProjectDir string

	// Accept is an extra filter: an installation for which it returns an error is skipped.
	// If none is left, the search's error matches those errors too.
	Accept func(*Toolkit) error

	// Strict turns a warning about CUDA_HOME, or another variable that names
	// a root, into an error that matches [ErrStrict].
	Strict bool

	// Host is the machine to search. Nil means this one.
	Host Host
}

// Find returns the chosen installation. It stops as soon as the choice is certain. If there is
// none, the error matches [ErrNotFound], and lists each place that was tried and what to do.
func (f Finder) Find() (*Toolkit, error) {
	in, err := f.find()
	if err != nil {
		return nil, err
	}
	return newToolkit(in), nil
}

func (f Finder) find() (*discover.Installation, error) {
	request, err := f.request()
	if err != nil {
		return nil, err
	}
	return request.Find()
}

// All returns each installation that passes the Finder's filters, once, with the chosen one
// first. It fails when Find would.
func (f Finder) All() ([]*Toolkit, error) {
	request, err := f.request()
	if err != nil {
		return nil, err
	}
	result, err := request.FindAll()
	if err != nil {
		return nil, err
	}
	var all []*Toolkit
	for _, candidate := range result.Candidates {
		if candidate.Eligible {
			all = append(all, newToolkit(candidate.Installation))
		}
	}
	return all, nil
}

// Driver returns the file of the driver's library, libcuda.so.1 or nvcuda.dll. It needs no toolkit, and uses no field
// but Host. It skips stubs, damaged files, and files for another processor. It takes a forward-compatible driver, from
// a toolkit's "compat" directory, only if the loader is set up to search that directory.
func (f Finder) Driver() (string, error) {
	machine, err := f.machine()
	if err != nil {
		return "", err
	}
	return discover.Driver(machine)
}

func (f Finder) request() (*resolve.Request, error) {
	options, err := f.options()
	if err != nil {
		return nil, err
	}
	return resolve.Resolve(options)
}

func init() {
	bridge.Options = func(finder any) (resolve.Options, error) { return finder.(Finder).options() }
	bridge.Toolkit = func(in *discover.Installation) any { return newToolkit(in) }
}

func (f Finder) options() (resolve.Options, error) {
	machine, err := f.machine()
	if err != nil {
		return resolve.Options{}, err
	}
	options := resolve.Options{
		Machine: machine, Root: f.Root, Version: f.Version, Require: convert[component.Name](f.Require),
		Strict: f.Strict, PinDir: f.ProjectDir, InLibrary: true,
	}
	if f.Accept != nil {
		options.Accept = func(in *discover.Installation) error { return f.Accept(newToolkit(in)) }
	}
	return options, nil
}

func (f Finder) machine() (host.Machine, error) {
	machine, err := host.Of(f.Host)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return machine, nil
}

func convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i, value := range from {
		to[i] = To(value)
	}
	return to
}
