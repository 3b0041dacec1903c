package discover

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Installer returns the package manager that owns the installation. It has no Manager if there is none.
func (in *Installation) Installer() advice.Installer { return in.installer(in.read.Clone()) }

func (in *Installation) installer(d *disk.Disk) advice.Installer {
	stored, ok := in.inStore()
	if !ok {
		return in.dirs.Installer(d)
	}
	installer := advice.Installer{Manager: advice.CUDAEnv, Windows: d.Windows}
	if stored.Source == store.CondaForge {
		installer.Repository = advice.CondaForge
	}
	return installer
}

func (in *Installation) inStore() (store.Toolkit, bool) {
	home, err := store.Locate(in.Machine)
	if err != nil {
		return store.Toolkit{}, false
	}
	if toolkit, ok := home.ParseName(in.read.Base(in.Root)); ok {
		return toolkit, true
	}
	return home.ParseName(in.read.Base(in.read.Dir(in.Root))) // On Windows a conda toolkit's root is its Library.
}

// Advice returns the way to add components and keep the CUDA version. Where no package manager
// can add them to this installation, it is the way to install another that has them.
func (in *Installation) Advice(components ...component.Name) advice.Advice {
	d := in.read.Clone()
	// No package of a toolkit has the driver's libraries.
	asked := components
	components = slices.DeleteFunc(slices.Clone(asked), func(c component.Name) bool { return c.Row() != nil && c.Row().FromDriver && !c.IsDev() })
	if len(components) == 0 {
		return advice.Toolkit(advice.Installer{}, "", asked...)
	}
	installer, v := in.installer(d), in.Version
	active := in.activeEnvironment(d, components)
	faulty, damaged := lookup{in, d}.faultyFiles(components)
	// Only the manager that installed a copy of an add-on can complete it.
	if _, ok := active.installer.Add(active.cuda, components...); ok && len(faulty) == len(components) && active.holds(d, faulty) {
		installer, v = active.installer, active.cuda
	}
	if found, ok := installer.Add(v, components...); ok {
		if stored, ok := in.inStore(); ok && found.Manager == advice.CUDAEnv {
			found.CUDA = stored.Release
		}
		// A manager does nothing about a package that it believes to be installed.
		found.Reinstall = damaged == len(components) && found.Manager != advice.CUDAEnv
		return found
	}
	// An add-on joins the toolkit from wherever it is installed.
	onlyAddOns := !slices.ContainsFunc(components, func(c component.Name) bool { return !isAddOn(c) })
	if found, ok := active.installer.Add(active.cuda, components...); ok && onlyAddOns {
		return found
	}
	// The other toolkit must also have what this one was chosen for.
	wanted := slices.Concat(in.Required, components)
	if in.Has(component.NVCC) {
		wanted = slices.Insert(wanted, 0, component.NVCC)
	}
	another := advice.Toolkit(manager.System(d), in.Version.String(), disk.Unique(wanted)...)
	if found, ok := (advice.Installer{Manager: advice.Pip, Windows: d.Windows}).Add(in.Version, components...); ok && onlyAddOns && another.Manager == "" {
		return found
	}
	return another
}

func isAddOn(c component.Name) bool { return c.Row() != nil && c.Row().AddOn != nil }

// faultyFiles returns the library of each add-on that is installed, but is damaged or lacks its
// headers. It also counts the components whose package is installed with a damaged library.
func (l lookup) faultyFiles(components []component.Name) (addOns []string, damaged int) {
	for _, name := range components {
		row := name.Row()
		if !isAddOn(name) {
			if row != nil && !name.IsDev() && l.damage(row) != nil {
				damaged++
			}
			continue
		}
		for c := range l.addOnSearch().copies(row, true) {
			if c.Fault != "" && c.isPackaged(l.disk) || c.Fits(l.in.Version.Major) && name.IsDev() {
				if addOns = append(addOns, c.Library); c.Fault != "" && !name.IsDev() {
					damaged++
				}
				break
			}
		}
	}
	return addOns, damaged
}

// environment is a conda or virtual environment that add-ons can be installed into.
type environment struct {
	prefix    string
	installer advice.Installer
	cuda      version.Version // The version to keep there.
}

func (e environment) holds(d *disk.Disk, files []string) bool {
	return !slices.ContainsFunc(files, func(file string) bool { _, inside := d.Within(e.prefix, file); return !inside })
}

// activeEnvironment returns the first active environment, if an add-on is among the components. It has
// no Manager if it holds another CUDA major, because an install would replace that major's files.
func (in *Installation) activeEnvironment(d *disk.Disk, components []component.Name) environment {
	if !slices.ContainsFunc(components, isAddOn) {
		return environment{}
	}
	for _, env := range pyenv.Active(d) {
		if d.Has(env.Prefix, "conda-meta") {
			cuda := in.Version
			for _, record := range d.Children(d.Join(env.Prefix, "conda-meta"), disk.HasPrefix("cuda-version-")) {
				if pinned, ok := version.Parse(strings.Split(d.Base(record), "-")[2]); ok {
					cuda = pinned
				}
			}
			if cuda.Major != in.Version.Major {
				break
			}
			return environment{env.Prefix, manager.Conda(d, env.Prefix), cuda}
		}
		for _, site := range pyenv.Sites(d, env.Prefix) {
			if slices.ContainsFunc(layout.SiteWheels(d, site), func(wheels layout.Dirs) bool { return wheels.Major != in.Version.Major }) {
				return environment{}
			}
			return environment{env.Prefix, manager.Pip(d, site), in.Version}
		}
	}
	return environment{}
}

// InstallCommand is the text of Advice.
func (in *Installation) InstallCommand(components ...component.Name) string {
	return in.Advice(components...).String()
}

// Fix is a sentence that tells the user how to get components.
func (in *Installation) Fix(components ...component.Name) string {
	return in.Advice(components...).Sentence()
}
