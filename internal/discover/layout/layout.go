// Package layout knows the ways in which CUDA's files are arranged. A layout turns a directory into
// the places where an installation's files may be. It verifies nothing.
package layout

import (
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Name is a layout's name, as users see it. docs/search.md describes each.
type Name string

// The layouts that code refers to by name.
const (
	Installer    Name = "installer"
	Conda        Name = "conda"
	Wheels       Name = "wheels"
	Distribution Name = "distribution"
	Nix          Name = "nix"
	HPCSDK       Name = "hpc-sdk"
	Libraries    Name = "libraries"
	Bundle       Name = "bundle"
)

// Traits are what other code needs to know about a layout. It tests these, and not the layout's name.
type Traits struct {
	// SharedRoot means that the root's bin, include and lib hold other software too, as in /usr.
	SharedRoot bool
	// SystemPaths means that compilers and the loader search the installation's directories by default.
	SystemPaths bool
	// SonamesOnly means that there is a libcudart.so.12 but no libcudart.so, so that -lcudart fails.
	// Directories that build systems expect, such as lib64, are missing too.
	SonamesOnly bool
	// InEnvironment means that the installation lies inside a Python or conda environment, as pip's wheels do.
	InEnvironment bool
	// MixesMinors means that the package manager may install components of different minor releases together.
	MixesMinors bool
	// LinkTree means that a root which holds only links is an installation, as Nix's merged toolkit is.
	// In other layouts, such a root stands for the installation that the links lead to.
	LinkTree bool
	// OwnRunpath means that the libraries find each other by RUNPATH, which comes before the loader's cache.
	OwnRunpath bool
	// Rootless means that no single directory holds the whole installation, as with the wheels before CUDA 13.
	Rootless bool
	// Carried means that the installation is a program's bundle, so it has only the parts which that program needs.
	Carried bool
}

// definition is one layout.
type definition struct {
	name    Name
	markers []string // The names that show this layout, such as conda-meta. Cached listings keep them: see NewDisk.
	traits  Traits
	// match returns the installations that dir may be the root of. inside is the path below dir at which the search began.
	match func(d *disk.Disk, dir, inside string) []Dirs
	// installer returns the package manager that owns an installation. Nil means none.
	installer func(d *disk.Disk, dirs Dirs) advice.Installer
}

// layouts are tried in order, and the first that matches a directory claims it. To add a layout, add a row.
var layouts = []definition{
	{name: Bundle, markers: []string{bundlefile.Marker, bundlefile.Unfinished}, traits: Traits{SonamesOnly: true, Carried: true}, match: matchBundle},
	{
		name: Wheels, markers: []string{"pyvenv.cfg"}, match: matchWheels, installer: wheelInstaller,
		traits: Traits{SonamesOnly: true, InEnvironment: true, MixesMinors: true, OwnRunpath: true},
	},
	{name: HPCSDK, markers: []string{"math_libs", "compilers"}, match: matchHPCSDK},
	{name: Nix, traits: Traits{LinkTree: true}, match: matchNix, installer: nixInstaller},
	{name: Conda, markers: []string{"conda-meta"}, traits: Traits{SharedRoot: true}, match: matchConda, installer: condaInstaller},
	{name: Distribution, traits: Traits{SharedRoot: true, SystemPaths: true}, match: matchDistribution, installer: distributionInstaller},

	// These two are the fallbacks, and have no match function. The functions Unclaimed and LibraryDir produce them.
	{name: Installer, markers: []string{"bin", "include", "lib", "lib64", "targets", "nvvm", "extras", "stubs"}, installer: systemInstaller},
	{name: Libraries, traits: Traits{Rootless: true}},
}

// Dirs is where a layout says that one installation's files may be.
type Dirs struct {
	Root   string
	Layout Name
	Traits Traits

	Include, Lib, Bin []string
	Tools             []string // The directories of the programs that only nvcc runs, such as cicc.
	Libdevice         []string
	Imports           []string // On Windows, the directories of the import libraries.
	AddOns            []string // Directories outside Root, with their own lib and include, where add-ons may be.

	Alias     string   // Another path that is accepted as its root: on Windows, the conda prefix above Library.
	Launchers []string // Programs outside it that run its nvcc.
	Records   string   // The directory in which conda or pip records the packages that it installed.
	Major     int      // For wheels, the CUDA major of this installation, because one site-packages can hold several. Otherwise 0.

	Bundle  *bundlefile.Record // For a bundle, what its marker says, without the list of files.
	Problem string             // If set, the directory has this layout but cannot be used, and this says why.
}

// Claim returns the installations that dir may be the root of, according to the first layout that recognizes dir.
// inside is the path, relative to dir, at which the search began.
func Claim(d *disk.Disk, dir, inside string) []Dirs {
	for _, layout := range layouts {
		if layout.match == nil {
			continue
		}
		if found := layout.match(d, dir, inside); len(found) > 0 {
			return withTraits(found...)
		}
	}
	return nil
}

func withTraits(found ...Dirs) []Dirs {
	for i := range found {
		rootless := found[i].Traits.Rootless
		found[i].Traits = find(found[i].Layout).traits
		found[i].Traits.Rootless = found[i].Traits.Rootless || rootless
	}
	return found
}

func find(name Name) definition {
	return layouts[slices.IndexFunc(layouts, func(layout definition) bool { return layout.name == name })]
}

// Names returns the name of every layout.
func Names() []Name {
	names := make([]Name, len(layouts))
	for i, layout := range layouts {
		names[i] = layout.name
	}
	return names
}

// Installer returns the package manager that owns the installation. It has no Manager if there is none.
func (dirs Dirs) Installer(d *disk.Disk) advice.Installer {
	if installer := find(dirs.Layout).installer; installer != nil {
		return installer(d, dirs)
	}
	return advice.Installer{Windows: d.Windows}
}

// IsMarker reports whether a name is one of the entries by which a root is recognized, such as bin or conda-meta.
func IsMarker(name string) bool {
	return slices.ContainsFunc(layouts, func(layout definition) bool { return slices.Contains(layout.markers, name) })
}

// NewDisk returns a file cache whose listings keep what discovery looks for: markers, and CUDA's headers and libraries.
func NewDisk(machine host.Machine) *disk.Disk { return disk.New(machine, index()) }

var index = sync.OnceValue(func() disk.Index {
	markers := make(map[string]string, 2*len(component.Table))
	add := func(names ...string) {
		for _, name := range names {
			first, _, _ := strings.Cut(name, "/")
			markers[strings.ToLower(first)] = first
		}
	}
	add(store.ViewOrigin, "cccl", "x64", "arm64", "x86_64", "nvcc.exe")
	for _, layout := range layouts {
		add(layout.markers...)
	}
	for i := range component.Table {
		if headers := component.Table[i].Headers; len(headers) > 0 {
			add(headers[0])
		}
	}
	return disk.Index{Markers: markers, Keep: func(name string) bool { return component.OfLibraryFile(name) != nil }}
})
