package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/object/fatbin"
)

// targetsOf lists what a file has code for. The empty module that nvcc links in adds nothing.
func targetsOf(file *object.File) []Target {
	modules := slices.Clone(file.Modules)
	// Take only the PTX of file.Prelinked. nvcc linked their cubins into one of file.Modules, so those are counted
	// already.
	for _, module := range file.Prelinked {
		module.Images = slices.DeleteFunc(slices.Clone(module.Images), func(i fatbin.Image) bool { return !i.PTX })
		modules = append(modules, module)
	}
	return targetsIn(slices.DeleteFunc(modules, func(m fatbin.Module) bool { return m.NoKernels }))
}

// targetsIn counts the images of modules by target: cubins, then PTX, then LTO IR, each by architecture.
func targetsIn(modules []fatbin.Module) []Target {
	type tally struct {
		image fatbin.Image
		isa   version.Version
		count int
	}
	var tallies []tally
	for _, module := range modules {
		for _, image := range module.Images {
			isa := image.ISA
			image.ISA = version.Version{}
			i := slices.IndexFunc(tallies, func(t tally) bool { return t.image == image })
			if i < 0 {
				i = len(tallies)
				tallies = append(tallies, tally{image: image})
			}
			tallies[i].count++
			if isa.Compare(tallies[i].isa) > 0 {
				tallies[i].isa = isa
			}
		}
	}
	// The first letter of a target's name gives its place: sm_90, then compute_90, then lto_90.
	form := func(t tally) int { return strings.IndexByte("scl", t.image.String()[0]) }
	slices.SortFunc(tallies, func(a, b tally) int {
		return cmp.Or(cmp.Compare(form(a), form(b)), byCapability(a.image, b.image), cmp.Compare(a.image.Suffix, b.image.Suffix))
	})
	targets := make([]Target, len(tallies))
	for i, t := range tallies {
		targets[i] = Target{t.image.String(), t.isa.String(), t.count}
	}
	return targets
}

func targetNames(targets []Target) string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Name
	}
	return strings.Join(names, ", ")
}
