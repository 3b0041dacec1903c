package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// RootVariables name an installation, in their order of precedence.
var RootVariables = []string{
	"CUDA_BIN_PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDACXX", "NVHPC_CUDA_HOME",
}

// rootVariable is one of RootVariables, and where it leads.
type rootVariable struct {
	name, value string
	found       finding
	flaws       []flaw
	ignored     bool // It gets no warning: it is unset, or is a CUDACXX that names another compiler, such as clang.
}

func (s *search) offerRoot() {
	if s.query.Root != "" {
		s.offer("root", s.query.Root, s.root)
	}
}

func (s *search) offerVariables() {
	for _, variable := range s.variables {
		if !s.offer(variable.name, variable.value, variable.found) {
			return
		}
	}
}

func (s *search) readVariables() []rootVariable {
	variables := make([]rootVariable, len(RootVariables))
	for i, name := range RootVariables {
		switch value := s.disk.Machine.Getenv(name); {
		case strings.TrimSpace(value) == "":
			variables[i] = rootVariable{name: name, found: finding{problem: problem{nothingThere, "not set"}}, ignored: true}
		case name == "CUDACXX":
			variables[i] = s.readCompilerVariable(name, value)
		default:
			variables[i] = s.readRootVariable(name, value)
		}
	}
	return variables
}

func (s *search) readRootVariable(name, value string) rootVariable {
	v := rootVariable{name: name, value: value}
	v.found, v.flaws = s.catalog.interpret(value)
	if len(v.found.installations) == 0 {
		return v
	}
	// CMake takes a list in CUDAToolkit_ROOT, and Nix's hook puts each of a toolkit's outputs in it.
	isCMakeList := name == "CUDAToolkit_ROOT" && strings.Contains(value, ";")
	// CMake documents CUDA_BIN_PATH as a root. Because of its name, many users set it to ROOT/bin, so accept that
	// too.
	isBin := name == "CUDA_BIN_PATH" && s.disk.Named(s.disk.Clean(disk.Unquote(value)), "bin")
	switch {
	case isCMakeList:
		v.flaws = filter(v.flaws, func(f flaw) bool { return f != flawList })
	case !v.found.isRoot && !isBin:
		v.flaws = append(v.flaws, flawInside)
	}
	return v
}

// readCompilerVariable reads CUDACXX, which CMake takes as a compiler: a path or a name on PATH, and then options.
func (s *search) readCompilerVariable(name, value string) rootVariable {
	v := rootVariable{name: name, value: value}
	v.found, v.flaws = s.catalog.interpret(value)
	if len(v.found.installations) > 0 {
		return v
	}
	command, _ := cmdline.OfVariable(name, s.disk.Windows).CutOptions(value)
	if !strings.Contains(s.disk.Fold(command), "nvcc") {
		v.found.problem = problem{unusable, "is not nvcc"}
		v.ignored = true // That is no mistake, because clang compiles CUDA too.
		return v
	}
	if !strings.ContainsAny(command, `/\`) {
		if match, err := s.disk.OnPath().First(command); err == nil {
			command = match.File
		}
	}
	v.found, v.flaws = s.catalog.interpret(s.disk.Program(command))
	return v
}

// variableWarnings says what is wrong with each root variable. chosen is from the catalog, or is nil.
func (s *search) variableWarnings(chosen *Installation) []Warning {
	var warnings []Warning
	for _, v := range s.variables {
		warn := func(kind WarningKind, format string, args ...any) {
			text := v.name + "=" + quote(v.value) + " " + fmt.Sprintf(format, args...)
			warnings = append(warnings, Warning{Kind: kind, Variable: v.name, Text: text})
		}
		switch named := v.found.installations; {
		case v.ignored:
		case len(named) == 0:
			warn(VariableStale, "was ignored: %s. Correct it or unset it", v.found.problem.clause())
		case chosen != nil && !slices.Contains(named, chosen):
			warn(VariableDisagrees, "names %s, but %s was chosen", named[0], chosen)
		case len(v.flaws) > 0:
			meant := cmp.Or(chosen, named[0])
			correct := meant.Root
			if v.name == "CUDACXX" {
				correct = cmp.Or(meant.NVCC, "a toolkit's nvcc")
			}
			warn(VariableRepaired, "%s. Other tools may not understand it: set it to %s", joinFlaws(v.flaws), correct)
		}
	}
	return warnings
}

func joinFlaws(flaws []flaw) string {
	texts := make([]string, len(flaws))
	for i, f := range flaws {
		texts[i] = string(f)
	}
	return strings.Join(texts, ", and ")
}
