package exports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// HostCompilers returns the rules for the host compiler of an installation's nvcc, in the environment of in.Machine.
func HostCompilers(in *discover.Installation) hostcc.NVCC { return in.HostCompilers(in.Machine) }

// HostCompiler returns the g++ that the exports name for nvcc and CMake. It returns "" if the default
// compiler fits, if the user has named one, or if no installed one fits.
func HostCompiler(in *discover.Installation) string {
	return newPlanner(in, in.Machine.Environ()).hostCompiler().file
}

// HostCompilerInUse returns the compiler that nvcc runs under the exports, or an error if it has none that it accepts.
func HostCompilerInUse(in *discover.Installation) (string, error) {
	p := newPlanner(in, in.Machine.Environ())
	choice := p.hostCompiler()
	nvcc := in.HostCompilers(p.machine())
	current := nvcc.Current()
	switch {
	case choice.file != "":
		return choice.file, nil
	case p.paths.Windows:
		return "", discover.NotFound("on Windows, nvcc runs Visual Studio's cl.exe and no g++")
	case in.NVCC == "" || nvcc.IsMissing(current) || nvcc.TooNew(current) > 0:
		return "", discover.NotFound("%s has no g++ that its nvcc accepts. %s", in, in.Fix(component.GXX))
	}
	return current.File, nil
}

// A Toolchain is the compilers that a build must be told to use. A field is empty where the default will do.
type Toolchain struct{ Host, CC, CXX string }

// ToolchainOf returns the compilers that the exports name, with their warnings about them.
func ToolchainOf(in *discover.Installation) (Toolchain, Warnings) {
	p := newPlanner(in, in.Machine.Environ())
	toolchain := p.toolchain()
	return toolchain, p.Warnings
}

// A compilerChoice is what the exports do about the host compiler.
type compilerChoice struct {
	nvcc    hostcc.NVCC
	file    string               // The g++ to name, or "".
	problem string               // Why nvcc has no usable g++, or "".
	toolset hostcc.ToolsetChoice // On Windows.
}

// hostCompiler makes the choice once, because it may have to run a compiler.
func (p *planner) hostCompiler() *compilerChoice {
	if p.compiler == nil {
		p.compiler = p.chooseHostCompiler()
	}
	return p.compiler
}

func (p *planner) chooseHostCompiler() *compilerChoice {
	isNamedForCMake := p.env.Getenv("CUDAHOSTCXX") != "" ||
		cmdline.POSIX.HostCompiler(p.env.Getenv("CUDACXX")+" "+p.env.Getenv("CUDAFLAGS")) != ""
	if p.in.NVCC == "" || isNamedForCMake {
		return &compilerChoice{}
	}
	nvcc := p.in.HostCompilers(host.WithEnviron(p.files, p.environForCompiler()))
	choice := &compilerChoice{nvcc: nvcc}
	if p.paths.Windows {
		choice.toolset = nvcc.ChooseToolset(p.env.Getenv("CMAKE_GENERATOR"))
		return choice
	}
	current := nvcc.Current()
	if nvcc.NewestGCC == 0 || current.NamedBy != "" && !p.isCondaCompiler(current) {
		return choice
	}
	problem := "nvcc finds no g++"
	if major := nvcc.TooNew(current); major > 0 {
		problem = fmt.Sprintf("nvcc will refuse %s, which is gcc %d", current.File, major)
	} else if !nvcc.IsMissing(current) {
		return choice
	}
	choice.file = nvcc.Fitting()
	if choice.file == "" {
		choice.problem = fmt.Sprintf("%s. CUDA %s needs gcc %d or older, and none is installed", problem, p.in.Version, nvcc.NewestGCC)
	}
	return choice
}

// environForCompiler returns the environment with the rivals off PATH, as nvcc will see it. People often
// put a link to an old gcc beside a toolkit's nvcc, and that link leaves PATH with its toolkit.
func (p *planner) environForCompiler() []string {
	path := cmp.Or(p.env.Getenv("PATH"), strings.Join(defaultPath(), ":"))
	if !p.paths.Windows {
		path = strings.Join(slices.DeleteFunc(p.lists.Split(path), p.isRival), ":")
	}
	return append(p.env.Environ(), "PATH="+path)
}

