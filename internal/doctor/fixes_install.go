package doctor

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/store"
)

// follow turns advice into a command.
func (e *exam) follow(a advice.Advice) string {
	if a.Manager == "" {
		return e.browse(a.Page)
	}
	return a.String()
}

// add returns the command that adds components to an installation. If no package manager can, the command
// installs another toolkit of the same version, and switches to it.
func (e *exam) add(in *discover.Installation, components ...component.Name) string {
	return e.followFor(in, in.Advice(components...))
}

// reinstall is add for files of the chosen toolkit that a package manager believes to be there.
func (e *exam) reinstall(components ...component.Name) string {
	in := e.found.Chosen
	installer := in.Installer()
	if installer.Manager == advice.CUDAEnv { // It removes the whole toolkit first, so ask for all that is there now.
		for _, name := range in.Components {
			if _, ok := installer.Add(in.Version, name); ok && !name.IsDev() && !slices.Contains(components, name) {
				components = append(components, name)
			}
		}
	}
	a := in.Advice(components...)
	if a.Reinstall = a.Manager == installer.Manager; a.Reinstall && a.Manager.IsConda() {
		a.Packages = e.withCondaParts(a.Packages)
	}
	return e.followFor(in, a)
}

// withCondaParts adds the installed packages whose names extend these. On conda-forge, cuda-cccl and the like
// are empty, so reinstalling them restores nothing: the files are in cuda-cccl_linux-64.
func (e *exam) withCondaParts(packages []string) []string {
	prefix := e.found.Chosen.Root
	if e.paths.Windows { // The root is its Library.
		prefix = e.paths.Dir(prefix)
	}
	extends := func(record string) bool {
		return slices.ContainsFunc(packages, func(name string) bool {
			return strings.HasPrefix(record, name+"-") || strings.HasPrefix(record, name+"_")
		})
	}
	records, _ := e.machine.List(e.paths.Join(prefix, "conda-meta"), extends)
	for _, record := range records {
		fields := strings.Split(record, "-") // NAME-VERSION-BUILD.json
		if name := strings.Join(fields[:max(1, len(fields)-2)], "-"); !slices.Contains(packages, name) {
			packages = append(packages, name)
		}
	}
	return packages
}

func (e *exam) followFor(in *discover.Installation, a advice.Advice) string {
	home, err := store.Locate(e.machine)
	if a.Manager != advice.CUDAEnv || in.Installer().Manager == advice.CUDAEnv || err != nil || !in.Version.Exact() {
		return e.follow(a)
	}
	// The search would still choose the faulty toolkit, which has the same version, so name the new one.
	// Only install knows its patch number.
	dir := home.Toolkit(in.Version.String()+".*", store.NVIDIA).Dir
	if a.Repository == advice.CondaForge {
		dir = home.Toolkit(in.Version.String(), store.CondaForge).Dir
	}
	root := e.word(e.paths.Dir(dir)) + "/" + e.paths.Base(dir)
	if e.paths.Windows {
		root = "(Resolve-Path " + e.word(dir) + ").Path"
	}
	return e.then(a.String(), e.exports("--root "+root, e.requiredAddOns()...))
}

// installRelease returns a command that installs another release beside the chosen one, and switches to it.
func (e *exam) installRelease(v version.Version) string {
	return e.installAndThen(v, e.exports("--cuda "+v.String(), e.required()...))
}

func (e *exam) installAndThen(v version.Version, exports string) string {
	wanted := e.required()
	if len(wanted) > 0 { // A list replaces the default, which has the compilers.
		wanted, _ = component.Parse(append(wanted, component.NVCC))
	}
	a := e.system().Toolkit(v.String(), wanted...)
	switch a.Manager {
	case "":
		return commented(e.browse(advice.ArchivePage), "for CUDA %s", v)
	case advice.Nix: // It starts a new shell.
		return a.String()
	}
	return e.then(a.String(), exports)
}

// installGCC returns a command that installs a g++ that nvcc supports, and makes nvcc use it. It names
// the default compiler if that may fit, because a distribution may have no package with the limit's number.
func (e *exam) installGCC(limit int, defaultMayFit bool) string {
	installer := e.found.Chosen.Installer()
	if !installer.Manager.IsConda() {
		if installer = e.system().Installer; defaultMayFit {
			limit = 0
		}
	}
	a, program, ok := installer.GCC(limit)
	switch {
	case !ok && limit > 0:
		return e.allowAnyCompiler()
	case !ok:
		return commented(e.browse("https://gcc.gnu.org/install/binaries.html"), "install g++ with this system's package manager")
	case installer.Manager.IsConda() && e.found.Chosen.Version.Exact():
		a.Packages = slices.Insert(a.Packages, 0, "cuda-version="+e.found.Chosen.Version.String())
	}
	if program == "g++" && e.hostCompilers().Current().NamedBy == "" || a.Manager == advice.Nix {
		return a.String()
	}
	return e.then(a.String(), e.useCompiler(program))
}

func (e *exam) allowAnyCompiler() string {
	return commented(e.appendNVCCOption("-allow-unsupported-compiler"), "at your own risk: a newer toolkit is the safe fix")
}
