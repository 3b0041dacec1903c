package exports

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// FlagVariables lists the variables that hold options for compilers and linkers.
func FlagVariables() []string {
	return []string{
		"CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "CUDAFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
		"CGO_CPPFLAGS", "CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_FFLAGS", "CGO_LDFLAGS",
	}
}

// A RivalOption is an option in a flag variable that leads to another toolkit.
type RivalOption struct {
	Variable  string
	Option    string // Such as "-I/opt/cuda/include".
	Owner     *discover.Installation
	Removable bool // The exports remove it. If false, its directory also holds other software.
}

// String says what is wrong, without a fix.
func (r RivalOption) String() string {
	return fmt.Sprintf("%s has %s, which leads to %s", r.Variable, r.Option, r.Owner)
}

// RivalOptions returns the options in the flag variables of in.Machine that lead to another toolkit than in.
func RivalOptions(in *discover.Installation) []RivalOption {
	p := newPlanner(in, in.Machine.Environ())
	var rivals []RivalOption
	for _, name := range FlagVariables() {
		_, found := p.withoutRivalOptions(name, in.Machine.Getenv(name))
		rivals = append(rivals, found...)
	}
	return rivals
}

func dialectOf(variable string, windows bool) dialect {
	return dialect{
		cgo:     strings.HasPrefix(variable, "CGO_"),
		nvcc:    strings.HasPrefix(variable, "NVCC_") || variable == "CUDAFLAGS",
		windows: windows,
	}
}

// withoutRivalOptions returns a flag variable's value without the removable options, and all that it found.
func (p *planner) withoutRivalOptions(variable, value string) (string, []RivalOption) {
	var found []RivalOption
	line := parseCommandLine(value, dialectOf(variable, p.paths.Windows))
	line.remove(func(option searchOption) bool {
		if rivals := p.rivalsAt(option.dir); len(rivals) > 0 {
			found = append(found, RivalOption{variable, option.String(), rivals[0], true})
			return true
		}
		if owner := p.rivalAmongOtherFiles(option); owner != nil {
			found = append(found, RivalOption{variable, option.String(), owner, false})
		}
		return false
	})
	return line.String(), found
}

// rivalAmongOtherFiles returns the other toolkit whose header or library a build would take from a general directory.
func (p *planner) rivalAmongOtherFiles(option searchOption) *discover.Installation {
	name := "libcudart.so"
	switch {
	case !p.paths.IsAbs(option.dir) || option.kind == forHeaders && isSystem(option.dir): // gcc ignores -I/usr/include.
		return nil
	case option.kind == forHeaders:
		name = "cuda_runtime_api.h"
	case p.paths.Windows:
		name = "cudart.lib"
	case option.kind == forLoading: // The loader asks only for the soname that the program was linked with.
		ours, err := p.in.Library("cudart")
		if err != nil {
			return nil
		}
		name = p.paths.Base(ours)
	}
	file := p.paths.Join(option.dir, name)
	if !host.Exists(p.in.Machine, file) {
		return nil
	}
	owners := p.survey.Owners(host.RealPath(p.in.Machine, file))
	if len(owners) == 0 || p.in.Is(owners[0]) {
		return nil
	}
	return owners[0]
}

// RelevantOptions returns those words of a flag variable that can affect the choice of CUDA files or of
// the host compiler. The others, such as definitions, may hold secrets.
func RelevantOptions(variable, value string, windows bool) string {
	var kept []string
	takesValue := false
	for _, g := range parseCommandLine(value, dialectOf(variable, windows)).groups {
		relevant := false
		for _, argument := range g.arguments {
			_, joined, isSearch := matchOption(argument)
			name, _, hasValue := strings.Cut(argument, "=")
			isCompiler := name == "-ccbin" || name == "--compiler-bindir"
			relevant = relevant || takesValue || isSearch || isCompiler || strings.HasSuffix(argument, "-allow-unsupported-compiler")
			takesValue = !takesValue && (isSearch && joined == "" || isCompiler && !hasValue)
		}
		if relevant {
			kept = append(kept, value[g.start:g.end])
		}
	}
	return strings.Join(kept, " ")
}
