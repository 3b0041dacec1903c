package doctor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

// The fixes in this file repair or complete a Python environment with its own package manager.

// siteOf returns the site-packages directory that holds a fault's library, the file that needs it, or the framework. It
// returns "" if none of them is in one.
func (r *run) siteOf(f fault) string {
	for _, file := range []string{f.library.Path, r.fileOf(f.needer)} {
		if _, site := pyenv.PackageOf(file); site != "" && r.paths.IsAbs(file) {
			return site
		}
	}
	if r.framework != nil {
		return r.framework.Site
	}
	return ""
}

// byMerit puts alternative fixes in order, the best first. withManager uses the package manager of a Python
// environment, and the others do not. withManager comes first, because it makes the environment complete.
// The exception is a pip command for an environment in which pip is not installed.
func (r *run) byMerit(withManager string, others []string, f fault) []string {
	if withManager == "" {
		return others
	}
	site := r.siteOf(f)
	usesPip := discover.PipInstaller(r.machine, site).Manager == advice.Pip && pyenv.CondaPrefix(site) == ""
	lacksPip := usesPip && !host.Exists(r.machine, r.paths.Join(site, "pip"))
	if lacksPip && others[0] != "" {
		return slices.Insert(others, 1, withManager)
	}
	return slices.Insert(others, 0, withManager)
}

// reinstallWheel returns the command that restores the installed wheel that should have a fault's library, or "".
func (r *run) reinstallWheel(f fault) string {
	site := r.siteOf(f)
	if site == "" {
		return ""
	}
	installer, wheel := discover.PipInstaller(r.machine, site), r.wheelOf(f, site)
	if installer.Manager == "" || wheel == "" {
		return ""
	}
	reinstall := installer.Install(wheel + "==" + pyenv.InstalledVersion(site, wheel))
	reinstall.Reinstall = true
	// The user may have downgraded the wheel, such as NCCL's. Installing the package that requires it, such as torch,
	// then restores the version that this package needs.
	if needer := r.packageOf(f.needer, site); f.kind == outdated && needer != "" && needer != wheel {
		return r.then(reinstall.String(), installer.Install(needer).String())
	}
	return reinstall.String()
}

// packageOf returns the installed distribution that a file belongs to, or "".
func (r *run) packageOf(file, site string) string {
	dir, _ := pyenv.PackageOf(r.fileOf(file))
	if name := r.paths.Base(dir); dir != "" && pyenv.InstalledVersion(site, name) != "" {
		return name
	}
	return pyenv.DistributionOf(r.fileOf(file))
}

// wheelOf returns the installed distribution whose copy of a fault's library is bad or gone, or "".
func (r *run) wheelOf(f fault, site string) string {
	_, librarySite := pyenv.PackageOf(f.library.Path)
	switch {
	case f.kind != missing && librarySite == "": // The bad file is not a wheel's.
		return ""
	case f.kind == missing && pyenv.SharedLibraries(site)[strings.ToLower(r.paths.Base(f.library.Name))] != "":
		return "" // The wheel is whole, and merely out of the loader's reach.
	}
	id := needs.Identify(f.library.Name)
	if wheel := pyenv.DistributionOf(f.library.Path); wheel != "" && (f.kind != outdated || id.Row == nil) {
		return wheel
	}
	if id.Row == nil {
		return ""
	}
	// The wheels of two CUDA majors write the same files, so choose by the major that the process needs.
	majors := needs.Majors(id.Majors()).Narrow(r.majorsOf(f.process)...)
	if len(majors) == 0 && len(r.frameworks) > 0 {
		majors = needs.Majors{r.frameworks[0].CUDA.Major}
	}
	for _, major := range majors {
		for _, requirement := range id.Row.Name.PackagesFrom(component.Pip, version.Version{Major: major, Minor: version.UnknownMinor}) {
			if wheel, _, _ := strings.Cut(requirement, "="); pyenv.InstalledVersion(site, wheel) != "" {
				return wheel
			}
		}
	}
	return ""
}

// addToEnvironment returns the command that installs libraries into the Python environment that a fault is about, or "".
// It also puts them on the loader's path: only some packages look for NVIDIA's wheels by themselves.
func (r *run) addToEnvironment(f fault, need libraryNeed) string {
	site := r.siteOf(f)
	if site == "" || len(need.majors) == 0 || f.kind != missing {
		return ""
	}
	major := need.majors[len(need.majors)-1]
	installer, dirs := discover.PipInstaller(r.machine, site), wheelDirs(site, major, need.components)
	if prefix := pyenv.CondaPrefix(site); prefix != "" && !host.Exists(r.machine, r.paths.Join(site, "nvidia")) {
		installer, dirs = discover.CondaInstaller(r.machine, prefix), []string{r.paths.Join(prefix, "lib")}
	}
	way, possible := installer.Add(version.Version{Major: major, Minor: version.UnknownMinor}, need.components...)
	switch {
	case !possible || way.Manager == "":
		return ""
	case r.paths.Windows: // Python does not search PATH for the DLLs of an extension.
		return way.String()
	}
	return r.then(way.String(), r.prependToLoaderPath(dirs...))
}

// wheelDirs returns where NVIDIA's wheels for Linux put the libraries of some components.
func wheelDirs(site string, major int, components []component.Name) []string {
	var dirs []string
	for _, name := range component.WithNeeds(components...) {
		row, below := name.Row(), fmt.Sprint("nvidia/cu", major) // From CUDA 13, a toolkit's wheels share one directory.
		if len(row.WheelDirs) > 0 && (major < 13 || row.AddOn != nil) {
			below = row.WheelDirs[0]
		}
		if len(row.Libraries) > 0 {
			dirs = append(dirs, filepath.Join(site, below, "lib"))
		}
	}
	return disk.Unique(dirs)
}
