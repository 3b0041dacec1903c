package inspect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// installFix says how to install a library of which this machine has no good copy.
func (c *checker) installFix(u *unit, node *ldso.Node) string {
	id := needs.Identify(node.Name)
	damaged := c.distributionsOf(u)
	if id.Row != nil {
		damaged = c.installedWheels(u, id)
	}
	if index := slices.IndexFunc(damaged, func(d pyenv.Distribution) bool { return d.Lists(node.Name) }); index >= 0 {
		// pip has recorded the file, so it was deleted later. A plain "pip install" would see the record and do
		// nothing.
		return c.reinstall(u.owner.site, damaged[index])
	}
	switch kind := kindOfLibrary(node.Name); {
	case id.FromDriver:
		return "install the NVIDIA driver: cuda-env doctor says how"
	case kind != nil:
		return "install the release of " + kind.name + " that it was built for"
	case id.Row == nil && u.nodes[0].IsPYD():
		return "install it, and before the import pass its directory to os.add_dll_directory"
	case id.Row == nil:
		return "install it, or add its directory to " + host.LoaderVariable(c.Machine)
	}
	if installer, isManaged := c.installerOf(u); isManaged {
		if way := c.packages(u, id, installer); way.Manager != "" {
			return way.String()
		}
	}
	if fix := c.toolkits.get(u.path, func() string { return c.toolkitFix(u) }); fix != "" {
		return fix
	}
	for _, manager := range []advice.Manager{advice.Conda, advice.Pip} {
		if way := c.packages(u, id, advice.Installer{Manager: manager, Windows: c.Machine.OS() == "windows"}); way.Manager != "" {
			return "install it, and inspect again for the directory to add:\n" + way.String()
		}
	}
	return "install " + string(id.Row.Name) + " from " + advice.ArchivePage
}

// installerOf returns the package manager of the Python or conda environment that holds a unit.
func (c *checker) installerOf(u *unit) (installer advice.Installer, isManaged bool) {
	if site := u.owner.site; site != "" {
		// A conda environment that has NVIDIA's wheels got its CUDA from pip, and should get the rest there.
		prefix := pyenv.CondaPrefix(site)
		if prefix == "" || host.Exists(c.Machine, filepath.Join(site, "nvidia")) {
			return discover.PipInstaller(c.Machine, site), true
		}
		return discover.CondaInstaller(c.Machine, prefix), true
	}
	if prefix := filepath.Dir(filepath.Dir(ldso.Absolute(u.path))); isCondaPrefix(prefix) { // PREFIX/bin or PREFIX/lib.
		return discover.CondaInstaller(c.Machine, prefix), true
	}
	return advice.Installer{}, false
}

// toolkitFix returns the command that runs a unit with all its CUDA libraries, and installs them if need be.
// It is the user's whole request, resolved again for this file. It is "" if no toolkit would do.
func (c *checker) toolkitFix(u *unit) string {
	needed, err := needs.Of(c.Machine, u.path, nil)
	if err != nil || u.nodes[0].IsPYD() {
		// On Windows, "cuda-env exec" supplies DLLs through PATH, which Python does not search for a module's DLLs.
		return ""
	}
	request := c.Request
	if request == nil {
		request, err = resolve.Resolve(resolve.Options{Machine: c.Machine})
		if err != nil {
			return ""
		}
	}
	fix := request.Fix(resolve.Need{File: &resolve.File{Path: u.path, CUDA: needed}, Hardware: c.hardware})
	switch {
	case u.file.Kind != object.Program:
		return fix.ExecCommand("YOUR_PROGRAM")
	case filepath.Base(u.path) == u.path: // exec would look for a bare name on PATH.
		return fix.ExecCommand("." + string(filepath.Separator) + u.path)
	}
	return fix.ExecCommand(u.path)
}

