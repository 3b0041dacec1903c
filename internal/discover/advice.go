package discover

import (
	"slices"
	"strconv"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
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
	installer := advice.Installer{Manager: advice.CUDAEnv, Windows: d.Windows, Arch: d.Machine.Arch()}
	if stored.Source == store.CondaForge {
		installer.Repository = advice.CondaForge
	}
	return installer
}

// inStore returns the store's entry for an installation that "cuda-env install" made. It judges by the directory's
// name alone, such as 12.4.1-nvidia-linux-amd64, because the user may have moved the toolkit and left a link.
func (in *Installation) inStore() (store.Toolkit, bool) {
	home, err := store.Locate(in.Machine)
	if err != nil {
		return store.Toolkit{}, false
	}
	if toolkit, ok := home.ParseName(in.read.Base(in.Root)); ok {
		return toolkit, true
	}
	// On Windows, the root of a toolkit from conda-forge is the subdirectory Library, so try its parent.
	return home.ParseName(in.read.Base(in.read.Dir(in.Root)))
}

// InstallCommand returns the command that adds the components, or the address of a page to download them from.
func (in *Installation) InstallCommand(components ...component.Name) string {
	return in.Advice(components...).String()
}

// Fix returns a sentence that tells the user how to get components, such as "To fix this, run: COMMAND".
func (in *Installation) Fix(components ...component.Name) string {
	if in.Source == SourceBundle { // Installing a toolkit would not help, because the bundle comes first in the search.
		return "These files came with the program: ask its supplier for a release whose bundle has " + component.Join(components)
	}
	return in.Advice(components...).Sentence()
}

// Advice returns the way to add components and keep the CUDA version. If no package manager
// can add them to this installation, it is the way to install another toolkit that has them.
func (in *Installation) Advice(components ...component.Name) advice.Advice {
	l := lookup{in, in.read.Clone()}
	wanted := l.toInstall(components)
	// If only the driver's libraries were asked for, such as nvml, the advice is the driver's download page.
	if len(wanted) == 0 {
		return advice.Toolkit(advice.Installer{}, "", components...)
	}
	way, ok := l.adviceToAdd(wanted)
	if !ok {
		way = l.adviceForAnother(wanted)
	}
	if in.inLibrary {
		return way.WithoutCUDAEnv()
	}
	return way
}

// toInstall returns the list to give to a package manager, so that the components work afterwards. It leaves out the
// driver's libraries, gives add-ons a version where they need one, and may add nvcc.
func (l lookup) toInstall(components []component.Name) []component.Name {
	var wanted []component.Name
	for _, name := range components {
		row := name.Row()
		if row != nil && row.FromDriver && !name.IsDev() {
			continue
		}
		if row != nil && row.AddOn != nil {
			name = l.withAddOnVersion(name)
		}
		wanted = append(wanted, name)
	}
	// Someone who adds the headers is about to build. If the nvcc on their PATH is broken, mend it in the same command.
	forBuilding := []component.Name{component.Headers, component.CRT, component.CCCL, component.Libdevice}
	isForBuilding := func(c component.Name) bool { return slices.Contains(forBuilding, c) }
	if l.in.hasBrokenNVCC && slices.ContainsFunc(wanted, isForBuilding) {
		wanted = disk.Unique(append(wanted, component.NVCC))
	}
	return wanted
}

// withAddOnVersion adds a version to an add-on's name, if a package manager's newest version would be wrong.
func (l lookup) withAddOnVersion(name component.Name) component.Name {
	if name.Version() != "" {
		return name
	}
	for _, required := range l.in.Required {
		if required.Base() == name.Base() && required.Version() != "" {
			return name.WithVersion(required.Version())
		}
	}
	// Headers must be of the library's own series: cuDNN 9's do not go with an installed cuDNN 8.
	if name.IsDev() {
		choice := l.addOn(name.Base())
		numbers, known := version.Numbers(choice.chosen.Version)
		if known && numbers[0] < name.Row().AddOn.Series {
			return name.WithVersion(strconv.Itoa(numbers[0]))
		}
	}
	// Apply only the limits that the GPUs set. The limits that the CUDA release sets depend on the package manager,
	// so advice.Installer.Add applies those.
	return compat.SuitableAddOn(name, version.Unknown(), l.in.gpus)
}

