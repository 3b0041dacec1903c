package discover

import (
	"github.com/cudaenv/cudaenv/internal/host"
)

// Survey answers questions about a machine that are no search. It remembers what
// it has read, so it is for one task and one goroutine.
type Survey struct{ catalog *catalog }

// NewSurvey starts a survey of a machine.
func NewSurvey(machine host.Machine) Survey { return Survey{newCatalog(machine)} }

// Owners returns the installations that an existing absolute path is the root of, or lies
// inside. An nvcc is followed through links and wrappers. The directory may hold much else:
// /usr/bin and a conda prefix's bin have an owner too. Compare the results by Is.
func (s Survey) Owners(path string) []*Installation {
	if !s.catalog.IsAbs(path) {
		return nil
	}
	return s.catalog.identify(s.catalog.tidy(path)).installations
}

// ActiveWheels returns the CUDA wheels of the Python environment that is active.
func (s Survey) ActiveWheels() []*Installation {
	for env := range s.catalog.environments {
		if s.catalog.IsAbs(env.prefix) && s.catalog.isDir(env.prefix) {
			return s.catalog.wheelsIn(s.catalog.tidy(env.prefix))
		}
	}
	return nil
}

// Is reports whether two results, perhaps of different searches, are one installation.
func (in *Installation) Is(other *Installation) bool {
	return other != nil && in.Version == other.Version && host.Paths(in.Machine).Equal(in.Root, other.Root)
}
