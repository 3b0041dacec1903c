package bundle

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// libraryDir returns the directory for the shared libraries, relative to the target. On Linux that is cuda/lib. Windows
// has no rpath and looks beside the program, so there it is the directory of an .exe file. If there are several, one
// that links CUDA is preferred, and then the one nearest the top.
func libraryDir(target *target) (string, error) {
	if runtime.GOOS != "windows" {
		return bundlefile.Dir + "/lib", nil
	}
	// Ignore unreadable directories: Make's call of needs.Of has already failed for them.
	files, err := needs.Files(target.dir, func(string, error) {})
	if err != nil {
		return "", err
	}
	best, bestRank := ".", 0
	for _, file := range files {
		if !strings.EqualFold(filepath.Ext(file), ".exe") {
			continue
		}
		dir := path.Dir(target.relative(file))
		rank := 1 + strings.Count(target.relative(file), "/")
		if !linksCUDA(file) {
			// Rank it after all programs that link CUDA. It may be an uninstaller in a higher directory than the real
			// program.
			rank += 1000
		}
		if bestRank == 0 || rank < bestRank {
			best, bestRank = dir, rank
		}
	}
	return best, nil
}

func linksCUDA(program string) bool {
	file, err := object.Open(program)
	return err == nil && slices.ContainsFunc(file.Needed, func(name string) bool { return needs.Identify(name).IsCUDA() })
}

// addLibraries adds the libraries that the program links or that the user requires, and all that those need.
func (p *plan) addLibraries(linked []needs.Library, required []component.Name) error {
	for _, library := range linked {
		if err := p.addLibrary(library.Name, library.NeededBy); err != nil {
			return err
		}
	}
	for _, name := range required {
		if err := p.addComponent(name.Row()); err != nil {
			return err
		}
	}
	for i := range component.Table {
		row := &component.Table[i]
		if row.AddOn == nil || !p.has(row.Name) {
			continue
		}
		for _, needed := range row.Needs {
			if !p.has(needed) {
				p.warn("%s opens %s for some of its work, and %s has none to copy. %s", row.AddOn.Title, needed, p.toolkit, p.toolkit.Fix(needed))
			}
		}
	}
	if p.has("nvfatbin") {
		p.warn("NVIDIA's licence of 2025 does not list nvFatbin among the files that an application may carry")
	}
	return nil
}

// addComponent adds a component's main library. It also adds each other library of the component that is installed and
// depends only on the main one, such as NPP's nppial.
func (p *plan) addComponent(row *component.Row) error {
	if row.Name == component.Libdevice {
		p.add(item{path: bundlefile.Dir + "/nvvm/libdevice/libdevice.10.bc", source: p.toolkit.Libdevice, part: string(row.Name), row: row})
	}
	for i, library := range row.Libraries {
		_, absent := p.toolkit.Library(library.Name)
		needsOnlyMain := slices.Equal(library.LoadFirst, []string{row.Stem()})
		if i > 0 && (absent != nil || !needsOnlyMain) {
			continue
		}
		if err := p.addLibrary(library.Name, "--require "+string(row.Name)); err != nil {
			return err
		}
	}
	return nil
}

// addLibrary adds a library, named as Installation.Library takes it, with those that it opens at run time.
func (p *plan) addLibrary(name, neededBy string) error {
	files, err := p.toolkit.LoadOrder(name)
	if err != nil {
		return fmt.Errorf("%s needs %s: %w", neededBy, name, err)
	}
	// LoadOrder puts the library after its dependencies. Go backwards, so that the report lists it before them.
	for _, file := range slices.Backward(files) {
		if err := p.addLibraryFile(file); err != nil {
			return err
		}
	}
	return nil
}

// addLibraryFile adds a library as a plain file with the name that the loader asks for. It makes no links,
// because zip files and many copying tools would turn each into another copy of a large file.
func (p *plan) addLibraryFile(source string) error {
	file, err := object.Open(source)
	if err != nil {
		return fmt.Errorf("cannot bundle %s: %w", source, err)
	}
	id := needs.Identify(source)
	name := filepath.Base(source)
	// A plug-in is opened by its file's name, and may have a soname that is no library's name at all.
	if soname := needs.Identify(file.Soname); soname.Stem == id.Stem && runtime.GOOS != "windows" {
		name = filepath.Base(file.Soname)
	}
	row := id.Row
	if row == nil {
		row = component.OfFile(name)
	}
	if !p.add(item{path: path.Join(p.libraryDir, name), source: source, part: string(row.Name), row: row}) {
		return nil
	}

	for _, needed := range file.Needed {
		if needs.Identify(needed).Component() == "" {
			continue // A library of the driver or the system is never bundled.
		}
		if err := p.addLibrary(needed, source); err != nil {
			return err
		}
	}
	if row.AddOn == nil || id.Stem != row.Stem() {
		return nil
	}
	for _, part := range unlistedParts(row, source) {
		if err := p.addLibraryFile(part); err != nil {
			return err
		}
	}
	return nil
}

// unlistedParts returns the libraries beside an add-on's main one that are named after it, and that the table of
// components does not know. New releases of cuDNN add such parts, and open them at run time.
func unlistedParts(row *component.Row, main string) []string {
	entries, _ := os.ReadDir(filepath.Dir(main)) // It is readable, because main was just found in it.
	mainName := needs.Identify(main)
	var parts []string
	for _, entry := range entries {
		name, isLibrary := cudalib.Parse(entry.Name())
		isListed := component.OfLibraryFile(entry.Name()) != nil
		if !isLibrary || isListed || component.OfFile(entry.Name()) != row || len(name.Numbers) == 0 {
			continue
		}
		if len(mainName.Numbers) == 0 || name.Numbers[0] == mainName.Numbers[0] { // cuDNN 8 and 9 can share a directory.
			parts = append(parts, filepath.Join(filepath.Dir(main), entry.Name()))
		}
	}
	return parts
}
