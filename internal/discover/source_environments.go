package discover

import (
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

func (s *search) offerLoaded() {
	s.offerEach(ldso.SourceLoaded, s.disk.Machine.Loaded(func(file string) bool {
		name, ok := cudalib.Parse(file)
		return ok && name.Stem == cudalib.Runtime
	}))
}

func (s *search) offerEnvironments() {
	d, seen := s.disk, map[string]bool{}
	for env := range pyenv.Environments(d) {
		switch key := d.Fold(d.Clean(env.Prefix)); {
		case env.Prefix == "":
			s.offerNothing(env.Source, "not set")
		case !d.IsAbs(env.Prefix):
			s.offer(env.Source, env.Prefix, finding{Problem: "is a relative path"})
		case !seen[key]:
			if seen[key] = true; !s.offer(env.Source, env.Prefix, s.catalog.InEnvironment(d.Tidy(env.Prefix))) {
				return
			}
		}
	}
}

func (s *search) offerSitePackages() {
	for _, group := range pyenv.OtherSites {
		if !s.offer(group.Source, "", finding{Installations: s.catalog.Wheels(group.Sites(s.disk)), Problem: "no CUDA wheels"}) {
			return
		}
	}
}

// sourceInactive is the source of what is in a conda environment that is not active.
const sourceInactive = "environments.txt"

func (s *search) offerInactiveEnvironments() {
	var all []*Installation
	for _, prefix := range pyenv.CondaEnvironments(s.disk) {
		// Conda never removes a deleted environment from the list, and it lists those in our store too.
		if s.disk.Has(prefix, "conda-meta") && !s.isInStore(prefix) {
			all = append(all, s.catalog.InEnvironment(prefix).Installations...)
		}
	}
	all = newestFirst(disk.Unique(all))
	s.offer(sourceInactive, "", finding{Installations: all, Problem: "no conda environment with CUDA"})
}
