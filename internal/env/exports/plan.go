// Package exports works out, as plain data, the change to an environment that makes compilers and
// build systems use one installation. Packages shell and ci print it.
package exports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/base/ldcache"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// A Plan sets an environment up for one installation. It depends only on what the environment
// was before any earlier plan, so applying it a second time changes nothing.
type Plan struct {
	Changes    []envvar.Change // Whole values, in a fixed order.
	Environ    []string        // The environment with the changes made.
	Root, NVCC string          // As the exports name them: on wheels, they are in the view.
	Programs   []string        // The installation's directories that belong on PATH.
	Warnings   []string        // The search's warnings that the changes do not fix, and the plan's own.
}

// New plans the exports of an installation on top of environ, which it does not change. It may make a view.
func New(in *discover.Installation, environ []string, options Options) (Plan, error) {
	ld := cmp.Or(options.LDPath, LDAuto)
	if in == nil || in.Machine == nil {
		return Plan{}, errors.New("there is no installation to set up: find one first")
	}
	p := newPlanner(in, environ)
	lists, start := p.lists, p.env.Environ()
	p.keepWarnings()
	var err error
	if p.dirs, err = p.buildDirs(options.View); err != nil {
		p.warn("%v. The exports name the installation's own directories instead", err)
	}
	p.Root, p.NVCC = p.dirs.Root, p.dirs.NVCC

	// These come in the order of the search, because later searches try what they displace in that order.
	p.planRoots()
	p.planPath(ld)
	p.planCompiler()
	p.planLoader(ld)
	p.planBuild()
	p.planHostCompiler()
	if options.CMakeArchitectures != "" {
		p.set("CUDAARCHS", options.CMakeArchitectures)
	}
	if options.TorchArchitectures != "" {
		p.set("TORCH_CUDA_ARCH_LIST", options.TorchArchitectures)
	}

	final, err := p.env.Finish()
	if err = errors.Join(p.refusal, err); err != nil {
		return Plan{}, fmt.Errorf("cannot export %s: %w", in, err)
	}
	p.Environ = final
	for _, name := range variables() {
		if slices.Contains(p.alwaysPrinted, name) || differ(lists, name, final, environ) || differ(lists, name, final, start) {
			p.Changes = append(p.Changes, changeTo(lists, name, final))
		}
	}
	return p.Plan, nil
}

// Unset returns the changes that take earlier exports back. It needs no installation. The record's
// removal is always among them, because some shells will not evaluate an empty script.
func Unset(lists pathsearch.Syntax, environ []string) []envvar.Change {
	start := undo.Revert(lists, environ)
	var changes []envvar.Change
	for _, name := range variables() {
		if name == undo.Variable || differ(lists, name, start, environ) {
			changes = append(changes, changeTo(lists, name, start))
		}
	}
	return changes
}

// variables lists every variable that the exports may change.
func variables() []string {
	return slices.Concat(discover.RootVariables,
		[]string{"PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", loaderPath, "PKG_CONFIG_PATH"},
		cmakeLists(), FlagVariables(),
		[]string{"CUDAHOSTCXX", "NVCC_CCBIN", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", undo.Variable})
}

func changeTo(lists pathsearch.Syntax, name string, environ []string) envvar.Change {
	value, set := lists.LookupEnv(environ, name)
	return envvar.Change{Name: name, Value: value, Unset: !set}
}

func differ(lists pathsearch.Syntax, name string, a, b []string) bool {
	return changeTo(lists, name, a) != changeTo(lists, name, b)
}

type planner struct {
	Plan
	in      *discover.Installation
	dirs    Dirs
	files   planMachine
	paths   ospath.Syntax
	lists   pathsearch.Syntax
	survey  discover.Survey
	loaders map[string]discover.Survey
	env     *undo.Editor

	alwaysPrinted []string // The variables that name the installation. They are printed even if unchanged.
	refusal       error    // The first directory that a variable cannot hold.
}

func newPlanner(in *discover.Installation, environ []string) *planner {
	lists := host.Lists(in.Machine)
	p := &planner{in: in, files: planMachine{in.Machine, map[string][]ldcache.Entry{}}, paths: host.Paths(in.Machine), loaders: map[string]discover.Survey{}, lists: lists, env: undo.NewEditor(lists, environ)}
	p.survey = discover.SurveyAfter(in, p.machine())
	return p
}

// machine returns the machine with the environment as planned so far.
func (p *planner) machine() host.Machine { return host.WithEnviron(p.files, p.env.Environ()) }

func (p *planner) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *planner) refuse(variable string, reason error) {
	if p.refusal == nil {
		p.refusal = fmt.Errorf("a directory %w in %s: %w", envvar.ErrInexpressible, variable, reason)
	}
}

// keepWarnings copies the search's warnings, except those about variables that name another toolkit, which
// the exports fix. A mistyped variable is overwritten too, but keeps its warning: it will be back in the next shell.
func (p *planner) keepWarnings() {
	for _, warning := range p.in.Warnings {
		if warning.Kind != discover.VariableDisagrees && warning.Kind != discover.PathDisagrees {
			p.Warnings = append(p.Warnings, warning.Text)
		}
	}
}

func (p *planner) set(name, value string) {
	p.alwaysPrinted = append(p.alwaysPrinted, name)
	p.env.Set(name, value)
}

// rewrite puts directories at the ends of a list, and removes those of other installations.
func (p *planner) rewrite(name string, front, back []string) {
	if len(front)+len(back) > 0 {
		p.alwaysPrinted = append(p.alwaysPrinted, name)
	}
	p.env.Rewrite(name, undo.Directories, undo.Rewrite{
		Front: p.entries(name, front),
		Back:  p.entries(name, back),
		Drop: func(entry string) bool {
			if name == "PATH" { // The search reads PATH, so it must remember the toolkits that were removed.
				return p.displaceAt(p.directory(entry))
			}
			return p.isRival(p.directory(entry))
		},
		// conda removes an environment's bin when it deactivates it.
		Shared: func(string) bool { return name == "PATH" && p.in.Traits.SharedRoot },
	})
}

// displaceAt reports whether a directory is another installation's, and if so keeps that one known to the search.
func (p *planner) displaceAt(dir string) bool {
	rivals := p.rivalsAt(dir)
	p.displace(rivals)
	return len(rivals) > 0
}

// entries quotes directories for a list.
func (p *planner) entries(variable string, dirs []string) []string {
	entries := make([]string, len(dirs))
	for i := range dirs {
		var err error
		if entries[i], err = p.lists.Join(dirs[i : i+1]); err != nil {
			p.refuse(variable, err)
		}
	}
	return entries
}

// directory removes the quotes from an entry of a list.
func (p *planner) directory(entry string) string {
	if dirs := p.lists.Split(entry); len(dirs) == 1 {
		return dirs[0]
	}
	return ""
}

// displace records installations that the search could no longer find once the exports are applied.
func (p *planner) displace(installations []*discover.Installation) {
	for _, other := range installations {
		if !p.in.Is(other) {
			p.env.Displace(other.Root)
		}
	}
}
