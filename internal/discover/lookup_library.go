package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Library returns the file of a library: "cublas" or "libcublas" for the shared one, under its
// soname where that exists; "cudart_static" for a static one; or a whole file name.
func (in *Installation) Library(name string) (string, error) { return in.newLookup().library(name) }

// LoadOrder returns the files to load for a library: those that it needs, and last its own.
func (in *Installation) LoadOrder(name string) ([]string, error) {
	l := in.newLookup()
	file, err := l.library(name)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, stem := range component.LoadFirst(LibraryStem(name)) {
		if needed, err := l.library(stem); err == nil { // Not every release has each one.
			files = append(files, needed)
		}
	}
	return append(files, file), nil
}

// LibraryStem returns the stem of a library that is named as Library takes it. A component's name stands for its main library.
func LibraryStem(name string) string {
	stem := strings.ToLower(strings.TrimPrefix(name, "lib"))
	if parsed, ok := cudalib.Parse(name); ok {
		stem = parsed.Stem
	}
	if _, library := component.OfStem(stem); library != nil {
		return library.Stem()
	}
	if row := component.Name(stem).Row(); row != nil && row.Name == component.Name(stem) {
		return cmp.Or(row.Stem(), stem)
	}
	return stem
}

func (l lookup) library(name string) (string, error) {
	d, in, stem := l.disk, l.in, LibraryStem(name)
	if stem == cudalib.Driver {
		return "", NotFound("%s is the driver's library, which is not part of a toolkit: ask for the driver instead", cudalib.DriverName(d.Windows))
	}
	row, _ := component.OfStem(stem)
	if row == nil {
		row = component.OfStatic(strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, "lib"), ".a"), ".lib"))
	}
	shared, linked, add := in.LibraryPaths, in.LibraryPaths, component.Name("")
	if d.Windows {
		linked = slices.Concat(linked, in.StubPaths)
	}
	addOnDirs := func(c AddOn) []string {
		return slices.DeleteFunc([]string{d.Dir(c.Library), c.ImportDir}, func(dir string) bool { return dir == "" })
	}
	switch {
	case row == nil:
		// The table does not list every file of an add-on, such as libnccl_static.a.
		if owner := component.OfFile(name); owner != nil && owner.AddOn != nil {
			if chosen, _, ok := l.addOn(owner, false); ok {
				shared, linked = disk.Unique(slices.Concat(addOnDirs(chosen), shared)), disk.Unique(slices.Concat(addOnDirs(chosen), linked))
			}
		}
	case row.FromDriver:
		return driverLibrary(d, stem)
	case row.AddOn != nil:
		chosen, rejected, ok := l.addOn(row, false)
		if !ok {
			return "", l.noAddOn("library "+quote(name), row.Name, rejected)
		}
		if stem == row.Stem() && !strings.Contains(name, ".") {
			return chosen.Library, nil
		}
		shared, linked = []string{d.Dir(chosen.Library)}, addOnDirs(chosen)
		if _, library := component.OfStem(stem); library != nil && !strings.Contains(name, ".") {
			if file := chosen.part(d, stem); file != "" {
				return file, nil
			}
			return "", missing{in, "library " + quote(name), " beside " + chosen.String(), ""}
		}
	default:
		add = row.Name
	}
	if _, whole := cudalib.Parse(name); whole || name == "" || strings.ContainsAny(name, `./\`) {
		return l.firstIn("library", name, linked, d.CheckLibrary, add)
	}
	if file := in.Libraries[stem]; file != "" && (row.AlwaysVerified || component.IsCore(row.Name)) {
		return file, nil
	}
	var fault error
	if row == nil || stem != row.Stem() || !row.AlwaysVerified && !component.IsCore(row.Name) { // Otherwise the search has rejected what is there.
		for _, dir := range shared {
			file, err := cudafile.PickLibrary(d, dir, stem, in.Version.Major)
			if file != "" {
				return file, nil
			}
			fault = cmp.Or(fault, err)
		}
	}
	if row == nil || !slices.ContainsFunc(row.Libraries, func(library component.Library) bool { return library.Stem() == stem }) {
		if file, err := l.firstIn("library", cudafile.StaticName(d, name), linked, d.CheckFile, ""); err == nil {
			return file, nil
		}
	}
	return "", missing{in, "library " + quote(name), inDirs(shared, fault), add}
}
