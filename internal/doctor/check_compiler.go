package doctor

import (
	"os"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/env/exports"
)

func (e *exam) hostCompilers() hostcc.NVCC {
	nvcc := exports.HostCompilers(e.found.Chosen)
	nvcc.Timeout = e.Limit
	return nvcc
}

func (e *exam) checkHostCompiler() Finding {
	if e.found.Chosen.NVCC == "" {
		return skipped(noNVCC)
	}
	if e.paths.Windows {
		return e.checkToolset()
	}
	nvcc := e.hostCompilers()
	compiler, limit := nvcc.Current(), nvcc.NewestGCC
	if limit == 0 || !compiler.IsGCC() {
		return skipped("only for gcc and Visual Studio")
	}
	var f Finding
	_, cPlusPlusErr := nvcc.Run(compiler.File, "-x", "c++", "-E", os.DevNull) // A gcc can be installed without g++.
	major := nvcc.Major(compiler.File)
	tooNew := nvcc.TooNew(compiler) > 0
	switch {
	case major == 0 && cPlusPlusErr != nil:
		f = failure("nvcc needs gcc %d or older, and %s does not run", limit, compiler.File)
	case tooNew:
		f = failure("%s is gcc %d, and this nvcc supports none newer than %d", compiler.File, major, limit)
	case cPlusPlusErr != nil:
		f = failure("%s cannot compile C++, which nvcc needs", compiler.File)
	case major == 0 || major > limit:
		return ok("nvcc accepts %s", compiler.File)
	default:
		return ok("gcc %d, and this nvcc supports up to %d", major, limit)
	}
	if compiler.NamedBy != "" {
		f = f.because(compiler.NamedBy + " names it")
	}
	f.Status = e.nvccStatus()
	if f.Status == Warning {
		f = f.because("only nvcc is affected: NVRTC needs no host compiler")
	}
	// Debian puts a wrapper script named gcc beside nvcc. That script looks only for versioned names such as g++-11, so
	// installing the distribution's default g++ would not help.
	isDefault := compiler.NamedBy == "" && e.paths.Dir(compiler.File) != nvcc.Dir
	return e.withFittingGCC(f, isDefault && !tooNew)
}

// checkToolset compares the installed versions of Visual Studio's compiler with the newest that nvcc supports. If
// Visual Studio is not installed, checkBuild reports that.
func (e *exam) checkToolset() Finding {
	in, nvcc := e.found.Chosen, e.hostCompilers()
	choice := nvcc.ChooseToolset(e.machine.Getenv("CMAKE_GENERATOR"))
	var f Finding
	switch {
	case choice.Default.Dir == "" || nvcc.MSVCLimit == 0:
		return skipped("no Visual Studio was found, or nvcc states no limit")
	case choice.IsRefused():
		f = warning("nvcc supports no installed toolset of Visual Studio").because(exports.ToolsetRefusal(in, nvcc, choice).Error()).
			fixedBy(installBuildTools, e.allowAnyCompiler())
	case choice.IsSwitch() && choice.InPrompt:
		// This case is for a developer prompt only. Outside one, checkBuild says which prompt to start.
		f = warning("nvcc does not support Visual Studio's toolset %s", choice.Default.Version).
			because(choice.Chosen.Dir + " is installed, and fits").fixedBy(e.setUp(in))
	default:
		return ok("nvcc accepts Visual Studio's toolset %s", choice.Chosen.Version)
	}
	f.Status = e.nvccStatus()
	return f
}

// withFittingGCC sets the finding's fix: to use an installed g++ that nvcc supports, or else to install one.
// defaultMayFit means that the distribution's default g++ is not known to be too new.
func (e *exam) withFittingGCC(f Finding, defaultMayFit bool) Finding {
	nvcc := e.hostCompilers()
	if named := exports.HostCompiler(e.found.Chosen); named != "" {
		// Prefer the exports, because they give this compiler to CMake as well as to nvcc.
		return f.because(named + " is installed, and fits").fixedBy(e.setUp(e.found.Chosen))
	}
	if fitting := nvcc.Fitting(); fitting != "" {
		return f.because(fitting + " is installed, and fits").fixedBy(e.useCompiler(fitting))
	}
	return f.fixedBy(e.installGCC(nvcc.NewestGCC, defaultMayFit)...)
}

// useCompiler returns a command that makes nvcc run a compiler. Of two -ccbin options, nvcc takes the last.
func (e *exam) useCompiler(compiler string) string {
	value, needsPath := e.hostCompilers().Spelling(compiler)
	command := e.appendNVCCOption("-ccbin " + value)
	if needsPath {
		return "export PATH=" + e.word(e.paths.Dir(compiler)) + `:"$PATH"; ` + command
	}
	return command
}

func (e *exam) appendNVCCOption(option string) string {
	const name = "NVCC_APPEND_FLAGS"
	return e.set(name, strings.TrimSpace(e.machine.Getenv(name)+" "+option))
}
