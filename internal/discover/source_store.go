package discover

import (
	"github.com/cudaenv/cudaenv/internal/store"
)

// SourceStore is the source of a toolkit that the install command put in place.
const SourceStore = "store"

func (s *search) offerStore() {
	home, err := store.Locate(s.disk.Machine)
	if err != nil {
		s.offerNothing(SourceStore, noMatches.text)
		return
	}
	toolkits, err := home.Toolkits()
	if err != nil {
		s.offer(SourceStore, "", finding{problem: problem{failed, err.Error()}})
		return
	}
	s.offerNewest(SourceStore, home.ToolkitsDir(), toolkits)
}

func (s *search) isInStore(path string) bool {
	home, err := store.Locate(s.disk.Machine)
	if err != nil {
		return false
	}
	_, inside := s.disk.Within(s.disk.Real(home.Dir), s.disk.Real(path))
	return inside
}
