// Package needs tells which CUDA version and libraries a program, a library or a directory of them needs. It reads the
// files' ELF or PE headers, and loads nothing.
package needs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/object"
)

// CUDA is what some files need of CUDA, besides the driver. Libraries that they open with dlopen cannot be seen.
type CUDA struct {
	// Majors are the CUDA majors whose toolkits have the Libraries. If the files link none, it is the major that
	// compiled their kernels. There are several if the names leave it open: CUDA 12 and 13 both have libcusparse.so.12.
	// There is none if nothing tells the version.
	Majors    Majors
	Libraries []Library // Those that the files link, directly or through other libraries. Each name is listed once.
	OS, Arch  string    // The platform of the first file that uses CUDA, as GOOS and GOARCH. Empty if none does.
}

// Library is a CUDA library that a file links.
type Library struct {
	Name      string         // As the loader is asked for it: "libcublas.so.12" or "cublas64_12.dll".
	Component component.Name // See Identity.Component.
	NeededBy  string         // The first file to link it.
	// Carried is the path of the copy that is shipped with the files, or "" if there is none. For a directory, any copy
	// inside it counts. For a single file, it is a copy that the loader finds through $ORIGIN, or beside a Windows
	// program.
	Carried string

	imports []object.Import // The symbols that the files take from it.
}

// Major returns the newest of the Majors, or 0.
func (c CUDA) Major() int {
	if len(c.Majors) == 0 {
		return 0
	}
	return c.Majors[len(c.Majors)-1]
}

// Versions returns the Majors as a range of CUDA versions: "12", ">=12,<14", or "" for any.
func (c CUDA) Versions() string {
	switch len(c.Majors) {
	case 0:
		return ""
	case 1:
		return strconv.Itoa(c.Major())
	}
	return fmt.Sprintf(">=%d,<%d", c.Majors[0], c.Major()+1)
}

// Missing returns the Libraries that the files do not carry.
func (c CUDA) Missing() []Library {
	return slices.DeleteFunc(slices.Clone(c.Libraries), func(library Library) bool { return library.Carried != "" })
}

// Components returns the components of the Missing libraries, each once.
func (c CUDA) Components() []component.Name {
	var names []component.Name
	for _, library := range c.Missing() {
		if !slices.Contains(names, library.Component) {
			names = append(names, library.Component)
		}
	}
	return names
}

// CheckCopy returns an error if the library at path lacks a symbol that the files take from l. That happens if it is
// from an older release of the same major than the one that they were linked with.
func (l Library) CheckCopy(path string) error {
	symbols, err := object.OpenSymbols(path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, wanted := range l.imports {
		if !symbols.Defines(wanted) {
			return fmt.Errorf("%s is too old for %s: it lacks %s", path, l.NeededBy, wanted.Name)
		}
	}
	return nil
}

// Of returns what the ELF or PE file at a path needs, or all such files of a directory. It follows the files' own
// libraries as the loader of machine would, which must be this computer. skip may be nil. A file for which it
// returns true is treated as absent: it neither needs nor carries anything.
func Of(machine host.Machine, path string, skip func(file string) bool) (CUDA, error) {
	s := &scan{loader: ldso.NewLoader(machine), skip: skip, inTree: map[string]string{}}
	if skip == nil {
		s.skip = func(string) bool { return false }
	}
	files, err := s.collect(path)
	if err != nil {
		return CUDA{}, err
	}
	for _, file := range files {
		s.add(s.loader.Load(file.Path, file.File, s.choose))
	}
	return s.result, s.settleMajors()
}

// scan holds the state of one call of Of.
type scan struct {
	loader *ldso.Loader
	skip   func(file string) bool
	inTree map[string]string // The libraries of a directory, by file name and by soname, in lower case.

	result      CUDA
	kernelMajor int // The newest CUDA major that built any kernel.
}

// collect returns the programs and libraries at a path.
func (s *scan) collect(path string) ([]ldso.Node, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return s.collectDirectory(path)
	}
	file, err := s.loader.Read(path)
	switch {
	case errors.Is(err, object.ErrUnknownFormat), err == nil && !file.Kind.Loadable():
		return nil, fmt.Errorf("%s is not a compiled program, a shared library or a directory", path)
	case err != nil:
		return nil, readError(path, err)
	}
	return []ldso.Node{{Copy: ldso.Copy{Path: path}, File: file}}, nil
}

