package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// RootVariables name an installation, in their order of precedence.
var RootVariables = []string{
	"CUDA_BIN_PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT", "CUDA_TOOLKIT_ROOT_DIR", "CUDACXX", "NVHPC_CUDA_HOME",
}

// rootVariable is one of RootVariables, and where it leads.
type rootVariable struct {
	name, value string
	finding
	repairs []string // What was wrong with the value.
	ignored bool     // It is set, rightly, to something that is not ours.
}

func (s *search) offerRoot() {
	if s.query.Root != "" {
		s.offer("root", s.query.Root, s.root)
	}
}

func (s *search) offerVariables() {
	for _, variable := range s.variables {
		if !s.offer(variable.name, variable.value, variable.finding) {
			return
		}
	}
}

func (c *catalog) readVariables() []rootVariable {
	variables := make([]rootVariable, len(RootVariables))
	for i, name := range RootVariables {
		v := rootVariable{name: name, value: c.machine.Getenv(name)}
		switch {
		case strings.TrimSpace(v.value) == "":
			v.value, v.problem, v.ignored = "", "not set", true
		case name == "CUDACXX":
			c.readCompilerVariable(&v)
		default:
			c.readRootVariable(&v)
		}
		variables[i] = v
	}
	return variables
}

func (c *catalog) readRootVariable(v *rootVariable) {
	v.finding, v.repairs = c.interpret(v.value)
	if len(v.installations) == 0 {
		return
	}
	if v.name == "CUDAToolkit_ROOT" && strings.Contains(v.value, ";") {
		// CMake takes a list here, and Nix's hook puts each of a toolkit's outputs in it.
		v.repairs = slices.DeleteFunc(v.repairs, func(repair string) bool { return repair == isList })
		return
	}
	if !v.exact && (v.name != "CUDA_BIN_PATH" || !c.named(c.Clean(unquote(v.value)), "bin")) {
		v.repairs = append(v.repairs, "is not a toolkit's root")
	}
}

// readCompilerVariable reads CUDACXX, which CMake takes as a compiler: a path or a name on PATH, and options.
func (c *catalog) readCompilerVariable(v *rootVariable) {
	v.finding, v.repairs = c.interpret(v.value)
	if len(v.installations) > 0 {
		return
	}
	command, _, _ := strings.Cut(strings.TrimSpace(v.value), " -")
	if !strings.Contains(c.Fold(command), "nvcc") {
		v.problem, v.ignored = "is not nvcc", true // clang compiles CUDA too.
		return
	}
	if !strings.ContainsAny(command, `/\`) {
		if match, err := c.pathSearch().First(command); err == nil {
			command = match.File
		}
	}
	v.finding, v.repairs = c.interpret(c.program(command))
}

const isList = "is a list"

// interpret follows a path as people type it, and says what it had to repair. The value as it
// stands comes first, since quotes and separators can be parts of a name.
func (c *catalog) interpret(value string) (finding, []string) {
	found, repairs, exists := c.interpretPath(value)
	if exists {
		return found, repairs
	}
	var typos []string
	if cleaned := unquote(value); cleaned != value {
		value, typos = cleaned, []string{"has quotes, spaces or a carriage return around it"}
		if found, repairs, exists = c.interpretPath(value); exists {
			return found, append(typos, repairs...)
		}
	}
	entries := strings.FieldsFunc(value, func(r rune) bool { return r == ';' || r == ':' && !c.Windows })
	if len(entries) == 0 || entries[0] == value {
		return found, nil
	}
	list := finding{problem: "no entry of this list leads to a toolkit", exact: true}
	for _, entry := range entries[:min(len(entries), pathsearch.MaxEntries)] {
		if found, _, _ := c.interpretPath(unquote(entry)); len(found.installations) > 0 {
			list.installations = append(list.installations, found.installations...)
			list.exact = list.exact && found.exact
		}
	}
	list.installations = unique(list.installations)
	return list, append(typos, isList)
}

func unquote(value string) string { return strings.Trim(value, " \t\r\n\"'") }

// maxPathLength is Windows's limit, which is above Linux's.
const maxPathLength = 32 << 10

func (c *catalog) interpretPath(path string) (found finding, repairs []string, exists bool) {
	if path == "" || len(path) > maxPathLength {
		return finding{problem: "is no path"}, nil, false
	}
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/' || c.Windows && rest[0] == '\\') {
		home, err := c.machine.Home()
		if err != nil {
			return finding{problem: "starts with ~, but there is no home directory"}, nil, false
		}
		path = home + rest
	}
	if !c.IsAbs(path) {
		dir, err := c.machine.Getwd()
		if err != nil {
			return finding{problem: "is relative, but there is no working directory"}, nil, false
		}
		if volume, _ := c.CutVolume(dir); strings.ContainsRune(`/\`, rune(path[0])) && c.Windows {
			dir = volume
		}
		path, repairs = strings.TrimSuffix(dir, c.Separator())+c.Separator()+path, []string{"is a relative path"}
	}
	path = c.tidy(path)
	return c.identify(path), repairs, c.exists(path)
}

// variableWarnings says what is wrong with each root variable. chosen may be nil.
func (s *search) variableWarnings(chosen *Installation) []Warning {
	var warnings []Warning
	for _, v := range s.variables {
		warn := func(kind WarningKind, format string, args ...any) {
			warnings = append(warnings, Warning{kind, v.name, v.name + "=" + quote(v.value) + " " + fmt.Sprintf(format, args...)})
		}
		switch {
		case v.ignored:
		case len(v.installations) == 0:
			warn(VariableStale, "was passed over: %s. Correct it or unset it", withSubject(v.problem))
		case chosen != nil && !slices.Contains(v.installations, chosen):
			warn(VariableDisagrees, "names %s, but %s was chosen", v.installations[0], chosen)
		case len(v.repairs) > 0:
			meant := cmp.Or(chosen, v.installations[0])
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
	if startingWith("does ", "is ", "holds ", "starts ")(problem) {
		return "it " + problem
	}
	return problem
}

func (d *disk) pathSearch() pathsearch.Search {
	return pathsearch.Search{Syntax: host.Lists(d.machine), Program: true, Getenv: d.machine.Getenv, Stat: d.stat}
}
