package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	repairs     []string // What was wrong with the value.
	ignored     bool     // It is unset, or is validly set to something other than NVIDIA's toolkit.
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
		v := rootVariable{name: name, value: s.disk.Machine.Getenv(name)}
		switch {
		case strings.TrimSpace(v.value) == "":
			v.value, v.found.Problem, v.ignored = "", "not set", true
		case name == "CUDACXX":
			s.readCompilerVariable(&v)
		default:
			s.readRootVariable(&v)
		}
		variables[i] = v
	}
	return variables
}

func (s *search) readRootVariable(v *rootVariable) {
	v.found, v.repairs = s.catalog.Interpret(v.value)
	if len(v.found.Installations) == 0 {
		return
	}
	if v.name == "CUDAToolkit_ROOT" && strings.Contains(v.value, ";") {
		// CMake takes a list here, and Nix's hook puts each of a toolkit's outputs in it.
		v.repairs = slices.DeleteFunc(v.repairs, func(repair string) bool { return repair == repairList })
		return
	}
	if !v.found.Exact && (v.name != "CUDA_BIN_PATH" || !s.disk.Named(s.disk.Clean(disk.Unquote(v.value)), "bin")) {
		v.repairs = append(v.repairs, "is not a toolkit's root")
	}
}

// readCompilerVariable reads CUDACXX, which CMake takes as a compiler: a path or a name on PATH, and then options.
func (s *search) readCompilerVariable(v *rootVariable) {
	v.found, v.repairs = s.catalog.Interpret(v.value)
	if len(v.found.Installations) > 0 {
		return
	}
	command, _, _ := strings.Cut(strings.TrimSpace(v.value), " -")
	if !strings.Contains(s.disk.Fold(command), "nvcc") {
		v.found.Problem, v.ignored = "is not nvcc", true // clang compiles CUDA too.
		return
	}
	if !strings.ContainsAny(command, `/\`) {
		if match, err := s.disk.OnPath().First(command); err == nil {
			command = match.File
		}
	}
	v.found, v.repairs = s.catalog.Interpret(s.disk.Program(command))
}

// variableWarnings says what is wrong with each root variable. chosen may be nil.
func (s *search) variableWarnings(chosen *Installation) []Warning {
	var warnings []Warning
	for _, v := range s.variables {
		warn := func(kind WarningKind, format string, args ...any) {
			warnings = append(warnings, Warning{Kind: kind, Variable: v.name, Text: v.name + "=" + quote(v.value) + " " + fmt.Sprintf(format, args...)})
		}
		switch named := v.found.Installations; {
		case v.ignored:
		case len(named) == 0:
			warn(VariableStale, "was ignored: %s. Correct it or unset it", withSubject(v.found.Problem))
		case chosen != nil && !slices.Contains(named, chosen):
			warn(VariableDisagrees, "names %s, but %s was chosen", named[0], chosen)
		case len(v.repairs) > 0:
			meant := cmp.Or(chosen, named[0])
			value := meant.Root
			if v.name == "CUDACXX" {
				value = cmp.Or(meant.NVCC, "a toolkit's nvcc")
			}
			warn(VariableRepaired, "%s. Other tools may not understand it: set it to %s", strings.Join(v.repairs, ", and "), value)
		}
	}
	return warnings
}

func withSubject(problem string) string {
	if disk.HasPrefix("does ", "is ", "has ", "starts ", "belongs ")(problem) {
		return "it " + problem
	}
	return problem
}
