package advice

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// The pages that are advised if no package manager can install something.
const (
	toolkitPage = "https://developer.nvidia.com/cuda-downloads"
	driverPage  = "https://www.nvidia.com/drivers"
	addOnsPage  = "https://developer.nvidia.com/gpu-accelerated-libraries"
	wslPage     = "https://docs.nvidia.com/cuda/wsl-user-guide/"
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
		advice.Packages = appendNew(advice.Packages, packages...)
	}
	switch {
	case i.Manager.IsConda():
		advice.Packages = slices.Insert(advice.Packages, 0, "cuda-version="+v.String())
	case i.Manager == CUDAEnv:
		advice.CUDA, advice.Packages = v.String(), nil
		if slices.ContainsFunc(components, func(c component.Name) bool { return !installedByDefault(c) }) {
			for _, name := range component.Shorten(components) {
				advice.Packages = appendNew(advice.Packages, string(name))
			}
		}
	}
	return advice, true
}

func appendNew(list []string, values ...string) []string {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}

func installedByDefault(name component.Name) bool {
	return slices.Contains(component.WithNeeds(component.NVCC, component.NVRTC), name)
}

// notInToolkit reports whether a name is unknown, or is a library that comes with the driver.
func notInToolkit(name component.Name) bool {
	return name.Row() == nil || name.Row().FromDriver && !name.IsDev()
}

// packages returns the installer's packages for one component, or none.
func (i Installer) packages(name component.Name, v version.Version) []string {
	row := name.Row()
	if notInToolkit(name) || row.LinuxOnly && i.Windows {
		return nil
	}
	// Only "cuda-env install" has gxx. It takes the compiler from conda-forge, even for a toolkit from NVIDIA.
	if name == component.GXX {
		if i.Manager != CUDAEnv {
			return nil
		}
		return []string{string(name)}
	}
	switch i.Manager {
	case Apt, DNF, Zypper:
		if i.Repository == Distribution {
			return i.distributionPackages(name, v)
		}
		return i.repositoryPackages(forRelease(name, v), v)
	case Conda, Mamba, Micromamba, Pixi:
		return i.CondaPackages(name, v)
	case Pip, UV:
		return pipRequirements(forRelease(name, v), v)
	case Nix:
		return nixPackages(name, v)
	case CUDAEnv:
		if i.canInstall(name, v) {
			return []string{string(name)}
		}
	case Pacman, UbuntuDrivers:
	}
	return nil
}

// forRelease adds a version to an add-on's name, if the add-on's newest version does not suit the CUDA release v.
// apt, dnf and pip need that, because their package names have only the CUDA major. conda does not, because its
// packages state their limits, and "cuda-env install" applies the limits itself.
func forRelease(name component.Name, v version.Version) component.Name {
	if v.Major < 12 { // The packages for CUDA 11 get no new versions, so the newest of them is right.
		return name
	}
	return compat.SuitableAddOn(name, v, nil)
}

// canInstall reports whether cuda-env install has a component from the installer's repository.
func (i Installer) canInstall(name component.Name, v version.Version) bool {
	if i.Repository == CondaForge {
		return v.Major >= 12 && len(i.CondaPackages(name, v)) > 0
	}
	tooOld := v.Major < firstInstallable.Major || v.Exact() && v.Compare(firstInstallable) < 0
	return !tooOld && len(name.Row().Archive.Keys.For(v)) > 0
}

// distributionPackages returns a distribution's own packages. It has one release of each, so no version can be chosen.
func (i Installer) distributionPackages(name component.Name, v version.Version) []string {
	switch {
	case name.Version() != "":
		return nil
	case i.Manager == Apt:
		return name.PackagesFrom(component.Debian, v)
	// These are the names in negativo17's repository for Fedora. Unconfirmed: that they bring every component.
	case i.Manager == DNF && name.Row().AddOn == nil:
		return []string{"cuda-" + v.String() + ".*", "cuda-devel-" + v.String() + ".*"}
	}
	return nil
}

