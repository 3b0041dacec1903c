package hostcc

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// windowsPaths is the syntax of every path in this file.
var windowsPaths = ospath.Syntax{Windows: true}

// ParseMSVCLimit reads the first _MSC_VER that nvcc refuses from a line of crt/host_config.h such as
// "#if _MSC_VER < 1910 || _MSC_VER >= 1950".
func ParseMSVCLimit(line string) (limit int, ok bool) {
	_, number, found := strings.Cut(line, "|| _MSC_VER >= ")
	if !found || !strings.HasPrefix(line, "#if _MSC_VER < ") {
		return 0, false
	}
	return leadingNumber(number)
}

// A Toolset is one version of Microsoft's C++ compiler. One Visual Studio can hold several.
type Toolset struct {
	Dir     string // As in C:\Program Files\Microsoft Visual Studio\2022\Community\VC\Tools\MSVC\14.44.35207.
	Version string // "14.44.35207".
	minor   int    // The second number of Version, such as 44. The compiler's _MSC_VER is then 1944.
}

func toolsetAt(dir string) (Toolset, bool) {
	name := windowsPaths.Base(dir)
	numbers, _ := version.Numbers(name)
	if len(numbers) != 3 || numbers[0] != 14 {
		return Toolset{}, false
	}
	return Toolset{dir, name, numbers[1]}, true
}

// Studio returns the directory of the Visual Studio that holds the toolset.
func (t Toolset) Studio() string { return windowsPaths.Join(t.Dir, "../../../..") }

// generators has CMake's generator for each Visual Studio, the oldest first, with the name of its directory below
// "Microsoft Visual Studio". The generators' names are from cmake-generators(7).
var generators = []struct{ dir, name string }{
	{"2017", "Visual Studio 15 2017"},
	{"2019", "Visual Studio 16 2019"},
	{"2022", "Visual Studio 17 2022"},
	{"18", "Visual Studio 18 2026"},
}

// Generator returns CMake's generator for the toolset's Visual Studio, or "" if that is unknown.
func (t Toolset) Generator() string {
	for _, generator := range generators {
		if generator.dir == windowsPaths.Base(windowsPaths.Dir(t.Studio())) {
			return generator.name
		}
	}
	return ""
}

// Platform returns MSBuild's name for the toolset's family, such as "v143".
// See https://learn.microsoft.com/cpp/overview/compiler-versions
func (t Toolset) Platform() string {
	if t.minor/10 == 4 { // Visual Studio 2022 ran out of numbers after 14.39, and went on with 14.40.
		return "v143"
	}
	return "v14" + strconv.Itoa(t.minor/10)
}

// A ToolsetChoice compares the toolset that a build would use with nvcc's limit.
type ToolsetChoice struct {
	Default  Toolset // The toolset that a build uses by default. It is zero if no Visual Studio was found.
	Chosen   Toolset // The same as Default if nvcc accepts that. Otherwise the newest that it accepts, or zero.
	InPrompt bool    // Default's cl.exe is on PATH, as in a developer prompt.

	// CMakeFields are the values for CMake's option -T that select Chosen, such as "v143" and "version=14.39". There
	// are none if Chosen is the same as Default.
	CMakeFields []string
}

// IsRefused reports whether Visual Studio is installed, and nvcc accepts none of its toolsets.
func (c ToolsetChoice) IsRefused() bool { return c.Default.Dir != "" && c.Chosen.Dir == "" }

// IsSwitch reports whether builds must be told to use another toolset than their default.
func (c ToolsetChoice) IsSwitch() bool { return c.Chosen.Dir != "" && c.Chosen != c.Default }

