package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// Pages for what no manager has.
const (
	driverPage = "https://www.nvidia.com/drivers"
	addOnsPage = "https://developer.nvidia.com/gpu-accelerated-libraries"
	wslPage    = "https://docs.nvidia.com/cuda/wsl-user-guide/"
)

// firstInstallable is the oldest release that cuda-env can install.
var firstInstallable = version.Version{Major: 11, Minor: 4}

// Add returns the advice to add components to a toolkit of version v, and to keep that version.
// It reports false if the installer lacks a package for one of them.
func (i Installer) Add(v version.Version, components ...component.Name) (Advice, bool) {
	if !v.Known() || len(components) == 0 {
		return Advice{}, false
	}
	advice := Advice{Installer: i}
	for _, name := range components {
		packages := i.packages(name, v)
		if len(packages) == 0 {
			return Advice{}, false
		}
		for _, p := range packages {
			if !slices.Contains(advice.Packages, p) {
				advice.Packages = append(advice.Packages, p)
			}
		}
	}
	switch {
	case i.Manager.IsConda():
		advice.Packages = slices.Insert(advice.Packages, 0, "cuda-version="+v.String())
	case i.Manager == CUDAEnv:
		advice.CUDA = v.String()
		if !slices.ContainsFunc(components, func(c component.Name) bool { return !installedByDefault(c) }) {
			advice.Packages = nil
		}
	}
	return advice, true
}

func installedByDefault(name component.Name) bool {
	return slices.Contains(component.WithNeeds(component.NVCC, component.NVRTC), name)
}

// packages returns the installer's packages for one component, or none.
func (i Installer) packages(name component.Name, v version.Version) []string {
	row := name.Row()
	if row == nil || row.FromDriver && !name.IsDev() || row.LinuxOnly && i.Windows {
		return nil
	}
	switch {
	case i.Manager == Apt && i.Repository == Distribution: // The distribution has one release only.
		return name.PackagesFrom(component.Debian, v)
	case i.Manager == DNF && i.Repository == Distribution && row.AddOn == nil:
		return []string{"cuda-" + v.String() + ".*", "cuda-devel-" + v.String() + ".*"}
	case i.Repository == Distribution:
		return nil
	case (i.Manager == Apt || i.Manager == DNF || i.Manager == Zypper) && v.Major < 11 && !component.IsCore(name.Base()):
		return nil // The libraries' packages had other names then.
	case i.Manager == Apt && v.Exact():
		return name.PackagesFrom(component.Apt, v)
	case i.Manager == DNF && v.Exact():
		return name.PackagesFrom(component.DNF, v)
	case i.Manager == Zypper && v.Exact() && row.AddOn == nil: // Add-ons are pinned by a pattern that only apt and dnf take.
		return name.PackagesFrom(component.DNF, v)
	case i.Manager.IsConda():
		return i.CondaPackages(name, v)
	case i.Manager == Pip || i.Manager == UV:
		return pipRequirements(name, v)
	case i.Manager == Nix:
		return nixPackages(row, v)
	case i.Manager == CUDAEnv && i.Repository == CondaForge:
		if v.Major >= 12 && len(i.CondaPackages(name, v)) > 0 {
			return []string{string(name)}
		}
	case i.Manager == CUDAEnv:
		if (v.Compare(firstInstallable) >= 0 || v.Major == firstInstallable.Major && !v.Exact()) && len(row.Archive.Keys.For(v)) > 0 {
			return []string{string(name)}
		}
	}
	return nil
}

// CondaPackages returns conda-forge's packages for one component, or none.
func (i Installer) CondaPackages(name component.Name, v version.Version) []string {
	if v.Major < 12 && name.Row().AddOn == nil { // Before 12, conda-forge has only the run-time bundle "cudatoolkit".
		return nil
	}
	platform := "linux-64"
	if i.Windows {
		platform = "win-64"
	} else if i.Arch == "arm64" {
		platform = "linux-aarch64"
	}
	packages := name.PackagesFrom(component.Conda, v)
	for at, p := range packages {
		packages[at] = strings.ReplaceAll(p, "{platform}", platform)
	}
	return packages
}

// pipRequirements pins the wheels that are numbered like the toolkit. Otherwise pip would take the newest.
func pipRequirements(name component.Name, v version.Version) []string {
	if v.Major < 11 {
		return nil
	}
	requirements := name.PackagesFrom(component.Pip, v)
	for i, requirement := range requirements {
		if strings.HasSuffix(requirement, "=") {
			requirements[i] += "=" + v.String() + ".*"
		}
	}
	return requirements
}

func nixPackages(row *component.Row, v version.Version) []string {
	set := "cudaPackages_" + strings.ReplaceAll(v.String(), ".", "_")
	switch {
	case row.AddOn == nil:
		return []string{set + ".cudatoolkit"}
	case row.Name == component.CuDNN || row.Name == component.NCCL:
		return []string{fmt.Sprintf("%s.%s", set, row.Name)}
	}
	return nil
}

// Toolkit returns the advice to get another toolkit, in a range of versions that may be empty, with some
// components. system is the machine's own package manager.
func Toolkit(system Installer, versions string, components ...component.Name) Advice {
	// The driver's libraries do not come with a toolkit.
	wanted := slices.DeleteFunc(slices.Clone(components), func(c component.Name) bool { return c.Row() == nil || c.Row().FromDriver && !c.IsDev() })
	if len(wanted) == 0 && len(components) > 0 {
		return Advice{Page: driverPage}
	}
	if system.Windows && slices.ContainsFunc(wanted, func(c component.Name) bool { return c.Row().LinuxOnly }) {
		return Advice{Page: wslPage}
	}
	if len(wanted) == 0 {
		wanted = []component.Name{component.NVCC}
	}
	installers := []Installer{{Manager: CUDAEnv}, {Manager: CUDAEnv, Repository: CondaForge}}
	if system.Manager == Nix { // NixOS cannot run programs that were built for other systems.
		installers = []Installer{system}
	}
	allowed, _ := version.ParseRange(versions)
	for _, installer := range installers {
		installer.Windows = system.Windows
		for v := range releases(allowed) {
			if advice, ok := installer.Add(v, wanted...); ok {
				return advice.forRange(v, allowed, versions)
			}
		}
	}
	if slices.ContainsFunc(wanted, func(c component.Name) bool { return c.Row().AddOn != nil }) && !allowed.EndsBefore(firstInstallable.Major) {
		return Advice{Page: addOnsPage}
	}
	return Advice{Page: ArchivePage}
}

// forRange leaves the choice within a range to the installer.
func (a Advice) forRange(v version.Version, allowed version.Range, text string) Advice {
	a.CUDA = strings.ReplaceAll(version.Normalize(text), " ", "")
	if a.Manager == Nix && len(allowed) == 0 {
		for i, name := range a.Packages {
			a.Packages[i] = strings.Replace(name, fmt.Sprintf("_%d_%d", v.Major, v.Minor), "", 1)
		}
	}
	return a
}

// releases yields the versions in a range, oldest first, well past the newest that exists.
func releases(allowed version.Range) func(func(version.Version) bool) {
	const limit = 20
	return func(yield func(version.Version) bool) {
		for major := firstInstallable.Major; major < limit; major++ {
			for minor := range limit {
				if v := (version.Version{Major: major, Minor: minor}); allowed.Contains(v) && !yield(v) {
					return
				}
			}
		}
	}
}