func (s *scan) collectDirectory(dir string) ([]ldso.Node, error) {
	var unlisted error
	paths, err := Files(dir, func(_ string, err error) { unlisted = errors.Join(unlisted, err) })
	if err != nil {
		return nil, readError(dir, err)
	}
	var files []ldso.Node
	for _, path := range slices.DeleteFunc(paths, s.skip) {
		file, err := s.loader.Read(path)
		switch {
		case errors.Is(err, object.ErrUnknownFormat), errors.Is(err, errors.ErrUnsupported), err == nil && !file.Kind.Loadable():
			continue
		case err != nil:
			return nil, readError(path, err)
		}
		files = append(files, ldso.Node{Copy: ldso.Copy{Path: path}, File: file})
		// A link that leads out of the directory does not count as a carried copy, because it breaks on another
		// machine.
		if file.Kind == object.Library && IsWithin(ldso.RealPath(path), ldso.RealPath(dir)) {
			s.inTree[strings.ToLower(filepath.Base(path))] = path
			s.inTree[strings.ToLower(file.Soname)] = path
		}
	}
	return files, unlisted
}

func readError(path string, err error) error {
	if _, namesPath := errors.AsType[*fs.PathError](err); namesPath {
		return err
	}
	return fmt.Errorf("%s %w", path, err)
}

// choose is an ldso.Override, which decides the file that the loader's model takes for a name. It prefers a copy inside
// the scanned directory. It hides the CUDA libraries that are installed on this machine, because another machine will
// not have them.
func (s *scan) choose(_ *ldso.Node, name string, found ldso.Copy) ldso.Copy {
	if path := s.inTree[strings.ToLower(name)]; path != "" {
		return ldso.Copy{Path: path}
	}
	isMachinesCUDA := Identify(name).IsCUDA() && !found.Travels()
	isSkipped := found.Path != "" && s.skip(filepath.Clean(found.Path))
	if isMachinesCUDA || isSkipped {
		return ldso.Copy{}
	}
	return found
}

// add records the CUDA libraries that one file and its dependencies link. nodes is the result of ldso.Loader.Load.
func (s *scan) add(nodes []*ldso.Node) {
	for _, node := range nodes {
		if node.File == nil {
			continue
		}
		usesCUDA := len(node.File.Modules) > 0
		s.kernelMajor = max(s.kernelMajor, node.File.KernelMajor())
		for _, name := range node.File.Needed {
			id := Identify(name)
			usesCUDA = usesCUDA || id.IsCUDA()
			if id.Component() != "" {
				s.addLibrary(node, name, ldso.NodeFor(nodes, name))
			}
		}
		if usesCUDA && s.result.OS == "" {
			s.result.OS, s.result.Arch = node.File.OS, node.File.Arch
		}
	}
}

// addLibrary records that importer links the CUDA library name. taken is the file that the loader would take for it, or
// nil.
func (s *scan) addLibrary(importer *ldso.Node, name string, taken *ldso.Node) {
	carried := ""
	if taken != nil && taken.File != nil {
		carried = filepath.Clean(taken.Path)
	}
	index := slices.IndexFunc(s.result.Libraries, func(library Library) bool { return strings.EqualFold(library.Name, name) })
	if index < 0 {
		index = len(s.result.Libraries)
		library := Library{Name: name, Component: Identify(name).Component(), NeededBy: filepath.Clean(importer.Path), Carried: carried}
		s.result.Libraries = append(s.result.Libraries, library)
	}
	symbols, library := s.loader.Symbols(importer), &s.result.Libraries[index]
	if symbols == nil || carried != "" {
		return
	}
	for _, wanted := range symbols.Imports {
		if wanted.Library == name && !slices.Contains(library.imports, wanted) {
			library.imports = append(library.imports, wanted)
		}
	}
}

// settleMajors sets result.Majors. The libraries that the files do not carry decide, because one toolkit must supply
// all of them. If they leave several majors possible, the carried libraries and the kernels narrow these down.
func (s *scan) settleMajors() error {
	var decisive Library
	for _, library := range s.result.Missing() {
		common, ok := s.result.Majors.And(Identify(library.Name).Majors())
		if !ok {
			return fmt.Errorf("%s needs %s and %s needs %s, which are of different CUDA majors: no one toolkit has both",
				decisive.NeededBy, decisive.Name, library.NeededBy, library.Name)
		}
		if len(common) != len(s.result.Majors) {
			decisive = library
		}
		s.result.Majors = common
	}
	for _, library := range s.result.Libraries {
		s.result.Majors = s.result.Majors.Narrow(Identify(library.Name).Majors()...)
	}
	s.result.Majors = s.result.Majors.Narrow(s.kernelMajor)
	return nil
}
