// Package store says where cuda-env keeps its own files. These are the toolkits that it has installed, and "views":
// trees of symbolic links that present a scattered installation, such as Python wheels, in the usual layout.
//
// Users keep their store when they upgrade cuda-env, so its layout has a format number. Format 1 is:
//
//	store-format                    the text "1"
//	toolkits/NAME/                  a toolkit or a host compiler; see Toolkit for its name
//	toolkits/NAME/cuda-env.json     its receipt, which lists the installed files; a directory without one is ignored
//	toolkits/NAME/cuda-env.pending  its next receipt, while it is being changed
//	toolkits/NAME.previous/         its old state, if the first version of cuda-env was killed while changing it
//	toolkits/.lock, toolkits/.work* the installer's lock and unfinished files
//	views/                          trees of links, which can be made again
package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/host"
)

// HomeVariable names the store's directory.
const HomeVariable = "CUDA_ENV_HOME"

// ViewOrigin is the name of a link at the top of each view. It leads to the root of the installation that the view
// presents.
const ViewOrigin = "cuda-env-origin"

// ErrNoHome is the error for an environment that names no place for the store.
var ErrNoHome = errors.New("there is no directory for installed toolkits: set " + HomeVariable + " to an absolute path")

// Store is the store of one machine. Its directory need not exist yet.
type Store struct {
	Dir string
	// Setting names the variable or option that chooses Dir, for advice such as "set CUDA_ENV_HOME to a writable
	// directory". At and Locate set it to HomeVariable.
	Setting string

	machine host.Machine
	paths   ospath.Syntax
}

// Locate finds the store from a machine's environment. It touches no file.
func Locate(machine host.Machine) (Store, error) {
	paths := host.Paths(machine)
	type place struct{ variable, subdirectory string }
	perUser := place{"HOME", ".local/share/cuda-env"}
	if paths.Windows {
		perUser = place{"LOCALAPPDATA", "cuda-env"}
	}
	for _, candidate := range []place{{HomeVariable, ""}, {"XDG_DATA_HOME", "cuda-env"}, perUser} {
		dir := strings.Trim(machine.Getenv(candidate.variable), "\r\n\"")
		if paths.IsAbs(dir) {
			return At(machine, paths.Join(dir, candidate.subdirectory)), nil
		}
		// The XDG Base Directory Specification says to ignore a relative XDG_DATA_HOME. But a relative CUDA_ENV_HOME
		// is an error, because the user would not notice that it is ignored.
		if dir != "" && candidate.variable == HomeVariable {
			return Store{}, fmt.Errorf("%w, not %.200q", ErrNoHome, dir)
		}
	}
	return Store{}, ErrNoHome
}

// At returns the store in an absolute directory. It touches no file.
func At(machine host.Machine, dir string) Store {
	return Store{Dir: dir, Setting: HomeVariable, machine: machine, paths: host.Paths(machine)}
}

// Platform returns the operating system and processor of the machine that uses the store.
func (s Store) Platform() Platform { return Platform{s.machine.OS(), s.machine.Arch()} }

// ViewsDir holds one directory for each view.
func (s Store) ViewsDir() string { return s.paths.Join(s.Dir, "views") }

// ToolkitsDir holds one directory for each installed toolkit.
func (s Store) ToolkitsDir() string { return s.paths.Join(s.Dir, "toolkits") }
