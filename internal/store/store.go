// Package store says where cuda-env keeps its own files: the toolkits that it installed, and views.
//
// Users keep a store across releases. Format 1 is:
//
//	store-format                    the text "1"
//	toolkits/NAME/                  a toolkit; see Toolkit for its name
//	toolkits/NAME/cuda-env.json     its receipt, without which it does not count
//	toolkits/NAME.previous/         its old state, while it is being replaced
//	toolkits/.lock, toolkits/.work  the installer's lock and unfinished files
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
var ErrNoHome = errors.New("there is no directory for cuda-env's files: set " + HomeVariable + " to an absolute path")

// Store is the store of one machine. Its directory need not exist yet.
type Store struct {
	Dir     string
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
			return Store{Dir: paths.Join(dir, place[1]), machine: machine, paths: paths}, nil
		case dir != "" && place[0] == HomeVariable: // Using another place would surprise whoever set it.
			return Store{}, fmt.Errorf("%w, not %.200q", ErrNoHome, dir)
		}
	}
	return Store{}, ErrNoHome
}

// ViewsDir holds one directory for each view.
func (s Store) ViewsDir() string { return s.paths.Join(s.Dir, "views") }

// ToolkitsDir holds one directory for each installed toolkit.
func (s Store) ToolkitsDir() string { return s.paths.Join(s.Dir, "toolkits") }
