package needs

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// Identity is what a library's file name tells.
type Identity struct {
	cudalib.Name
	Row        *component.Row // Nil for a library that is not NVIDIA's, and for some of the driver's.
	FromDriver bool
}

// Identify parses the name of a library for Linux or Windows. It may be a path.
func Identify(file string) Identity {
	file = filepath.Base(file)
	if stem, _, static := strings.Cut(file, "_static"); static && filepath.Ext(file) == ".a" {
		file = stem + ".so"
	}
	name, ok := cudalib.Parse(withoutHash(file))
	if !ok {
		return Identity{}
	}
	row, _ := component.OfStem(name.Stem)
	fromDriver := row != nil && row.FromDriver || strings.HasPrefix(name.Stem, "nvidia-") ||
		slices.Contains([]string{cudalib.Driver, "nvcuda", "nvcuvid", "nvoptix"}, name.Stem)
	return Identity{Name: name, Row: row, FromDriver: fromDriver}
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

// IsCUDA reports whether the library comes with a toolkit, an add-on or the driver.
func (id Identity) IsCUDA() bool { return id.Row != nil || id.FromDriver }

// IsAddOn reports whether the library is released apart from the toolkit, as cuDNN is.
func (id Identity) IsAddOn() bool { return id.Row != nil && id.Row.AddOn != nil }

// Component returns what to install for the library, or "" for the driver's and for one that is not CUDA's.
// Where an add-on's soname has the add-on's own major, so does the result: "cudnn=9".
func (id Identity) Component() component.Name {
	if id.Row == nil || id.FromDriver {
		return ""
	}
	// Not every add-on's soname follows its version: cuQuantum's stay at 0 or 1.
	followsVersion := slices.Contains([]component.Name{component.CuDNN, "cutensor", "cudss", "tensorrt"}, id.Row.Name)
	if followsVersion && len(id.Numbers) > 0 {
		return id.Row.Name + component.Name("="+strconv.Itoa(id.Numbers[0]))
	}
	return id.Row.Name
}

// Majors returns the CUDA majors that have a library of this name, in rising order, or none if the name does not tell.
func (id Identity) Majors() []int {
	_, library := component.OfStem(id.Stem)
	if library == nil || len(id.Numbers) == 0 {
		return nil
	}
	if number := id.Numbers[0]; library.FollowsMajor && number < 100 { // CUPTI's DLL has a year there.
		return []int{number}
	}
	var majors []int
	for _, soname := range library.Sonames {
		if soname.Number == id.Numbers[0] {
			majors = append(majors, soname.CUDA)
		}
	}
	slices.Sort(majors)
	return majors
}

// Majors is a set of CUDA majors in rising order. It is empty while nothing is known.
type Majors []int

// And returns the majors in both sets, where an empty set stands for all. ok is false if they have none in common.
func (m Majors) And(other Majors) (common Majors, ok bool) {
	if len(m) == 0 || len(other) == 0 {
		return slices.Concat(m, other), true
	}
	common = slices.DeleteFunc(slices.Clone(m), func(major int) bool { return !slices.Contains(other, major) })
	return common, len(common) > 0
}

// Narrow is And, but ignores a hint that contradicts m.
func (m Majors) Narrow(hint ...int) Majors {
	if common, ok := m.And(slices.DeleteFunc(slices.Clone(hint), func(major int) bool { return major == 0 })); ok {
		return common
	}
	return m
}
