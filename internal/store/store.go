// Package store says where cuda-env keeps its own files: the toolkits that it installed, and views.
//
// Users keep a store across releases. Format 1 is:
//
//	store-format                    the text "1"
//	toolkits/NAME/                  a toolkit or a host compiler; see Toolkit for its name
//	toolkits/NAME/cuda-env.json     its receipt, without which it does not count
//	toolkits/NAME/cuda-env.pending  its next receipt, while it is being changed
//	toolkits/NAME.previous/         its old state, if the first release was killed while it changed the toolkit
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

// ViewOrigin is the name of the link, at the top of a view, to the root of the installation behind it.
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
	places := [][2]string{{HomeVariable, ""}, {"XDG_DATA_HOME", "cuda-env"}, {"HOME", ".local/share/cuda-env"}}
	if paths.Windows {
		places[2] = [2]string{"LOCALAPPDATA", "cuda-env"}
	}
	for _, place := range places {
		switch dir := strings.Trim(machine.Getenv(place[0]), "\r\n\""); {
		case paths.IsAbs(dir):
			return At(machine, paths.Join(dir, place[1])), nil
		case dir != "" && place[0] == HomeVariable:
			// A relative XDG_DATA_HOME is skipped, as its specification asks. Our own variable must not be ignored in silence.
			return Store{}, fmt.Errorf("%w, not %.200q", ErrNoHome, dir)
		}
	}
	return Store{}, ErrNoHome
}

// At returns the store in an absolute directory. It touches no file.
func At(machine host.Machine, dir string) Store {
	return Store{Dir: dir, Setting: HomeVariable, machine: machine, paths: host.Paths(machine)}
}

// Platform returns that of the store's machine.
func (s Store) Platform() Platform { return Platform{s.machine.OS(), s.machine.Arch()} }

// ViewsDir holds one directory for each view.
func (s Store) ViewsDir() string { return s.paths.Join(s.Dir, "views") }

// ToolkitsDir holds one directory for each installed toolkit.
func (s Store) ToolkitsDir() string { return s.paths.Join(s.Dir, "toolkits") }
