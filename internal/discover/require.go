package discover

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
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

// newLookup starts with an empty cache: an installation may be kept for the life of a process, while files change.
func (in *Installation) newLookup() lookup {
	return lookup{in, layout.NewDisk(in.Machine).KeepWholeListings()}
}
