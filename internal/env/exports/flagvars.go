package exports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/env/shell"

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
	Variable string
	Option   string // Such as "-I/opt/cuda/include".
	Owner    *discover.Installation

	// The exports remove a Removable option. The others name a directory that also holds other software.
	// Before an Overridable one, the exports put the same option with the chosen toolkit's directories.
	// Once such an option is there, it is Overridden.
	Removable, Overridable, Overridden bool

	option searchOption
}

// String says what is wrong, without a fix.
func (r RivalOption) String() string {
	text := fmt.Sprintf("%s has %s, which leads to %s", r.Variable, r.Option, r.Owner)
	if r.Overridden {
		text += " (the chosen toolkit's directory comes before it)"
	}
	return text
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

// planFlagVariables reports whether it removed another toolkit's stubs.
func (p *planner) planFlagVariables() (lostStubs bool) {
	fronts := map[string][]string{"CGO_CPPFLAGS": p.cgoIncludes()}
	for _, name := range FlagVariables() {
		value, rivals := p.withoutRivalOptions(name, p.env.Getenv(name))
		p.env.Trim(name, value)
		var overridden, left []RivalOption
		for _, rival := range rivals {
			words := p.overriding(rival)
			switch {
			case rival.Removable:
				lostStubs = lostStubs || p.holdsRivalStubs(rival.option.dir)
			case rival.Overridden || len(words) > 0:
				overridden = append(overridden, rival)
			default:
				left = append(left, rival)
			}
			fronts[name] = append(fronts[name], words...)
			// conda's gcc adds this rpath by itself, also under cgo, which does not read LDFLAGS.
			if name == "LDFLAGS" && rival.option.name == "-rpath" && strings.Contains(p.env.Getenv("CC"), "-conda-") {
				fronts["CGO_LDFLAGS"] = append(fronts["CGO_LDFLAGS"], words...)
			}
		}
		p.warnOfOptions(overridden, "the chosen toolkit's directories come first")
		p.warnOfOptions(left, "edit the variable yourself, or builds will mix two toolkits")
		if len(fronts[name]) > 0 {
			p.alwaysPrinted = append(p.alwaysPrinted, name)
			p.env.Rewrite(name, undo.Flags, undo.Rewrite{Front: fronts[name]})
		}
	}
	return lostStubs
}

// warnOfOptions gives one warning for the options of one variable.
func (p *planner) warnOfOptions(rivals []RivalOption, consequence string) {
	if len(rivals) == 0 {
		return
	}
	all := rivals[0]
	all.Overridden = false
	for _, rival := range rivals[1:] {
		all.Option += " and " + rival.Option
	}
	p.warn("%s. That directory holds other software too, so it stays: %s", all, consequence)
}

// overriding returns the options that come before a rival one, or none if they would need quotes,
// which the readers of these variables do not agree on.
func (p *planner) overriding(rival RivalOption) (words []string) {
	prefix, dirs := "-L", p.dirs.Link
	switch {
	case !rival.Overridable || rival.Overridden:
		return nil
	case rival.option.kind == forHeaders:
		prefix, dirs = "-isystem ", p.dirs.Include
	case rival.option.kind == forLoading:
		prefix, dirs = "-Wl,-"+strings.TrimLeft(rival.option.name, "-")+",", p.dirs.Load
	}
	for _, dir := range dirs {
		if shell.Word(dir) != dir || strings.ContainsAny(dir, ",:") {
			return nil
		}
		words = append(words, prefix+dir)
	}
	return words
}

// withoutRivalOptions returns a flag variable's value without the removable options, and all that it found.
func (p *planner) withoutRivalOptions(variable, value string) (string, []RivalOption) {
	var found []RivalOption
	var ours []searchOption
	d := dialectOf(variable, p.paths.Windows)
	line := parseCommandLine(value, d)
	line.remove(func(option searchOption) bool {
		rival := RivalOption{Variable: variable, Option: option.String(), option: option}
		if rivals := p.rivalsAt(option.dir); len(rivals) > 0 {
			rival.Owner, rival.Removable = rivals[0], true
		} else if owner := p.ownerAmongOtherFiles(option); p.in.Is(owner) {
			ours = append(ours, option)
		} else {
			rival.Owner, rival.Overridden = owner, slices.ContainsFunc(ours, option.comesAfter)
			rival.Overridable = !p.paths.Windows && !d.nvcc && slices.Contains([]string{"-isystem", "-L", "-rpath", "--rpath", "-rpath-link"}, option.name) &&
				len(p.notSystem(p.in.LibraryPaths)) > 0
		}
		if rival.Owner != nil {
			found = append(found, rival)
		}
		return rival.Removable
	})
	return line.String(), found
}

// ownerAmongOtherFiles returns the toolkit whose header or library a build would take from an option's directory, or nil.
func (p *planner) ownerAmongOtherFiles(option searchOption) *discover.Installation {
	name := "libcudart.so"
	switch {
	case !p.paths.IsAbs(option.dir) || option.kind == forHeaders && isSystem(option.dir): // gcc ignores -I/usr/include.
		return nil
	case option.kind == forHeaders:
		name = "cuda_runtime_api.h"
	case p.paths.Windows:
		name = "cudart.lib"
	case option.kind == forLoading: // The loader asks only for the soname that the program was linked with.
		ours, ok := p.in.Libraries[cudalib.Runtime]
		if !ok {
			return nil
		}
		name = p.paths.Base(ours)
	}
	file := p.paths.Join(option.dir, name)
	if !host.Exists(p.files, file) {
		return nil
	}
	owners := p.survey.Owners(p.survey.RealPath(file))
	if len(owners) == 0 {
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
