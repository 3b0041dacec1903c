package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/addon"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/disk"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
)

// Check returns those of the components that are not on disk. Unlike Lacks, it
// reads files: it finds tools, static libraries and add-ons outside the toolkit.
func (in *Installation) Check(components ...component.Name) (lacking []component.Name) {
	l := in.newLookup()
	return slices.DeleteFunc(slices.Clone(components), l.has)
}

func (l lookup) has(name component.Name) bool {
	row := name.Row()
	found := func(_ string, err error) bool { return err == nil }
	switch {
	case row == nil:
		return false
	case row.AddOn != nil:
		_, _, ok := l.addOn(row, name.IsDev())
		return ok
	case name.IsDev():
		return (row.FromDriver || l.has(name.Base())) && found(l.header(row.Headers[0]))
	case row.AlwaysVerified || component.IsCore(name):
		return l.in.Has(name)
	case len(row.Libraries) > 0:
		return found(l.library(row.Libraries[0].Name)) || row.HeadersSuffice && found(l.header(row.Headers[0]))
	case len(row.Static) > 0:
		return found(l.library(row.Static[0]))
	case len(row.Headers) > 0:
		return found(l.header(row.Headers[0]))
	}
	return found(l.tool(row.Tools[0]))
}

// Require looks for the components, and records those that it finds in the installation. It returns the others,
// and why any files were rejected. Only the search that verified the installation may call it.
func (in *Installation) Require(components []component.Name) (lacking []component.Name, rejections []string) {
	in.Required = components
	if len(components) == 0 {
		return nil, nil
	}
	l := lookup{in, in.Files}
	var present []component.Name
	// With both "cudnn" and "cudnn-dev", the copy must be one that has headers.
	for _, name := range slices.Concat(slices.DeleteFunc(slices.Clone(components), func(c component.Name) bool { return !c.IsDev() }), components) {
		if slices.Contains(present, name) || slices.Contains(lacking, name) {
			continue
		}
		var found []component.Name
		if row := name.Row(); row.AddOn != nil {
			var reasons []string
			found, reasons = l.requireAddOn(row, name.IsDev())
			rejections = append(rejections, reasons...)
		} else if l.has(name) {
			found = []component.Name{name}
		} else if fault := l.damage(row); fault != nil {
			rejections = append(rejections, fault.Error())
		}
		if present = append(present, found...); len(found) == 0 {
			lacking = append(lacking, name)
		}
	}
	lacking = slices.DeleteFunc(slices.Clone(components), func(c component.Name) bool { return !slices.Contains(lacking, c) })
	in.SetComponents(func(c component.Name) bool {
		return slices.Contains(present, c) || in.Has(c) && !slices.Contains(lacking, c) && !slices.Contains(lacking, c.Base())
	})
	l.warnOfMissingHeaders()
	return lacking, disk.Unique(rejections)
}

// damage returns the fault of a component's library that is in the toolkit but is cut short, or nil.
func (l lookup) damage(row *component.Row) error {
	if len(row.Libraries) == 0 {
		return nil
	}
	for _, dir := range l.disk.Distinct(l.in.Dirs.Lib) {
		for _, file := range cudafile.Libraries(l.disk, dir, row.Stem()) {
			if err := l.disk.CheckLibrary(file); errors.Is(err, binfile.ErrEmpty) || errors.Is(err, binfile.ErrTruncated) {
				return cudafile.LibraryFault(file, err)
			}
		}
	}
	return nil
}

func (l lookup) requireAddOn(row *component.Row, withHeaders bool) (found []component.Name, rejections []string) {
	in, d := l.in, l.disk
	chosen, rejected, ok := l.addOn(row, withHeaders)
	if !ok {
		return nil, describeRejected(rejected, in.Version.Major)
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

func (in *Installation) addOnWarnings(chosen addon.Copy, rejected []addon.Copy) (warnings []Warning) {
	addOn := chosen.Name.Row().AddOn
	warn := func(format string, args ...any) {
		warnings = append(warnings, Warning{Kind: AddOnUncertain, Text: fmt.Sprintf(format, args...)})
	}
	if chosen.CUDA == 0 && !chosen.Inside && !addOn.AnyCUDA {
		warn("cannot tell which CUDA version %s was built for: check that it is for CUDA %d", chosen, in.Version.Major)
	}
	for _, other := range rejected {
		switch {
		case other.Inside && !chosen.Inside:
			warn("%s is in the toolkit's own directory, where builds may take it instead of %s: remove it", other, chosen)
		case !other.Fits(in.Version.Major) && slices.ContainsFunc(addOn.Variables, func(prefix string) bool { return strings.HasPrefix(other.Source, prefix+"_") }) &&
			other.Source != chosen.Source:
			warn("%s was ignored: %s. Builds may take it instead of %s: correct it or unset it", other.Source, describeRejected([]addon.Copy{other}, in.Version.Major)[0], chosen)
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

func describeRejected(copies []addon.Copy, major int) (reasons []string) {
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

// warnOfMissingHeaders warns because someone who requires nvcc beside a library most likely wants to build against it.
func (l lookup) warnOfMissingHeaders() {
	in := l.in
	if !slices.Contains(in.Required, component.NVCC) || !in.Has(component.Headers) {
		return
	}
	var libraries, twins []component.Name
	for _, name := range in.Required {
		if !name.IsDev() && in.Has(name) && name.Row().HasTwin() && !in.Has(name.Dev()) && (name.Row().AddOn != nil || !l.has(name.Dev())) {
			libraries, twins = append(libraries, name), append(twins, name.Dev())
		}
	}
	if len(twins) > 0 {
		in.Warnings = append(in.Warnings, Warning{Kind: HeadersMissing, Add: twins, Text: fmt.Sprintf(
			"%s has the library but not the headers of %s, so code that includes them will not compile", in, component.Join(libraries))})
	}
}

// FindAddOns returns the copy of each add-on that goes with the installation: those that are required
// or inside it, and with everywhere also those that a search of the whole machine finds.
func (in *Installation) FindAddOns(everywhere bool) []addon.Copy {
	l := lookup{in, in.Files.Clone().KeepWholeListings()}
	var found []addon.Copy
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

func (in *Installation) requiredAddOn(row *component.Row) (addon.Copy, bool) {
	at := slices.IndexFunc(in.AddOns, func(c addon.Copy) bool { return c.Name == row.Name })
	if at < 0 {
		return addon.Copy{}, false
	}
	return in.AddOns[at], true
}

// addOn returns the required copy, so that every answer is about the same one. Without one, it searches.
func (l lookup) addOn(row *component.Row, withHeaders bool) (chosen addon.Copy, rejected []addon.Copy, ok bool) {
	if required, ok := l.in.requiredAddOn(row); ok {
		return required, []addon.Copy{required}, !withHeaders || required.Include != ""
	}
	return l.addOnSearch().Choose(row, l.in.Version.Major, withHeaders)
}

func (l lookup) addOnSearch() addon.Search {
	return addon.Search{Disk: l.disk, Toolkit: l.in.Dirs, Release: l.in.Version.String()}
}

// newLookup starts with an empty cache: an installation may be kept for the life of a process, while files change.
func (in *Installation) newLookup() lookup {
	return lookup{in, layout.NewDisk(in.Machine).KeepWholeListings()}
}
