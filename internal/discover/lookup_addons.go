package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

func (l lookup) requireAddOn(row *component.Row, withHeaders bool) (found []component.Name, rejections []string) {
	in, d := l.in, l.disk
	chosen, rejected, ok := l.addOn(row, withHeaders)
	if !ok {
		return nil, append(describeRejected(rejected, in.Version.Major), staleAddOnVariables(d, row)...)
	}
	in.Warnings = append(in.Warnings, in.addOnWarnings(chosen, rejected)...)
	in.AddOns, in.Libraries[row.Stem()] = append(in.AddOns, chosen), chosen.Library
	add := func(list *[]string, dir string, holdsToolkit bool) {
		if dir != "" && !holdsToolkit && !slices.ContainsFunc(*list, func(own string) bool { return d.Equal(d.Real(own), d.Real(dir)) }) {
			*list = append(*list, dir)
		}
	}
	dir := d.Dir(chosen.Library)
	foreignLibraries := !chosen.Inside && holdsToolkitLibraries(d, dir)
	add(&in.LibraryPaths, dir, foreignLibraries)
	if d.Windows {
		add(&in.BinPaths, dir, foreignLibraries)
		add(&in.StubPaths, chosen.ImportDir, foreignLibraries)
	}
	if chosen.Include == "" {
		return []component.Name{row.Name}, nil
	}
	add(&in.IncludePaths, chosen.Include, !chosen.Inside && holdsToolkitHeaders(d, chosen.Include))
	return []component.Name{row.Name, row.Name.Dev()}, nil
}

// AddOnWarnings returns the warnings that requiring an add-on would give. There are none if it is required already.
func (in *Installation) AddOnWarnings(row *component.Row) []Warning {
	if _, required := in.requiredAddOn(row); required {
		return nil
	}
	if chosen, rejected, ok := in.newLookup().addOn(row, false); ok {
		return in.addOnWarnings(chosen, rejected)
	}
	return nil
}

func (in *Installation) addOnWarnings(chosen AddOn, rejected []AddOn) (warnings []Warning) {
	addOn := chosen.Name.Row().AddOn
	warn := func(format string, args ...any) {
		warnings = append(warnings, Warning{Kind: AddOnUncertain, Text: fmt.Sprintf(format, args...)})
	}
	if chosen.CUDA == 0 && !chosen.Inside && !addOn.AnyCUDA {
		warn("cannot tell which CUDA version %s was built for: check that it is for CUDA %d", chosen, in.Version.Major)
	}
	for _, text := range staleAddOnVariables(in.newLookup().disk, chosen.Name.Row()) {
		warn("%s. Correct it or unset it", text)
	}
	for _, other := range rejected {
		switch {
		case other.Inside && !chosen.Inside:
			warn("%s is in the toolkit's own directory, where builds may take it instead of %s: remove it", other, chosen)
		case !other.Fits(in.Version.Major) && slices.ContainsFunc(addOn.Variables, func(prefix string) bool { return strings.HasPrefix(other.Source, prefix+"_") }) &&
			other.Source != chosen.Source:
			warn("%s was ignored: %s. Builds may take it instead of %s: correct it or unset it", other.Source, describeRejected([]AddOn{other}, in.Version.Major)[0], chosen)
		}
	}
	return warnings
}

func holdsToolkitLibraries(d *disk.Disk, dir string) bool {
	return slices.ContainsFunc(d.Entries(dir), func(file string) bool {
		row := component.OfLibraryFile(file)
		return row != nil && row.AddOn == nil && !row.FromDriver
	})
}

func holdsToolkitHeaders(d *disk.Disk, dir string) bool {
	return slices.ContainsFunc(component.Table, func(row component.Row) bool {
		if row.AddOn != nil || row.FromDriver || len(row.Headers) == 0 {
			return false
		}
		first, _, _ := strings.Cut(row.Headers[0], "/")
		return d.Has(dir, first)
	})
}

func describeRejected(copies []AddOn, major int) (reasons []string) {
	for _, c := range copies {
		switch {
		case c.Fault != "":
			reasons = append(reasons, c.Library+": "+c.Fault)
		case !c.Fits(major):
			reasons = append(reasons, fmt.Sprintf("%s does not fit CUDA %d", c, major))
		case c.Include == "":
			reasons = append(reasons, c.String()+" has no headers")
		default:
			reasons = append(reasons, c.String()+" has headers, but is not used until the toolkit's own copy is removed")
		}
	}
	return reasons
}

// FindAddOns returns the copy of each add-on that goes with the installation: those that are required
// or inside it, and with everywhere also those that a search of the whole machine finds.
func (in *Installation) FindAddOns(everywhere bool) []AddOn {
	l := lookup{in, in.Files.Clone().KeepWholeListings()}
	var found []AddOn
	for i := range component.Table {
		row := &component.Table[i]
		if row.AddOn == nil {
			continue
		}
		if required, ok := in.requiredAddOn(row); ok {
			found = append(found, required)
			continue
		}
		for c := range l.addOnSearch().Copies(row, everywhere) {
			if c.Fits(in.Version.Major) {
				found = append(found, c)
				break
			}
		}
	}
	return found
}

func (in *Installation) requiredAddOn(row *component.Row) (AddOn, bool) {
	at := slices.IndexFunc(in.AddOns, func(c AddOn) bool { return c.Name == row.Name })
	if at < 0 {
		return AddOn{}, false
	}
	return in.AddOns[at], true
}

// addOn returns the required copy, so that every answer is about the same one. Without one, it searches.
func (l lookup) addOn(row *component.Row, withHeaders bool) (chosen AddOn, rejected []AddOn, ok bool) {
	if required, ok := l.in.requiredAddOn(row); ok {
		return required, []AddOn{required}, !withHeaders || required.Include != ""
	}
	return l.addOnSearch().Choose(row, l.in.Version.Major, withHeaders)
}

func (l lookup) addOnSearch() addOnSearch {
	return addOnSearch{Disk: l.disk, Toolkit: l.in.Dirs, Release: l.in.Version.String()}
}