// ChooseToolset picks a toolset for nvcc. generator is the CMake generator that the user has named, or "".
// If the user has named a compiler or a toolset, or has turned nvcc's check off, the default stays.
func (n NVCC) ChooseToolset(generator string) ToolsetChoice {
	var choice ToolsetChoice
	choice.Default, choice.InPrompt = n.toolsetOnPath()
	candidates := n.installedToolsets()
	if strings.HasPrefix(strings.ToLower(generator), "visual studio") {
		// That generator builds only with its own Visual Studio's toolsets, whatever is on PATH.
		// CMake accepts its name without the year.
		candidates = slices.DeleteFunc(candidates, func(t Toolset) bool {
			return !strings.HasPrefix(strings.ToLower(t.Generator()), strings.ToLower(generator))
		})
		choice = ToolsetChoice{}
	}
	if choice.InPrompt { // Its Visual Studio may be installed in an unusual place.
		candidates = append(n.toolsetsOf(choice.Default.Studio()), candidates...)
	} else if len(candidates) > 0 {
		choice.Default = candidates[0]
	}
	accepts := func(t Toolset) bool { return 1900+t.minor < n.MSVCLimit }
	if n.MSVCLimit == 0 || accepts(choice.Default) || n.userHasChosenToolset() {
		choice.Chosen = choice.Default
		return choice
	}
	at := slices.IndexFunc(candidates, accepts)
	if at < 0 {
		return choice
	}
	choice.Chosen = candidates[at]
	choice.CMakeFields = []string{choice.Chosen.Platform()}
	// A name such as "v143" selects the newest toolset of that family. If Chosen is an older one, add its version.
	if at > 0 && candidates[at-1].Studio() == choice.Chosen.Studio() && candidates[at-1].Platform() == choice.Chosen.Platform() {
		choice.CMakeFields = append(choice.CMakeFields, "version=14."+strconv.Itoa(choice.Chosen.minor))
	}
	return choice
}

func (n NVCC) userHasChosenToolset() bool {
	for field := range strings.SplitSeq(n.Machine.Getenv("CMAKE_GENERATOR_TOOLSET"), ",") {
		if strings.HasPrefix(field, "v14") || strings.HasPrefix(field, "version=") {
			return true
		}
	}
	return n.AllowsUnsupported() || n.Current().NamedBy != "" || n.Machine.Getenv("CUDAHOSTCXX") != "" ||
		strings.Contains(n.Machine.Getenv("CUDAFLAGS"), "-allow-unsupported-compiler")
}

// toolsetOnPath returns the toolset of the first cl.exe on PATH, which lies in TOOLSET\bin\Hostx64\x64.
func (n NVCC) toolsetOnPath() (Toolset, bool) {
	onPath := pathsearch.Search{Syntax: pathsearch.Windows, Program: true, Getenv: n.Machine.Getenv, Stat: n.Machine.Stat}
	match, err := onPath.First("cl")
	if err != nil {
		return Toolset{}, false
	}
	return toolsetAt(windowsPaths.Join(match.File, "../../../.."))
}

// installedToolsets returns the toolsets in the usual places: those of the newest Visual Studio first.
func (n NVCC) installedToolsets() (toolsets []Toolset) {
	programFiles := []string{
		cmp.Or(n.Machine.Getenv("ProgramFiles"), `C:\Program Files`),
		cmp.Or(n.Machine.Getenv("ProgramFiles(x86)"), `C:\Program Files (x86)`), // For the Build Tools, and for every Visual Studio before 2022.
	}
	for _, generator := range slices.Backward(generators) {
		for _, parent := range programFiles {
			dir := windowsPaths.Join(parent, "Microsoft Visual Studio", generator.dir)
			editions, _ := n.Machine.List(dir, func(string) bool { return true })
			for _, edition := range editions {
				toolsets = append(toolsets, n.toolsetsOf(windowsPaths.Join(dir, edition))...)
			}
		}
	}
	return toolsets
}

// toolsetsOf returns the toolsets of one Visual Studio, the newest first.
func (n NVCC) toolsetsOf(studio string) (toolsets []Toolset) {
	dir := windowsPaths.Join(studio, "VC/Tools/MSVC")
	names, _ := n.Machine.List(dir, func(name string) bool { return strings.HasPrefix(name, "14.") })
	for _, name := range slices.Backward(names) {
		toolset, ok := toolsetAt(windowsPaths.Join(dir, name))
		_, err := n.Machine.Stat(windowsPaths.Join(dir, name, "bin")) // An update leaves the old directory behind, without programs.
		if ok && err == nil {
			toolsets = append(toolsets, toolset)
		}
	}
	return toolsets
}