// isCondaCompiler reports whether the compiler was named by the activation script of conda's cuda-nvcc, and not
// by the user. That script adds -ccbin=$CXX for the environment's own nvcc, and saves the earlier options.
func (p *planner) isCondaCompiler(current hostcc.Compiler) bool {
	backup, isActive := p.lists.LookupEnv(p.env.Environ(), "NVCC_PREPEND_FLAGS_BACKUP")
	if !isActive || current.NamedBy != "NVCC_PREPEND_FLAGS" || cmdline.NVCC.HostCompiler(backup) != "" {
		return false
	}
	return cmdline.NVCC.HostCompiler(p.env.Getenv("NVCC_PREPEND_FLAGS")) == p.env.Getenv("CXX")
}

// toolchain returns the compilers to name, and warns if nvcc will have none.
//
// If nvcc gets conda's g++, then CC and CXX must be conda's too. That g++ links against its own, older glibc, and CMake
// uses the same glibc for the final link. Objects from the system's compiler would then need symbols that it lacks.
func (p *planner) toolchain() Toolchain {
	choice := p.hostCompiler()
	if choice.problem != "" {
		p.Warnings.Add(HostCompilerFit, choice.problem, p.compilerRemedy())
	}
	toolchain := Toolchain{Host: choice.file}
	if !hostcc.IsCondas(choice.file) {
		return toolchain
	}
	if p.env.Getenv("CC") == "" {
		toolchain.CC = strings.TrimSuffix(choice.file, "g++") + "gcc"
	}
	switch named := p.env.Getenv("CXX"); {
	case named == "":
		toolchain.CXX = choice.file
	case !hostcc.IsCondas(named):
		problem := fmt.Sprintf("CXX is %s, but nvcc runs %s, which has another glibc, so their objects may not link together", named, choice.file)
		p.Warnings.Add(HostCompilerFit, problem, "unset CXX")
	}
	return toolchain
}

// compilerRemedy says what to do if nvcc has no usable g++.
func (p *planner) compilerRemedy() string {
	if fix := p.in.Advice(component.GXX); fix.Manager == advice.CUDAEnv {
		return "run `" + fix.String() + "`, or `cuda-env doctor` for other fixes"
	}
	return "run `cuda-env doctor` for the fix"
}

// hostCompilerPrograms returns the directory of conda's binutils, if the chosen g++ is conda's and PATH has
// none. That g++ finds its own assembler and linker, but `nvcc -lib` and Make run ar by that name.
func (p *planner) hostCompilerPrograms() []string {
	choice := p.hostCompiler()
	if !hostcc.IsCondas(choice.file) || p.firstHolder(p.lists.Split(choice.nvcc.Machine.Getenv("PATH")), "ar") != "" {
		return nil
	}
	prefix := p.paths.Dir(p.paths.Dir(choice.file))
	return []string{p.paths.Join(prefix, hostcc.CondaTriplet(p.files.Arch()), "bin")}
}

// planHostCompiler sets defaults, which a -ccbin on the command line overrides.
func (p *planner) planHostCompiler() {
	if p.paths.Windows {
		p.planToolset()
		return
	}
	toolchain := p.toolchain()
	if problem := p.hostCompiler().problem; problem != "" && slices.Contains(p.in.Required, component.GXX) {
		// The search has accepted some g++ for --require gxx, but it runs no program. So it could not tell the version
		// of a wrapper script, which has now turned out to be too new.
		p.refusal = errors.Join(p.refusal, fmt.Errorf("%s: %s", problem, p.compilerRemedy()))
	}
	if toolchain.Host == "" {
		return
	}
	p.set("CUDAHOSTCXX", toolchain.Host)
	if toolchain.CC != "" {
		p.set("CC", cmdline.Quote(toolchain.CC))
	}
	if toolchain.CXX != "" {
		p.set("CXX", cmdline.Quote(toolchain.CXX))
	}

	nvcc := p.hostCompiler().nvcc
	if nvcc.ReadsCCBIN() && nvcc.Current().NamedBy == "" {
		p.set("NVCC_CCBIN", toolchain.Host)
		return
	}
	spelling, needsPath := nvcc.Spelling(toolchain.Host)
	if needsPath {
		problem := fmt.Sprintf("NVCC_PREPEND_FLAGS cannot hold the white space in %q", toolchain.Host)
		p.Warnings.Add(HostCompilerFit, problem, `run nvcc with -ccbin "$CUDAHOSTCXX"`)
		return
	}
	p.alwaysPrinted = append(p.alwaysPrinted, "NVCC_PREPEND_FLAGS")
	p.env.Rewrite("NVCC_PREPEND_FLAGS", undo.Flags, undo.Rewrite{
		Front: []string{"-ccbin=" + spelling},
		Drop:  func(option string) bool { return strings.HasPrefix(option, "-ccbin=") },
	})
}
