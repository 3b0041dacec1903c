package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// follow turns advice into a command.
func (e *exam) follow(a advice.Advice) string {
	if a.Manager == "" {
		return e.browse(a.Page)
	}
	return a.String()
}

// add returns the command that adds components to an installation.
func (e *exam) add(in *discover.Installation, components ...component.Name) string {
	return e.repair(in, in.Advice(components...), components)
}

// repair returns the command of a package manager's advice. If no package manager owns the installation,
// it returns the command that replaces it with a toolkit that has the components.
func (e *exam) repair(in *discover.Installation, a advice.Advice, components []component.Name) string {
	installsAnother := a.Manager == advice.CUDAEnv && in.Installer().Manager != advice.CUDAEnv
	if !installsAnother {
		return e.follow(a)
	}
	return cmp.Or(e.commandOf(e.replacement(in, components...)), e.follow(a))
}

// reinstall returns the command that restores components of the chosen toolkit whose packages are installed, but whose files are damaged or gone.
func (e *exam) reinstall(components ...component.Name) string {
	in := e.found.Chosen
	installer := in.Installer()
	if installer.Manager == advice.CUDAEnv { // A reinstall replaces the whole toolkit, so name all of its components.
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
	return e.repair(in, a, components)
}

// withCondaParts adds the installed packages whose names extend these. On conda-forge, cuda-cccl and the like
// are empty, so reinstalling them restores nothing: the files are in cuda-cccl_linux-64.
func (e *exam) withCondaParts(packages []string) []string {
	prefix := e.found.Chosen.Root
	if e.paths.Windows { // The toolkit's root is PREFIX\Library.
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
