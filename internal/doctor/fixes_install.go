package doctor

import (
	"cmp"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// follow returns the package manager's command of some advice, or else a command that opens its download page.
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
	a := in.Advice(components...)
	// cuda-env install restores lost files by itself, and its --reinstall would also discard the user's edits.
	a.Reinstall = a.Manager == in.Installer().Manager && a.Manager != advice.CUDAEnv
	return e.repair(in, a, components)
}

// installGCC returns the alternative commands that install a g++ which nvcc supports, and make nvcc use it.
func (e *exam) installGCC(limit int, defaultMayFit bool) []string {
	in := e.found.Chosen
	need := resolve.Need{Require: []component.Name{component.GXX}}
	if in.Version.Known() {
		need.Version = in.Version.String()
	}
	fromStore, withManager := e.commandOf(e.fix(need)), e.installGCCPackage(limit, defaultMayFit)
	// The component gxx needs no root and comes in every version, but cuda-env gets it through a conda program.
	hasConda := slices.ContainsFunc([]advice.Manager{advice.Micromamba, advice.Mamba, advice.Conda}, func(manager advice.Manager) bool {
		_, err := e.onPath().First(string(manager))
		return err == nil
	})
	switch {
	case withManager == "" && limit > 0:
		return []string{fromStore, e.allowAnyCompiler()}
	case hasConda && !in.Installer().Manager.IsConda():
		return []string{fromStore, withManager}
	}
	return []string{withManager, fromStore}
}

// installGCCPackage returns the command that installs gcc of the major version limit with a package manager, or "" if
// there is no such package. With defaultMayFit it installs the distribution's default g++ instead, because a package
// with that exact number, such as g++-14, may not exist.
func (e *exam) installGCCPackage(limit int, defaultMayFit bool) string {
	in := e.found.Chosen
	installer := in.Installer()
	if !installer.Manager.IsConda() {
		installer = e.system().Installer
		if defaultMayFit {
			limit = 0
		}
	}
	a, program, exists := installer.GCC(limit)
	switch {
	case !exists:
		return ""
	case installer.Manager.IsConda() && in.Version.Exact():
		a.Packages = slices.Insert(a.Packages, 0, "cuda-version="+in.Version.String())
	}
	if program == "g++" && e.hostCompilers().Current().NamedBy == "" || a.Manager == advice.Nix {
		return a.String()
	}
	return e.then(a.String(), e.useCompiler(program))
}

func (e *exam) allowAnyCompiler() string {
	return commented(e.appendNVCCOption("-allow-unsupported-compiler"), "at your own risk: a newer toolkit is the safe fix")
}
