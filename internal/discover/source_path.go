package discover

import (
	"fmt"
	"iter"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

func (d *disk) pathCompilers() iter.Seq[pathsearch.Match] { return d.pathSearch().All("nvcc") }

func (d *disk) pathDirs() []string {
	return d.absoluteEntries(host.Lists(d.machine).Split(d.machine.Getenv("PATH")))
}

func (s *search) offerPathCompilers() {
	none := true
	for nvcc := range s.pathCompilers() {
		if none = false; !s.offer("PATH", nvcc.File, s.followNVCC(nvcc.File)) {
			return
		}
	}
	if none {
		s.offerNothing("PATH", "no nvcc")
	}
}

// offerDisplaced offers what our own exports took out of the environment, so that a user can switch back to it.
func (s *search) offerDisplaced() {
	s.offerEach(undo.Variable, s.absoluteEntries(undo.Displaced(s.machine.Getenv(undo.Variable))))
}

func (s *search) pathWarning(chosen *Installation) []Warning {
	if s.pathNVCC == "" {
		return nil
	}
	found := s.followNVCC(s.pathNVCC).installations
	if slices.Contains(found, chosen) {
		return nil
	}
	return []Warning{{Kind: PathDisagrees, Text: fmt.Sprintf(
		"the first nvcc on PATH, %s, is of %s, but %s was chosen", s.pathNVCC, found[0], chosen)}}
}
