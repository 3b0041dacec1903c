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
	SharedRoot    bool // The root's bin, include and lib hold other software too.
	SystemPaths   bool // Compilers and the loader search its directories by default.
	SonamesOnly   bool // It lacks bare .so names and the tree that build systems expect.
	InEnvironment bool // It lies inside a Python or conda environment, which has a root of its own.
	MixesMinors   bool // Its package manager may take its parts from different minor releases.
	LinkTree      bool // A root that holds only links, as Nix's merged toolkit does, stays the root. Others give way to their target.
	OwnRunpath    bool // Its libraries find each other by RUNPATH, which comes before the loader's cache.
	Rootless      bool // No one directory holds the whole of it, as with the wheels before CUDA 13.
	Carried       bool // A program carries it, so it has only the parts that this program needs.
}

// definition is one layout.
type definition struct {
	name    Name
	markers []string // The directory entries that match looks for. Listing them once is cheaper than testing each.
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

	// These two have no match, because they are the fallbacks. Unclaimed and LibraryDir produce them.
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
	AddOns            []string // The prefixes in which it keeps add-ons apart from the toolkit.

	Alias     string   // Another path that is accepted as its root: on Windows, the conda prefix above Library.
	Launchers []string // Programs outside it that run its nvcc.
	Records   string   // The directory in which conda or pip records the packages that it installed.
	Major     int      // For wheels, the CUDA major of this installation, because one site-packages can hold several. Otherwise 0.

	Bundle  *bundlefile.Record // For a bundle, what its marker says, without the list of files.
	Problem string             // Why the layout, though it claims the directory, cannot be used.
}

// Claim returns what the first layout that recognizes a directory sees there.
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
