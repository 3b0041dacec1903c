package component

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// Libraries is not a component, but a name for a set of them, which Parse expands.
const Libraries Name = "libraries"

// libraries is what most programs that use more than the run-time library need in order to build.
var libraries = []Name{"cublas-dev", "cufft-dev", "curand-dev", "cusolver-dev", "cusparse-dev", "nvrtc-dev", "profiler-api"}

// Parse checks names as people type them, in any letter case. It expands Libraries, and drops repeats.
// A version that is given for an add-on applies to its twin too: "cudnn=9.10,cudnn-dev" gives "cudnn=9.10,cudnn-dev=9.10".
func Parse(names []Name) ([]Name, error) {
	var parsed []Name
	for _, typed := range names {
		some, err := parseOne(typed)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, some...)
	}
	var result []Name
	for _, name := range parsed {
		whole := withVersionFrom(parsed, name)
		if !agree(numbersOf(name), numbersOf(whole)) {
			return nil, fmt.Errorf("%s is asked for in two versions, %s and %s: keep one", name.Base(), whole.Version(), name.Version())
		}
		if !slices.Contains(result, whole) {
			result = append(result, whole)
		}
	}
	return result, nil
}

func parseOne(typed Name) ([]Name, error) {
	plain, wanted, hasVersion := strings.Cut(strings.ToLower(version.Trim(string(typed))), "=")
	name := Name(strings.TrimSpace(plain))
	row := name.Row()
	withoutOperator := Name(strings.TrimRight(string(name), "<>!~ ")) // For "cudnn>=9", name is "cudnn>".
	switch {
	case name == Libraries && !hasVersion:
		return libraries, nil
	case hasVersion && row == nil && withoutOperator.Row() != nil:
		return nil, fmt.Errorf("%.64q is a range, but a component takes one version, as in cudnn=9.10 or cudnn=9", typed)
	case row == nil && name != Libraries:
		return nil, fmt.Errorf(`unknown component %.64q: the components are %s. Add "-dev" to a library to ask for its headers too, `+
			`or ask for %q to get the usual ones`, typed, Join(Names()[:len(Table)]), Libraries)
	case !hasVersion:
		return []Name{name}, nil
	case row == nil || row.AddOn == nil:
		return nil, fmt.Errorf("%.64q cannot have a version: %s comes with the toolkit, so choose the toolkit's version. "+
			"Only add-ons such as cudnn have versions of their own", typed, name)
	}
	// People also write pip's "cudnn==9.10.*", and "cudnn=v9.x".
	wanted = strings.TrimPrefix(version.Trim(strings.TrimPrefix(wanted, "=")), "v")
	wanted = strings.TrimSuffix(strings.TrimSuffix(wanted, ".*"), ".x")
	const maxNumbers = 5 // The longest versions in NVIDIA's manifests have five numbers.
	if numbers, ok := version.Numbers(wanted); !ok || len(numbers) > maxNumbers {
		return nil, fmt.Errorf("%.64q does not end in a version: write numbers with dots, as in cudnn=9.10", typed)
	}
	return []Name{name.WithVersion(wanted)}, nil
}

func numbersOf(name Name) []int {
	numbers, _ := version.Numbers(name.Version())
	return numbers
}

// withVersionFrom returns name with the longest version that list has for the same add-on: "9.10" rather than "9". Of
// two equally long versions, it takes the first.
func withVersionFrom(list []Name, name Name) Name {
	best := name.Plain()
	for _, other := range list {
		if other.Base() == name.Base() && len(numbersOf(other)) > len(numbersOf(best)) {
			best = name.WithVersion(other.Version())
		}
	}
	return best
}

// Shorten undoes Parse's expansion of Libraries, for a list that goes into a pin file or a command.
func Shorten(names []Name) []Name {
	inSet := func(name Name) bool { return slices.Contains(libraries, name) }
	if slices.ContainsFunc(libraries, func(name Name) bool { return !slices.Contains(names, name) }) {
		return names
	}
	first := slices.IndexFunc(names, inSet)
	return slices.Insert(slices.DeleteFunc(slices.Clone(names), inSet), first, Libraries)
}
