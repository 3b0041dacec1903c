package discover

import (
	"maps"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// Survey answers questions about a machine other than "which installation?".
// It remembers what it has read, so it is for one task and one goroutine.
type Survey struct {
	disk    *disk.Disk
	catalog *catalog
}

// NewSurvey starts a survey of a machine.
func NewSurvey(machine host.Machine) Survey { return newSurvey(layout.NewDisk(machine)) }

// SurveyAfter starts a survey that does not read again what the search for an installation read.
// machine must have the same files as the installation's, but may have another environment.
func SurveyAfter(in *Installation, machine host.Machine) Survey {
	d := in.read.Clone()
	d.Machine = machine
	return newSurvey(d)
}

func newSurvey(d *disk.Disk) Survey { return Survey{d, newCatalog(d)} }

// WithEnviron returns a survey of the same files with another environment. It starts from what s has read.
func (s Survey) WithEnviron(environ []string) Survey {
	d := *s.disk
	d.Machine = host.WithEnviron(d.Machine, environ)
	return newSurvey(&d)
}

// LibraryFiles returns the sorted names of the CUDA libraries in a directory.
func (s Survey) LibraryFiles(dir string) []string {
	return slices.DeleteFunc(slices.Clone(s.disk.Entries(dir)), func(name string) bool { return component.OfLibraryFile(name) == nil })
}

// DriverFiles returns every file with the driver's name, good or bad, in the order of the search. It leaves out
// the files that only an entry such as "." in LD_LIBRARY_PATH leads to.
func (s Survey) DriverFiles() []ldso.DriverFile {
	return slices.Collect(ldso.DriverFiles(s.disk, cudalib.DriverName(s.disk.Windows), ldso.Fixed))
}

// RealPath resolves the links in a path. It returns a path that does not exist unchanged.
func (s Survey) RealPath(path string) string { return s.disk.Real(path) }

// Owners returns the installations that an existing absolute path is the root of, or lies inside. For an nvcc, it
// follows links and wrapper scripts. A directory that also holds other software has an owner too: /usr/bin belongs to
// Debian's toolkit. Compare the results with Installation.Is, and not with ==.
func (s Survey) Owners(path string) []*Installation {
	if !s.disk.IsAbs(path) {
		return nil
	}
	return s.catalog.identify(s.disk.Tidy(path)).installations
}

// ActiveWheels returns the CUDA wheels that the active Python can import.
func (s Survey) ActiveWheels() []*Installation {
	return s.catalog.wheels(s.disk.Distinct(pyenv.ActivePython(s.disk.Machine).Sites))
}

// LoaderTakes returns the file that a program without an rpath gets for a library's file name, and the list
// that has it. Both are "" if there is none. It ignores the entries that depend on the working directory.
func (s Survey) LoaderTakes(name string) (file, source string) {
	hit := ldso.Takes(s.disk, name, ldso.Fixed)
	return hit.Path, hit.Source
}

// Copies returns every usable file with this exact name, such as "libcudnn.so.9", in the installations and add-ons on
// the machine.
func (s Survey) Copies(name string) []string {
	d := s.disk
	var dirs []string
	toolkits := []layout.Dirs{{}}
	if result, _ := FindAll(Query{Machine: d.Machine}); result != nil {
		for _, candidate := range result.Candidates {
			dirs = append(dirs, candidate.LibraryPaths...)
			toolkits = append(toolkits, candidate.dirs)
		}
	}
	if row := component.OfLibraryFile(name); row != nil && row.AddOn != nil {
		for _, toolkit := range toolkits {
			for c := range (addOnSearch{disk: d, toolkit: toolkit}).copies(row, true) {
				dirs = append(dirs, d.Dir(c.Library))
			}
		}
	}
	var files []string
	for _, dir := range d.Distinct(disk.Unique(dirs)) {
		if file := d.Join(dir, name); d.CheckLibrary(file) == nil {
			files = append(files, file)
		}
	}
	return files
}

// AddOnMajor returns the CUDA major that a file of an add-on's library was built for, or 0 if nothing tells.
func (s Survey) AddOnMajor(file string) int {
	row := component.OfLibraryFile(s.disk.Base(file))
	if row == nil || row.AddOn == nil || row.AddOn.AnyCUDA {
		return 0
	}
	return cudaMajor(s.disk, row, file, readRecords(s.disk, row, file, cudafile.RealName(s.disk, file).Numbers))
}

// LooseCopies returns the files of a library, named as Installation.Library takes it, that are in the active environments,
// the loader's lists or the usual places. They need not belong to an installation: pip can install cuBLAS alone.
func (s Survey) LooseCopies(name string) []string {
	stem := LibraryStem(name)
	row, _ := component.OfStem(stem)
	if row == nil {
		return nil
	}
	var files []string
	for file := range (addOnSearch{disk: s.disk}).libraries(row, stem) {
		if _, whole := cudalib.Parse(name); whole {
			file = s.disk.Join(s.disk.Dir(file), name)
		}
		if s.disk.CheckLibrary(file) == nil {
			files = append(files, file)
		}
	}
	return disk.Unique(files)
}

// Shadow is another version's library that the loader would take instead of an installation's own.
type Shadow struct {
	File   string
	Source string // The loader's variable, or its cache.
	Owner  *Installation

	Entry       string // The entry of the loader's variable, as the user wrote it.
	Conditional bool   // Entry depends on the working directory, or on where the program is.
}

// Shadows returns the libraries of other CUDA versions that the loader would take instead of those of in. It has one
// Shadow for each other installation.
func (s Survey) Shadows(in *Installation) []Shadow {
	d := s.disk
	var shadows []Shadow
	for _, stem := range slices.Sorted(maps.Keys(in.Libraries)) {
		names := []string{d.Base(in.Libraries[stem])}
		if stem == cudalib.Runtime && !d.Windows {
			names = append(names, "libcudart.so") // Programs that call dlopen often ask for this name.
		}
		for i, name := range names {
			hit := ldso.Takes(d, name, ldso.AsPrograms)
			// A hit in ld.so.cache or a system directory does no harm in two cases. Libraries with a RUNPATH, as in
			// wheels, find each other first. And the bare libcudart.so there is just that of the system's default toolkit.
			if hit.Source != host.LoaderVariable(d.Machine) && (i > 0 || in.Traits.OwnRunpath) {
				continue
			}
			owners := s.Owners(hit.Path)
			hasSameVersion := func(owner *Installation) bool { return owner.Version.Agrees(in.Version) }
			if len(owners) == 0 || slices.ContainsFunc(owners, hasSameVersion) {
				continue
			}
			isListed := slices.ContainsFunc(shadows, func(shadow Shadow) bool { return shadow.Owner == owners[0] })
			if !isListed {
				shadows = append(shadows, Shadow{hit.Path, hit.Source, owners[0], hit.Entry, hit.Conditional})
			}
		}
	}
	return shadows
}
