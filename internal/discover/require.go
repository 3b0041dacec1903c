package discover

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Check returns those of the components that are not on disk. Unlike Lacks, it reads files,
// so it also finds tools, static libraries and add-ons outside the toolkit.
func (in *Installation) Check(components ...component.Name) (lacking []component.Name) {
	return slices.DeleteFunc(slices.Clone(components), in.newLookup().has)
}

func (l lookup) has(name component.Name) bool {
	row := name.Row()
	found := func(_ string, err error) bool { return err == nil }
	switch {
	case row == nil:
		return false
	case name == component.GXX:
		return l.in.hasHostCompiler()
	case row.AddOn != nil:
		return l.addOn(name).found
	case name.IsDev():
		hasLibrary := row.FromDriver || l.has(name.Base())
		return hasLibrary && found(l.header(row.Headers[0]))
	case isVerified(row):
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

// isVerified reports whether every search checks the component's files. If so, Installation.Has is always right about
// it, and no more files need to be read.
func isVerified(row *component.Row) bool { return row.AlwaysVerified || component.IsCore(row.Name) }

// shortfall lists the required components that an installation lacks.
type shortfall struct {
	lacking    []component.Name
	rejections []string // For each file that was found but not accepted, a sentence that says why.
}

// requiring looks for the components that a query requires. It returns a copy of the installation that
// has those which it found, with the directories of the add-ons among them.
func (in *Installation) requiring(components []component.Name) (*Installation, shortfall) {
	result := in.clone()
	result.Required = components
	if len(components) == 0 {
		return result, shortfall{}
	}
	l := lookup{result, in.read}
	var found []component.Name
	var rejections []string
	// "-dev" names go first: with both "cudnn" and "cudnn-dev", the one copy that is chosen must have headers.
	for _, name := range disk.Unique(slices.Concat(filter(components, component.Name.IsDev), components)) {
		row := name.Row()
		switch {
		case slices.Contains(found, name.Plain()): // Parse has given both "cudnn" and "cudnn-dev" the same version.
		case row.AddOn != nil:
			provided, reasons := l.requireAddOn(name)
			found = append(found, provided...)
			rejections = append(rejections, reasons...)
		case l.has(name):
			found = append(found, name)
		case name == component.GXX:
			rejections = append(rejections, in.whyNoHostCompiler())
		default:
			if fault := l.damage(row); fault != nil {
				rejections = append(rejections, fault.Error())
			}
		}
	}
	lacking := filter(components, func(name component.Name) bool { return !slices.Contains(found, name.Plain()) })
	result.Components = componentsWhere(func(name component.Name) bool {
		// verify counts some libraries by their file names alone. Drop one if l.has has now found it unusable.
		refuted := slices.ContainsFunc(lacking, func(c component.Name) bool { return c.Plain() == name || c.Plain() == name.Base() })
		return slices.Contains(found, name) || in.Has(name) && !refuted
	})
	result.Warnings = append(result.Warnings, l.missingHeaderWarnings()...)
	return result, shortfall{lacking, disk.Unique(rejections)}
}

// requireAddOn chooses a copy of an add-on, and adds it to l.in, which must be the clone that requiring is building.
// It returns the components that the copy provides, or else why each copy was rejected.
func (l lookup) requireAddOn(name component.Name) (provided []component.Name, rejections []string) {
	in, d, row := l.in, l.disk, name.Row()
	choice := l.addOn(name)
	if !choice.found {
		return nil, append(choice.reasons(), staleAddOnVariables(d, row)...)
	}
	chosen := choice.chosen
	in.Warnings = append(in.Warnings, l.addOnWarnings(choice)...)
	in.AddOns = append(in.AddOns, chosen)
	in.Libraries[row.Stem()] = chosen.Library

	// A directory such as /usr/include may also hold another toolkit's files. Listing it would mix two toolkits.
	libraryDir := d.Dir(chosen.Library)
	if chosen.Inside || !holdsToolkitLibraries(d, libraryDir) {
		in.LibraryPaths = withDir(d, in.LibraryPaths, libraryDir)
		if d.Windows {
			in.BinPaths = withDir(d, in.BinPaths, libraryDir)
			in.StubPaths = withDir(d, in.StubPaths, chosen.ImportDir)
		}
	}
	if chosen.Include == "" {
		return []component.Name{row.Name}, nil
	}
	if chosen.Inside || !holdsToolkitHeaders(d, chosen.Include) {
		in.IncludePaths = withDir(d, in.IncludePaths, chosen.Include)
	}
	return []component.Name{row.Name, row.Name.Dev()}, nil
}

// withDir appends a directory to a list, unless it is "" or the list has it already, perhaps through a link.
func withDir(d *disk.Disk, list []string, dir string) []string {
	if dir == "" || indexOfDir(d, list, dir) >= 0 {
		return list
	}
	return append(list, dir)
}

// indexOfDir returns the index of the first entry of a list that is the same directory as dir, or -1.
func indexOfDir(d *disk.Disk, list []string, dir string) int {
	return slices.IndexFunc(list, func(listed string) bool { return d.Equal(d.Real(listed), d.Real(dir)) })
}

func holdsToolkitLibraries(d *disk.Disk, dir string) bool {
	return slices.ContainsFunc(d.Entries(dir), func(file string) bool {
		row := component.OfLibraryFile(file)
		return row != nil && row.AddOn == nil && !row.FromDriver
	})
}

func holdsToolkitHeaders(d *disk.Disk, dir string) bool {
	return slices.ContainsFunc(component.Table, func(row component.Row) bool {
		return row.AddOn == nil && !row.FromDriver && len(row.Headers) > 0 && listsHeader(d, dir, &row)
	})
}

// damage returns the fault of a component's library that is in the toolkit but is empty or truncated, or nil.
func (l lookup) damage(row *component.Row) error {
	if len(row.Libraries) == 0 {
		return nil
	}
	for _, dir := range l.disk.Distinct(l.in.dirs.Lib) {
		for _, file := range cudafile.Libraries(l.disk, dir, row.Stem()) {
			err := l.disk.CheckLibrary(file)
			if errors.Is(err, binfile.ErrEmpty) || errors.Is(err, binfile.ErrTruncated) {
				return cudafile.LibraryFault(file, err)
			}
		}
	}
	return nil
}

// missingHeaderWarnings warns of required libraries that have no headers, if nvcc is required too.
// Someone who requires "nvcc,cublas" most likely wants to build against cuBLAS, and meant "cublas-dev".
func (l lookup) missingHeaderWarnings() []Warning {
	in := l.in
	if !slices.Contains(in.Required, component.NVCC) || !in.Has(component.Headers) {
		return nil
	}
	var libraries, headers []component.Name
	for _, name := range in.Required {
		row := name.Row()
		if name.IsDev() || !row.HasTwin() || !in.Has(name) || in.Has(name.Dev()) {
			continue
		}
		if row.AddOn != nil || !l.has(name.Dev()) {
			libraries = append(libraries, name)
			headers = append(headers, name.Dev())
		}
	}
	if len(headers) == 0 {
		return nil
	}
	text := fmt.Sprintf("%s has the library but not the headers of %s, so code that includes them will not compile", in, component.Join(libraries))
	return []Warning{{Kind: HeadersMissing, Text: text, Add: headers}}
}
