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

// offerLocked offers the toolkit of Query.Locked. Root overrides it.
func (s *search) offerLocked() {
	dir := s.query.Locked
	if dir == "" || s.query.Root != "" {
		return
	}
	// Without a receipt the toolkit is not installed, whatever files an interrupted install has left.
	if !s.disk.Exists(s.disk.Join(dir, store.ReceiptFile)) {
		s.offer(SourceStore, dir, finding{problem: problem{nothingThere, "the locked toolkit is not installed"}})
		return
	}
	found := s.catalog.identify(dir)
	// If dir is not a root, identify has found some other installation in a parent of dir.
	if !found.isRoot {
		found.installations = nil
	}
	// A conda prefix also leads to any wheels that were installed into it, which are not locked.
	found.installations = found.installations[:min(1, len(found.installations))]
	s.offer(SourceStore, dir, found)
}