// wheelFix is for a library that a wheel neither carries nor requires.
func (c *checker) wheelFix(u *unit, node *ldso.Node) string {
	if r, ok := u.owner.requirements.bring(node.Name, u.file.OS); ok {
		return fmt.Sprintf("install the wheel with its extra [%s]", r.OnlyWithExtra())
	}
	var packages []string
	if kind := kindOfLibrary(node.Name); kind != nil {
		packages = []string{kind.name}
	} else if id := needs.Identify(node.Name); id.Row != nil {
		packages = c.packages(u, id, advice.Installer{Manager: advice.Pip}).Packages
	}
	if len(packages) == 0 {
		return "put it into the wheel, as auditwheel repair does, or require a package that has it"
	}
	return "add " + strings.Join(packages, " ") + " to the wheel's requirements"
}

// reinstallFix is for a bad copy of a library inside a Python environment.
func (c *checker) reinstallFix(u *unit, node *ldso.Node, lacks []ldso.Unresolved) string {
	path, id := tidy(node.Path), needs.Identify(node.Name)
	if kind := kindOfLibrary(node.Name); kind != nil && len(lacks) > 0 && filepath.Base(u.owner.dir) != kind.name {
		return fmt.Sprintf("install a build of %s for this release of %s, or the %[2]s that it was built for", filepath.Base(u.owner.dir), kind.name)
	}
	fix := "reinstall the package that has " + path + ", in the version that the others require (see pip check)"
	if id.Row == nil {
		return fix
	}
	// NVIDIA's wheels for two CUDA majors can have the same files, so the one that was installed later may have overwritten them.
	if installed := c.installedWheels(u, id); len(installed) > 0 {
		return fix + ". If that is installed already:\n" + c.reinstall(u.owner.site, installed[0])
	}
	return fix
}

// installedWheels returns NVIDIA's wheels of a library, for a unit's CUDA major, that pip has recorded in the unit's environment.
func (c *checker) installedWheels(u *unit, id needs.Identity) []pyenv.Distribution {
	if u.owner.site == "" {
		return nil
	}
	names := wheelNames(id.Row.Name, c.majorFor(u, id))
	return slices.DeleteFunc(pyenv.Distributions(u.owner.site), func(d pyenv.Distribution) bool { return !slices.Contains(names, d.Name) })
}

func (c *checker) reinstall(site string, installed pyenv.Distribution) string {
	return discover.PipInstaller(c.Machine, site).Install("--force-reinstall", "--no-deps", installed.Name+"=="+installed.Version).String()
}

// packages returns how an installer adds a library. The Manager of the result is empty if it cannot.
func (c *checker) packages(u *unit, id needs.Identity, installer advice.Installer) advice.Advice {
	cuda := version.Version{Major: c.majorFor(u, id), Minor: version.UnknownMinor}
	// Use the framework's exact CUDA release. The installed wheels are of that release, and some libraries work only
	// with their own release of another, as cuSPARSE does with nvJitLink.
	if release := c.frameworkCUDA(u); release.Major == cuda.Major {
		cuda = release
	}
	way, _ := installer.Add(cuda, id.Component())
	return way
}

// majorFor returns the CUDA major for which to install a library. Its name may not tell: cuDNN's never does, and
// libcusolver.so.11 is in CUDA 11 and 12. Then ask the file's other libraries, its package, its framework and the machine.
func (c *checker) majorFor(u *unit, id needs.Identity) int {
	majors := needs.Majors(id.Majors()).Narrow(u.majors()...)
	for _, other := range u.owner.units {
		if len(majors) != 1 && u.owner.isPython() {
			majors = majors.Narrow(other.majors()...)
		}
	}
	majors = majors.Narrow(c.frameworkCUDA(u).Major)
	if len(majors) > 0 {
		return slices.Max(majors)
	}
	if result, err := discover.Find(discover.Query{Machine: c.Machine}); err == nil && result.Chosen.Version.Known() && !u.owner.isPython() {
		return result.Chosen.Version.Major
	}
	const mostUsed = 12
	return mostUsed
}

// frameworkCUDA returns the CUDA version of the first framework in a unit's Python environment, if it has one.
func (c *checker) frameworkCUDA(u *unit) version.Version {
	frameworks := pyenv.FrameworksOf(c.Machine, pyenv.Python{Sites: c.sitesOf(u)})
	if len(frameworks) == 0 {
		return version.Unknown()
	}
	return frameworks[0].CUDA
}
