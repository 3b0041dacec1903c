package discover

import (
	"maps"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Shadow is another version's library that the loader would take in place of an installation's own.
type Shadow struct {
	File   string
	Source string // The loader's variable, or its cache.
	Owner  *Installation
}

// Shadows returns, for each installation that has any, the first of its libraries that hides one of in's.
func (s Survey) Shadows(in *Installation) []Shadow {
	var shadows []Shadow
	for _, stem := range slices.Sorted(maps.Keys(in.libraries)) {
		names := []string{s.catalog.Base(in.libraries[stem])}
		if stem == cudalib.Runtime && !s.catalog.Windows {
			names = append(names, "libcudart.so") // Programs that load it by themselves ask for this.
		}
		for i, name := range names {
			// Wheels find each other by RUNPATH, which comes before the cache.
			file, source := s.catalog.loaderTakes(stem, name, i == 0 && in.Layout != Wheels)
			owners := s.Owners(file)
			if len(owners) > 0 && !slices.ContainsFunc(owners, func(owner *Installation) bool { return owner.Version.Agrees(in.Version) }) &&
				!slices.ContainsFunc(shadows, func(shadow Shadow) bool { return shadow.Owner == owners[0] }) {
				shadows = append(shadows, Shadow{file, source, owners[0]})
			}
		}
	}
	return shadows
}

func (d *disk) loaderTakes(stem, name string, orCache bool) (file, source string) {
	for _, dir := range d.loaderDirs() {
		if file := d.Join(dir, name); d.checkLibrary(file) == nil {
			return file, host.LoaderVariable(d.machine)
		}
	}
	if orCache {
		entries, _ := d.cached(stem)
		for _, entry := range entries {
			if entry.Name == name {
				return entry.Path, SourceCache
			}
		}
	}
	return "", ""
}
