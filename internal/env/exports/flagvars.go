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

	// The exports remove a Removable option. The others name a directory that also holds other software.
	// Before an Overridable one, the exports put the same option with the chosen toolkit's directories.
	// Once such an option is there, it is Overridden.
	Removable, Overridable, Overridden bool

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
				lostStubs = lostStubs || p.holdsRivalStubs(rival.option.Dir)
			case rival.Overridden || len(words) > 0:
				overridden = append(overridden, rival)
			default:
				left = append(left, rival)
			}
			fronts[name] = append(fronts[name], words...)
			// conda's gcc adds this rpath by itself, also under cgo, which does not read LDFLAGS.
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
	p.warn("%s. That directory holds other software too, so it stays: %s", all, consequence)
}

// overriding returns the options that come before a rival one, or none if they would need quotes,
// which the readers of these variables do not agree on.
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
		if !cmdline.IsPlain(dir) || strings.ContainsAny(dir, ",:") {
			return nil
		}
		words = append(words, prefix+dir)
	}
	return words
}

// withoutRivalOptions returns a flag variable's value without the removable options, and all that it found.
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
			rival.Owner, rival.Overridden = owner, slices.ContainsFunc(ours, option.SharesListWith)
			rival.Overridable = !p.paths.Windows && !isForNVCC && slices.Contains([]string{"-isystem", "-L", "-rpath", "--rpath", "-rpath-link"}, option.Name) &&
				len(p.notSystem(p.in.LibraryPaths)) > 0
		}
		if rival.Owner != nil {
			found = append(found, rival)
		}
		return rival.Removable
	})
	return rest, found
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
	case option.Kind == cmdline.ForLoading: // The loader asks only for the soname that the program was linked with.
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
