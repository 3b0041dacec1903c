package inspect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// identity is what a library's file name tells.
type identity struct {
	cudalib.Name
	row        *component.Row // Nil for a library that is not NVIDIA's, and for some of the driver's.
	fromDriver bool
}

func identify(file string) identity {
	file = filepath.Base(file)
	if stem, _, static := strings.Cut(file, "_static"); static && filepath.Ext(file) == ".a" {
		file = stem + ".so"
	}
	name, ok := cudalib.Parse(withoutHash(file))
	if !ok {
		return identity{}
	}
	id := identity{Name: name}
	id.row, _ = component.OfStem(name.Stem)
	id.fromDriver = id.row != nil && id.row.FromDriver || strings.HasPrefix(name.Stem, "nvidia-") ||
		slices.Contains([]string{cudalib.Driver, "nvcuda", "nvcuvid", "nvoptix"}, name.Stem)
	return id
}

// withoutHash undoes the renaming by auditwheel and its like: libcudart-9335f6a2.so.12, or libcudart.41118559.so.12.
func withoutHash(file string) string {
	const hashLength = 8
	end := strings.Index(file, ".so")
	start := end - hashLength - 1
	if start > 0 && strings.ContainsRune("-.", rune(file[start])) && strings.Trim(file[start+1:end], "0123456789abcdef") == "" {
		return file[:start] + file[end:]
	}
	return file
}

func (id identity) isCUDA() bool { return id.row != nil || id.fromDriver }

func (id identity) isAddOn() bool { return id.row != nil && id.row.AddOn != nil }

// majors returns the CUDA majors that have a library of this name, in rising order, or none if the name does not tell.
func (id identity) majors() (majors []int) {
	_, library := component.OfStem(id.Stem)
	if library == nil || len(id.Numbers) == 0 {
		return nil
	}
	if number := id.Numbers[0]; library.FollowsMajor && number < 100 {
		return []int{number}
	}
	for _, soname := range library.Sonames {
		if soname.Number == id.Numbers[0] {
			majors = append(majors, soname.CUDA)
		}
	}
	slices.Sort(majors)
	return majors
}
