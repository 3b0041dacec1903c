package exports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/hostcc"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// visualStudioVariables lists the variables that choose a toolset.
func visualStudioVariables() []string {
	return append(toolsetLists(), "VCToolsInstallDir", "VCToolsVersion", "VCVARS_USER_VERSION", "CMAKE_GENERATOR", "CMAKE_GENERATOR_TOOLSET")
}

// toolsetLists are the lists, besides PATH, in which a developer prompt names directories of its toolset.
func toolsetLists() []string { return []string{"INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH"} }

// ToolsetRefusal describes a choice for which no installed toolset fits.
func ToolsetRefusal(in *discover.Installation, nvcc hostcc.NVCC, choice hostcc.ToolsetChoice) error {
	return fmt.Errorf("nvcc refuses the installed Visual Studio: its toolset is %s, and CUDA %s needs one before 14.%d. "+
		"Add an older toolset with the Visual Studio Installer, or choose a newer CUDA with --cuda",
		choice.Default.Version, in.Version, nvcc.MSVCLimit-1900)
}

// HasIntegration reports whether CMake's Visual Studio generators can build with the installation.
func HasIntegration(in *discover.Installation) bool {
	return host.Exists(in.Machine, host.Paths(in.Machine).Join(in.Root, "extras/visual_studio_integration/MSBuildExtensions"))
}

// CMakeToolset returns the value for CMake's -T, such as "version=14.39,cuda=C:/cuda". It joins the fields that choose
// the MSVC toolset, the fields of users (the user's own value), and "cuda=" with root. If root is empty, the user's own
// "cuda=" field stays.
func CMakeToolset(users string, choice hostcc.ToolsetChoice, root string) string {
	fields := slices.Clone(choice.CMakeFields)
	for field := range strings.SplitSeq(users, ",") {
		if field != "" && (root == "" || !strings.HasPrefix(field, "cuda=")) {
			fields = append(fields, field)
		}
	}
	if root != "" {
		fields = append(fields, "cuda="+strings.ReplaceAll(root, `\`, "/"))
	}
	return strings.Join(fields, ",")
}

// planToolset makes builds on Windows use a toolset that nvcc accepts.
func (p *planner) planToolset() {
	choice := p.hostCompiler().toolset
	switch {
	case choice.IsRefused():
		err := ToolsetRefusal(p.in, p.hostCompiler().nvcc, choice)
		if p.options.NeedsNVCC || slices.Contains(component.WithNeeds(p.in.Required...), component.NVCC) {
			p.refusal = errors.Join(p.refusal, err)
		} else {
			p.Warnings.Add(HostCompilerFit, err.Error(), "")
		}
	case choice.InPrompt && choice.IsSwitch():
		// cl.exe must get the headers and libraries of its own toolset, so we do what vcvars.bat does with -vcvars_ver.
		for _, name := range toolsetLists() {
			p.env.Rewrite(name, undo.Directories, undo.Rewrite{
				Front: p.entries(name, p.inChosenToolset(name)),
				Drop: func(entry string) bool {
					_, isDefaults := p.paths.Within(choice.Default.Dir, p.directory(entry))
					return isDefaults
				},
			})
		}
		p.set("VCToolsInstallDir", choice.Chosen.Dir+`\`)
		p.set("VCToolsVersion", choice.Chosen.Version) // nvcc runs vcvars.bat again, which reads this.
	case !choice.InPrompt && choice.Chosen.Dir != "":
		p.planGenerator(choice)
	}
}

// planGenerator sets up CMake's default generator, and developer prompts that are started later.
func (p *planner) planGenerator(choice hostcc.ToolsetChoice) {
	if choice.IsSwitch() && choice.Chosen.Studio() == choice.Default.Studio() {
		p.set("VCVARS_USER_VERSION", choice.Chosen.Version)
	}
	// NVIDIA's installer copies the integration into Visual Studio. `cuda-env install` leaves it in the toolkit.
	isUnknownToStudio := p.in.Installer().Manager == advice.CUDAEnv
	root := ""
	if HasIntegration(p.in) && !strings.Contains(p.in.Root, ",") {
		root = p.in.Root
	}
	generator := cmp.Or(p.env.Getenv("CMAKE_GENERATOR"), choice.Chosen.Generator())
	if !strings.HasPrefix(generator, "Visual Studio") || !choice.IsSwitch() && (root == "" || !isUnknownToStudio) {
		return
	}
	// CMake ignores CMAKE_GENERATOR_TOOLSET unless CMAKE_GENERATOR is set too. Given -G, it ignores both.
	p.set("CMAKE_GENERATOR", generator)
	p.set("CMAKE_GENERATOR_TOOLSET", CMakeToolset(p.env.Getenv("CMAKE_GENERATOR_TOOLSET"), choice, root))
}

// toolsetPrograms returns the directories to put on PATH, before those of a developer prompt's own toolset.
func (p *planner) toolsetPrograms() []string {
	if choice := p.hostCompiler().toolset; !choice.InPrompt || !choice.IsSwitch() {
		return nil
	}
	return p.inChosenToolset("PATH")
}

// inChosenToolset returns the chosen toolset's counterpart of each entry of a list that lies in the default toolset.
func (p *planner) inChosenToolset(variable string) (dirs []string) {
	choice := p.hostCompiler().toolset
	for _, entry := range p.lists.Split(p.env.Getenv(variable)) {
		if rest, ok := p.paths.Within(choice.Default.Dir, entry); ok {
			dirs = append(dirs, p.paths.Join(choice.Chosen.Dir, rest))
		}
	}
	return dirs
}
