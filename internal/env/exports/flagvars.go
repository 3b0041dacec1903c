package exports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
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

	// Removable means that the directory holds only the other toolkit's files, so the exports remove the option.
	// Otherwise the build may need the directory's other software, as with -L$CONDA_PREFIX/lib.
	Removable bool
	// Overridable means that the exports can put the same option in front, with the chosen toolkit's directory.
	Overridable bool
	// Overridden means that the variable has such an option in front already.
	Overridden bool

	option cmdline.SearchOption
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

// planFlagVariables edits CFLAGS, LDFLAGS and the other FlagVariables. It adds our options, and removes or overrides
// those that lead to a rival. lostStubs is true if it has removed an option that named a rival's stubs.
func (p *planner) planFlagVariables() (lostStubs bool) {
	fronts := map[string][]string{
		"CGO_CPPFLAGS":      p.cgoIncludes(),
		"LDFLAGS":           p.condaLinkerOptions(),
		"NVCC_APPEND_FLAGS": p.glibcOptions(),
	}
	for _, name := range FlagVariables() {
		value, rivals := p.withoutRivalOptions(name, p.env.Getenv(name))
		p.env.Trim(name, value)
		var overridden, left []RivalOption
		for _, rival := range rivals {
			words := p.overriding(rival)
			switch {
			case rival.Removable:
				lostStubs = lostStubs || p.holdsRivalStubs(rival.option.Dir)
			case rival.Overridden || len(words) > 0:
				overridden = append(overridden, rival)
			default:
				left = append(left, rival)
			}
			fronts[name] = append(fronts[name], words...)
			// conda's gcc adds an rpath to its environment's lib to every link, with or without LDFLAGS.
			// cgo does not read LDFLAGS, so it needs our overriding rpath in its own variable.
			if name == "LDFLAGS" && rival.option.Name == "-rpath" && strings.Contains(p.env.Getenv("CC"), "-conda-") {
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
	p.Warnings.Add(OtherToolkit, all.String()+". That directory holds other software too, so it stays", consequence)
}

// overriding returns the options to put before a rival option. It returns none if our directories would need
// quotes, because Make, CMake and configure scripts do not agree on what quotes in these variables mean.
func (p *planner) overriding(rival RivalOption) (words []string) {
	prefix, dirs := "-L", p.dirs.Link
	switch {
	case !rival.Overridable || rival.Overridden:
		return nil
	case rival.option.Kind == cmdline.ForHeaders:
		prefix, dirs = "-isystem ", p.dirs.Include
	case rival.option.Kind == cmdline.ForLoading:
		prefix, dirs = "-Wl,-"+strings.TrimLeft(rival.option.Name, "-")+",", p.dirs.Load
	}
	for _, dir := range dirs {
		if !isPlainDir(dir) {
			return nil
		}
		words = append(words, prefix+dir)
	}
	return words
}

// isPlainDir reports whether a directory can stand in any option, -Wl,-rpath included, without quotes.
func isPlainDir(dir string) bool { return cmdline.IsPlain(dir) && !strings.ContainsAny(dir, ",:") }

// withoutRivalOptions returns a flag variable's value without the Removable options. It also returns every option that
// leads to a rival, removed or not.
func (p *planner) withoutRivalOptions(variable, value string) (string, []RivalOption) {
	var found []RivalOption
	var ours []cmdline.SearchOption
	isForNVCC := strings.HasPrefix(variable, "NVCC_") || variable == "CUDAFLAGS"
	rest := cmdline.OfVariable(variable, p.paths.Windows).RemoveDirs(value, func(option cmdline.SearchOption) bool {
		rival := RivalOption{Variable: variable, Option: option.String(), option: option}
		if rivals := p.rivalsAt(option.Dir); len(rivals) > 0 {
			rival.Owner, rival.Removable = rivals[0], true
		} else if owner := p.ownerAmongOtherFiles(option); p.in.Is(owner) {
			ours = append(ours, option)
		} else {
			rival.Owner = owner
			rival.Overridden = slices.ContainsFunc(ours, option.SharesListWith)
			rival.Overridable = !isForNVCC && p.canOverride(option)
		}
		if rival.Owner != nil {
			found = append(found, rival)
		}
		return rival.Removable
	})
	return rest, found
}

// canOverride reports whether the same option with our directories would win if it came first. For -I it
// would not: gcc ignores an -I whose directory is also in C_INCLUDE_PATH, as ours is.
func (p *planner) canOverride(option cmdline.SearchOption) bool {
	if p.paths.Windows || len(p.notSystem(p.in.LibraryPaths)) == 0 {
		return false
	}
	return slices.Contains([]string{"-isystem", "-L", "-rpath", "--rpath", "-rpath-link"}, option.Name)
}

// ownerAmongOtherFiles returns the toolkit whose header or library a build would take from an option's directory, or nil.
func (p *planner) ownerAmongOtherFiles(option cmdline.SearchOption) *discover.Installation {
	name := "libcudart.so"
	switch {
	case !p.paths.IsAbs(option.Dir) || option.Kind == cmdline.ForHeaders && isSystem(option.Dir): // gcc ignores -I/usr/include.
		return nil
	case option.Kind == cmdline.ForHeaders:
		name = "cuda_runtime_api.h"
	case p.paths.Windows:
		name = "cudart.lib"
	case option.Kind == cmdline.ForLoading: // The loader looks for our soname, so a rival of another major cannot interfere.
		ours, ok := p.in.Libraries[cudalib.Runtime]
		if !ok {
			return nil
		}
		name = p.paths.Base(ours)
	}
	file := p.paths.Join(option.Dir, name)
	if !host.Exists(p.files, file) {
		return nil
	}
	owners := p.survey.Owners(p.survey.RealPath(file))
	if len(owners) == 0 {
		return nil
	}
	return owners[0]
}
