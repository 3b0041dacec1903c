package needs

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// Identity is what we can tell about a library from its file name: its stem and version numbers, and its component.
type Identity struct {
	cudalib.Name
	Row        *component.Row // Nil if the table of components lacks the library, as for libc or libnvidia-ptxjitcompiler.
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

// Component returns the component to install for the library. It is "" for a library of the driver, and for one that is
// not CUDA's. For an add-on whose soname has the add-on's major version, the result asks for that version:
// libcudnn.so.9 gives "cudnn=9".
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
	// A larger number is no major: CUPTI's DLL has a year there, as in cupti64_2024.1.1.dll.
	if number := id.Numbers[0]; library.FollowsMajor && number < 100 {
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

// Narrow returns the majors that are both in m and in hint. If there are none, it ignores the hint and returns m. A 0
// in hint means unknown.
func (m Majors) Narrow(hint ...int) Majors {
	if common, ok := m.And(slices.DeleteFunc(slices.Clone(hint), func(major int) bool { return major == 0 })); ok {
		return common
	}
	return m
}
