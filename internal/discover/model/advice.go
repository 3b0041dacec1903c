package model

import (
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/disk"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Installer returns the package manager that owns the installation. It has no Manager if there is none.
func (in *Installation) Installer() advice.Installer { return in.installer(in.Files.Clone()) }

func (in *Installation) installer(d *disk.Disk) advice.Installer {
	stored, ok := in.inStore()
	if !ok {
		return in.Dirs.Installer(d)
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
	if toolkit, ok := home.ParseName(in.Files.Base(in.Root)); ok {
		return toolkit, true
	}
	return home.ParseName(in.Files.Base(in.Files.Dir(in.Root))) // On Windows a conda toolkit's root is its Library.
}

// Advice returns the way to add components and keep the CUDA version. Where no package manager
// can add them to this installation, it is the way to install another that has them.
func (in *Installation) Advice(components ...component.Name) advice.Advice {
	d := in.Files.Clone()
	if found, ok := in.installer(d).Add(in.Version, components...); ok {
		if stored, ok := in.inStore(); ok {
			found.CUDA = stored.Release
		}
		return found
	}
	// An add-on joins the toolkit from wherever it is installed.
	onlyAddOns := len(components) > 0 && !slices.ContainsFunc(components, func(c component.Name) bool { return c.Row() == nil || c.Row().AddOn == nil })
	if onlyAddOns {
		if found, ok := manager.Active(d).Add(in.Version, components...); ok {
			return found
		}
	}
	if !slices.ContainsFunc(components, func(c component.Name) bool { return c.Row() == nil || !c.Row().FromDriver || c.IsDev() }) {
		return advice.Toolkit(advice.Installer{}, "", components...)
	}
	// The other toolkit must also have what this one was chosen for.
	wanted := slices.Concat(in.Required, components)
	if in.Has(component.NVCC) {
		wanted = slices.Insert(wanted, 0, component.NVCC)
	}
	another := advice.Toolkit(manager.System(d), in.Version.String(), disk.Unique(wanted)...)
	if found, ok := (advice.Installer{Manager: advice.Pip}).Add(in.Version, components...); ok && onlyAddOns && another.Manager == "" {
		return found
	}
	return another
}

// InstallCommand is the text of Advice.
func (in *Installation) InstallCommand(components ...component.Name) string {
	return in.Advice(components...).String()
}

// Fix is a sentence that tells the user how to get components.
func (in *Installation) Fix(components ...component.Name) string {
	return in.Advice(components...).Sentence()
}
