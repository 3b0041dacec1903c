package discover

import (
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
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
			s.offer(env.Source, env.Prefix, finding{problem: problem{unusable, string(flawRelative)}})
		case !seen[key]:
			seen[key] = true
			if !s.offer(env.Source, env.Prefix, s.catalog.inEnvironment(d.Tidy(env.Prefix))) {
				return
			}
		}
	}
}

func (s *search) offerSitePackages() {
	for _, group := range pyenv.OtherSites {
		if !s.offerFound(group.Source, s.catalog.wheels(group.Sites(s.disk)), "no CUDA wheels") {
			return
		}
	}
}

// sourceInactive is the source of what is in a conda environment that is not active.
const sourceInactive = "environments.txt"

func (s *search) offerInactiveEnvironments() {
	var all []*Installation
	for _, prefix := range pyenv.CondaEnvironments(s.disk) {
		// Conda never removes a deleted environment from the list. It also lists the prefixes
		// that "install --from conda-forge" made, which offerStore offers under its own name.
		if s.disk.Has(prefix, "conda-meta") && !s.isInStore(prefix) {
			all = append(all, s.catalog.inEnvironment(prefix).installations...)
		}
	}
	s.offerFound(sourceInactive, newestFirst(all), "no conda environment with CUDA")
}
