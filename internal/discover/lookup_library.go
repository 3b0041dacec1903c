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

// Library returns the file of a library. "cublas" or "libcublas" gives the shared library, under its soname
// where that exists. "cudart_static" gives a static one. A whole file name, such as "libcudart.so", works too.
func (in *Installation) Library(name string) (string, error) { return in.newLookup().library(name) }

// LoadOrder returns the files to load for a library: those that it needs, and last its own.
func (in *Installation) LoadOrder(name string) ([]string, error) {
	l := in.newLookup()
	file, err := l.library(name)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, stem := range l.dependencies(LibraryStem(name)) {
		// A missing one is no error, because it may not exist in this release: CUDA 11 has no nvJitLink.
		if needed, err := l.library(stem); err == nil {
			files = append(files, needed)
		}
	}
	return append(files, file), nil
}

// dependencies returns the stems of the libraries to load before the library with this stem, in the order of loading.
// For cuDNN they include every libcudnn_* in its directory, because a new release may have parts that the table of
// components does not list.
func (l lookup) dependencies(stem string) []string {
	stems := component.LoadFirst(stem)
	row, _ := component.OfStem(stem)
	if row == nil || row.AddOn == nil || row.AddOn.PartPrefix == "" || stem != row.Stem() {
		return stems
	}
	for _, file := range l.disk.Entries(l.disk.Dir(l.addOn(row.Name).chosen.Library)) {
		if part, _ := cudalib.Parse(file); strings.HasPrefix(part.Stem, row.AddOn.PartPrefix) {
			stems = slices.Concat(stems, component.LoadFirst(part.Stem), []string{part.Stem})
		}
	}
	return disk.Unique(stems)
}

// LibraryStem returns the stem of a library that is named as Library takes it: "cublaslt" for
// "libcublasLt.so.12". A component's name stands for its main library: "npp" gives "nppc".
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

// libraryDirs is where a library is looked for.
type libraryDirs struct {
	shared []string // For a shared library that is named by its stem.
	all    []string // For any other name. On Windows this adds the directories of the import libraries.
}

func (l lookup) toolkitDirs() libraryDirs {
	dirs := libraryDirs{l.in.LibraryPaths, l.in.LibraryPaths}
	if l.disk.Windows {
		dirs.all = slices.Concat(dirs.all, l.in.StubPaths)
	}
	return dirs
}

func (l lookup) addOnDirs(c AddOn) libraryDirs {
	dir := l.disk.Dir(c.Library)
	return libraryDirs{[]string{dir}, withDir(l.disk, []string{dir}, c.ImportDir)}
}

func (l lookup) library(name string) (string, error) {
	stem := LibraryStem(name)
	if stem == cudalib.Driver {
		return "", NotFound("%s is the driver's library, which is not part of a toolkit: ask for the driver instead", cudalib.DriverName(l.disk.Windows))
	}
	row, _ := component.OfStem(stem)
	if row == nil {
		bare := strings.TrimSuffix(strings.TrimSuffix(name, ".a"), ".lib")
		row = component.OfStatic(strings.TrimPrefix(bare, "lib"))
	}
	switch {
	case row == nil:
		return l.unlistedLibrary(name)
	case row.FromDriver:
		return driverLibrary(l.disk, stem)
	case row.AddOn != nil:
		return l.addOnLibrary(name, row)
	}
	dirs := l.toolkitDirs()
	if isVerified(row) && !isFileName(name) {
		if file := l.in.Libraries[stem]; file != "" {
			return file, nil
		}
		// verify has already rejected every file of this library, for example for its CUDA version. Do not look
		// again.
		if stem == row.Stem() {
			return "", missingError{l.in, "library " + quote(name), describeSearch(dirs.shared, nil), row.Name}
		}
	}
	return l.libraryIn(dirs, name, row.Name)
}

// unlistedLibrary finds a library that the table of components does not list. If it is named
// after an add-on, as libnccl_static.a is, that add-on's directories come first.
func (l lookup) unlistedLibrary(name string) (string, error) {
	dirs := l.toolkitDirs()
	if owner := component.OfFile(name); owner != nil && owner.AddOn != nil {
		if choice := l.addOn(owner.Name); choice.found {
			own := l.addOnDirs(choice.chosen).all
			dirs.shared = disk.Unique(slices.Concat(own, dirs.shared))
			dirs.all = disk.Unique(slices.Concat(own, dirs.all))
		}
	}
	return l.libraryIn(dirs, name, "")
}

func (l lookup) addOnLibrary(name string, row *component.Row) (string, error) {
	choice := l.addOn(row.Name)
	if !choice.found {
		return "", l.noAddOn("library "+quote(name), row.Name, choice.reasons())
	}
	stem := LibraryStem(name)
	if _, library := component.OfStem(stem); library == nil || isFileName(name) {
		return l.libraryIn(l.addOnDirs(choice.chosen), name, "")
	}
	if stem == row.Stem() {
		return choice.chosen.Library, nil
	}
	if file := choice.chosen.part(l.disk, stem); file != "" {
		return file, nil
	}
	return "", missingError{in: l.in, what: "library " + quote(name), detail: " beside " + choice.chosen.String()}
}

// isFileName reports whether a name must be looked up as it is, unlike "cublas", which stands for any version's file.
func isFileName(name string) bool { return name == "" || strings.ContainsAny(name, `./\`) }

// libraryIn looks for a shared library and then for a static one. add is the component that the error advises, or "".
func (l lookup) libraryIn(dirs libraryDirs, name string, add component.Name) (string, error) {
	if isFileName(name) {
		return l.firstIn(sharedFile, name, dirs.all, add)
	}
	stem := LibraryStem(name)
	var fault error
	for _, dir := range dirs.shared {
		file, err := cudafile.PickLibrary(l.disk, dir, stem, l.in.Version.Major)
		if file != "" {
			return file, nil
		}
		fault = cmp.Or(fault, err)
	}
	// Do not fall back to a static library for one that the table lists as shared. On Windows, that would return the
	// import library cublas.lib when the DLL is missing.
	if _, shared := component.OfStem(stem); shared == nil {
		if file, err := l.firstIn(staticFile, cudafile.StaticName(l.disk, name), dirs.all, ""); err == nil {
			return file, nil
		}
	}
	return "", missingError{l.in, "library " + quote(name), describeSearch(dirs.shared, fault), add}
}