// repositoryPackages returns the packages in NVIDIA's repository for apt, dnf or zypper.
func (i Installer) repositoryPackages(name component.Name, v version.Version) []string {
	switch {
	case !v.Exact():
		return nil
	case v.Major < 11 && !component.IsCore(name.Base()):
		return nil // Before CUDA 11, the libraries' packages had other names than those in our table.
	case i.Manager == Zypper && name.Row().AddOn != nil:
		// Keeping an add-on at one CUDA major needs a wildcard in its version, which zypper does not accept.
		return nil
	}
	source, separator := component.Source(component.DNF), "-"
	if i.Manager == Apt {
		source, separator = component.Apt, "="
	}
	packages := name.PackagesFrom(source, v)
	if name.Version() == "" {
		return packages
	}
	// A package's version is like 9.10.2.21-1. "9.1*" would match that too, so short versions keep their dot.
	wildcard := name.Version() + "*"
	if strings.Count(name.Version(), ".") < 2 {
		wildcard = name.Version() + ".*"
	}
	for at, p := range packages {
		if before, after, hasWildcard := strings.Cut(p, "*"); hasWildcard { // As in "libnccl2=*+cuda12.*".
			packages[at] = before + wildcard + after
		} else {
			packages[at] = p + separator + wildcard
		}
	}
	return packages
}

// CondaPackages returns conda-forge's packages for one component, or none.
// If the name has a version, so do they: "cudnn=9.10", which conda reads as 9.10.*.
func (i Installer) CondaPackages(name component.Name, v version.Version) []string {
	if v.Major < 12 && name.Row().AddOn == nil { // Before 12, conda-forge has only the run-time bundle "cudatoolkit".
		return nil
	}
	platform := "linux-64"
	switch {
	case i.Windows:
		platform = "win-64"
	case i.Arch == "arm64":
		platform = "linux-aarch64"
	case i.Arch == "ppc64le":
		platform = "linux-ppc64le"
	}
	packages := name.PackagesFrom(component.Conda, v)
	for at, p := range packages {
		packages[at] = strings.ReplaceAll(p, "{platform}", platform)
		if name.Version() != "" {
			packages[at] += "=" + name.Version()
		}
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
		} else if name.Version() != "" {
			requirements[i] += "==" + name.Version() + ".*"
		}
	}
	return requirements
}

// nixPackages returns attributes of nixpkgs. Source: pkgs/development/cuda-modules in NixOS/nixpkgs.
func nixPackages(name component.Name, v version.Version) []string {
	row := name.Row()
	set := "cudaPackages_" + strings.ReplaceAll(v.String(), ".", "_")
	switch {
	// A package set such as cudaPackages_12_4 has one version of each add-on, so none can be chosen.
	case name.Version() != "":
		return nil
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
	wanted := slices.DeleteFunc(slices.Clone(components), notInToolkit)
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

// forRange turns the advice for the release v into advice for the user's whole range, so that "cuda-env install"
// chooses the release. text is that range as the user wrote it. Nix accepts no range, so it keeps v. If the user gave
// no range, it gets cudaPackages, which is its default release.
func (a Advice) forRange(v version.Version, allowed version.Range, text string) Advice {
	a.CUDA = strings.ReplaceAll(version.Normalize(text), " ", "")
	if a.Manager == Nix && len(allowed) == 0 {
		for i, name := range a.Packages {
			a.Packages[i] = strings.Replace(name, fmt.Sprintf("_%d_%d", v.Major, v.Minor), "", 1)
		}
	}
	return a
}

// releases yields the versions in a range, the oldest first. It counts up to 29.29 without asking which releases
// exist, so that a release which is newer than our tables gets advice too.
func releases(allowed version.Range) iter.Seq[version.Version] {
	const limit = 30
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