// adviceToAdd returns the way to make the components available to this installation, if a package manager can.
func (l lookup) adviceToAdd(components []component.Name) (advice.Advice, bool) {
	in := l.in
	active := l.activeEnvironment(components)
	intoActive, activeHasThem := active.installer.Add(active.cuda, components...)
	faulty, damaged := l.faultyFiles(components)
	// A package manager ignores a request for a package that it believes to be installed, even if its files are damaged.
	reinstall := damaged == len(components)

	// Only the manager that installed a copy of an add-on can repair it or add its headers.
	if activeHasThem && len(faulty) == len(components) && active.holds(l.disk, faulty) {
		intoActive.Reinstall = reinstall
		intoActive.Holders = condaHolders(l.disk, l.disk.Join(active.prefix, "conda-meta"), intoActive)
		return intoActive, true
	}
	if way, ok := in.installer(l.disk).Add(in.Version, components...); ok {
		if stored, ok := in.inStore(); ok {
			// "cuda-env install" restores missing and empty files by itself, so it needs no --reinstall.
			way.CUDA = stored.Release
		} else {
			way.Reinstall = reinstall || l.lostFilesOfNVCC(components)
			way.Holders = condaHolders(l.disk, in.dirs.Records, way)
		}
		return way, true
	}
	// An add-on need not be in the toolkit, because the search also finds it in the active environment.
	return intoActive, activeHasThem && onlyAddOns(components)
}

// adviceForAnother returns the way to install a second toolkit of the same version, which has the components.
func (l lookup) adviceForAnother(components []component.Name) advice.Advice {
	in := l.in
	// The new toolkit replaces this one, so it must also have the required components, and nvcc if this one has it.
	wanted := slices.Concat(in.Required, components)
	if in.Has(component.NVCC) {
		wanted = slices.Insert(wanted, 0, component.NVCC)
	}
	if merged, err := component.Parse(wanted); err == nil {
		wanted = merged
	}
	another := advice.Toolkit(manager.System(l.disk), in.Version.String(), wanted...)
	if another.Manager == "" && onlyAddOns(components) {
		// "cuda-env install" does not have this add-on. Advise its wheel, which is easier than a download from
		// NVIDIA's page.
		pip := advice.Installer{Manager: advice.Pip, Windows: l.disk.Windows}
		if way, ok := pip.Add(in.Version, components...); ok {
			return way
		}
	}
	return another
}

func isAddOn(c component.Name) bool { return c.Row() != nil && c.Row().AddOn != nil }

func onlyAddOns(components []component.Name) bool {
	return len(filter(components, isAddOn)) == len(components)
}

// faultyFiles looks for components that are installed, but do not work. addOns has the library file of each such
// add-on: one that is damaged, or that lacks the headers that were asked for. damaged is the number of components,
// add-ons or not, whose library is damaged. Their packages must be installed again.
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
			isDamaged := c.Fault != "" && c.isPackaged(l.disk)
			needsHeaders := name.IsDev() && c.Fits(l.in.Version.Major)
			if !isDamaged && !needsHeaders {
				continue
			}
			addOns = append(addOns, c.Library)
			if isDamaged && !name.IsDev() {
				damaged++
			}
			break
		}
	}
	return addOns, damaged
}

// environment is a conda or virtual environment that add-ons can be installed into.
type environment struct {
	prefix    string
	installer advice.Installer
	cuda      version.Version // The CUDA version to ask for. In a conda environment it is that of the package cuda-version.
}

// holds reports whether all of the files are inside the environment.
func (e environment) holds(d *disk.Disk, files []string) bool {
	for _, file := range files {
		if _, inside := d.Within(e.prefix, file); !inside {
			return false
		}
	}
	return true
}

// activeEnvironment returns the first active environment, if an add-on is among the components. It returns the zero
// value if that environment holds another CUDA major, because an install would replace that major's files.
func (l lookup) activeEnvironment(components []component.Name) environment {
	d, ours := l.disk, l.in.Version
	if !slices.ContainsFunc(components, isAddOn) {
		return environment{}
	}
	for _, env := range pyenv.Active(d) {
		if d.Has(env.Prefix, "conda-meta") {
			cuda := condaCUDAVersion(d, env.Prefix)
			if !cuda.Known() {
				cuda = ours
			}
			if cuda.Major != ours.Major {
				return environment{}
			}
			return environment{env.Prefix, manager.Conda(d, env.Prefix), cuda}
		}
		if sites := pyenv.Sites(d, env.Prefix); len(sites) > 0 {
			isOtherMajor := func(wheels layout.Dirs) bool { return wheels.Major != ours.Major }
			if slices.ContainsFunc(layout.SiteWheels(d, sites[0]), isOtherMajor) {
				return environment{}
			}
			return environment{env.Prefix, manager.Pip(d, sites[0]), ours}
		}
	}
	return environment{}
}
