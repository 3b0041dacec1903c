// Package exports works out, as plain data, the change to an environment that makes compilers and
// build systems use one installation. Packages shell and ci print it.
//
// In this package a rival is any installation other than the chosen one. A directory is dedicated if it
// holds only CUDA's files, and general if it holds other software too, as $CONDA_PREFIX/lib does.
package exports

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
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
	Root, NVCC string          // The paths that the exports name. For wheels, they are in the view.
	Programs   []string        // The directories of the installation and its host compiler that belong on PATH.
	Warnings   Warnings        // The search's warnings that the changes do not fix, and the plan's own.

	// PathAfterVenv is the PATH that the active virtual environment's `deactivate` should restore.
	// It is empty if none is active. It is not among the Changes, because shells do not export the saved PATH.
	PathAfterVenv string
}

// New plans the exports of an installation on top of environ, which it does not change. It may make a view.
func New(in *discover.Installation, environ []string, options Options) (Plan, error) {
	if in == nil || in.Machine == nil {
		return Plan{}, errors.New("there is no installation to set up: find one first")
	}
	p := newPlanner(in, environ)
	p.options = options
	p.options.LDPath = cmp.Or(options.LDPath, LDAuto)
	p.keepWarnings()
	dirs, err := p.buildDirs(options.View)
	if err != nil {
		p.Warnings.Add(NoView, err.Error(), "the exports name the installation's own directories instead")
	}
	p.dirs, p.Root, p.NVCC = dirs, dirs.Root, dirs.NVCC
	p.planVariables()
	p.planDeactivation()

	final, err := p.env.Finish()
	err = errors.Join(p.refusal, err)
	if err != nil {
		return Plan{}, fmt.Errorf("cannot export %s: %w", in, err)
	}
	for _, name := range variables() {
		isChanged := differ(p.lists, name, final, environ) || differ(p.lists, name, final, p.start)
		if isChanged || slices.Contains(p.alwaysPrinted, name) {
			p.Changes = append(p.Changes, changeTo(p.lists, name, final))
		}
	}
	for _, backup := range p.backups {
		if backup != changeTo(p.lists, backup.Name, final) {
			p.Changes = append(p.Changes, backup)
			setsBackup := func(line string) bool { return !changeTo(p.lists, backup.Name, []string{line}).Unset }
			final = slices.DeleteFunc(final, setsBackup)
			final = append(final, backup.Name+"="+backup.Value)
		}
	}
	p.Environ = final
	return p.Plan, nil
}

// planVariables edits every variable. The order of the first four steps matters. They record the installations that
// they displace (see displace), and a later search tries those in the recorded order. So the steps follow the order in
// which a search reads the variables.
func (p *planner) planVariables() {
	p.planRoots()
	p.planPath()
	p.planCompiler()
	p.planLoader()
	p.planBuild()
	p.planXLA()
	p.planHostCompiler()
	if p.options.CMakeArchitectures != "" {
		p.set("CUDAARCHS", p.options.CMakeArchitectures)
	}
	if p.options.TorchArchitectures != "" {
		p.set("TORCH_CUDA_ARCH_LIST", p.options.TorchArchitectures)
	}
}

// Unset plans to take the earlier exports on a machine back. It needs no installation, and gives only
// Changes and PathAfterVenv. The changes always unset the undo record, because some shells refuse an empty script.
func Unset(machine host.Machine) Plan {
	lists, environ := host.Lists(machine), machine.Environ()
	editor := undo.NewEditor(lists, environ)
	start := editor.Environ()
	var plan Plan
	for _, name := range variables() {
		if name == undo.Variable || differ(lists, name, start, environ) {
			plan.Changes = append(plan.Changes, changeTo(lists, name, start))
		}
	}
	if machine.Getenv(undo.Variable) == "" {
		return plan
	}
	for _, backup := range condaBackups(lists, start, editor) {
		if change := backup.holding(backup.saved); change != changeTo(lists, backup.name, start) {
			plan.Changes = append(plan.Changes, change)
		}
	}
	plan.PathAfterVenv = pathBeforeVenv(machine, start)
	return plan
}

// variables lists every variable that the exports may change.
func variables() []string {
	return slices.Concat(discover.RootVariables,
		[]string{"PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", loaderPath, "PKG_CONFIG_PATH"},
		cmakeLists(), FlagVariables(),
		visualStudioVariables(),
		[]string{"CC", "CXX", "CUDAHOSTCXX", "NVCC_CCBIN", xlaFlags, "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", undo.Variable})
}

func changeTo(lists pathsearch.Syntax, name string, environ []string) envvar.Change {
	value, set := lists.LookupEnv(environ, name)
	return envvar.Change{Name: name, Value: value, Unset: !set}
}

func differ(lists pathsearch.Syntax, name string, a, b []string) bool {
	return changeTo(lists, name, a) != changeTo(lists, name, b)
}

// A planner holds the state of one Plan while it is made.
type planner struct {
	Plan
	in      *discover.Installation
	dirs    Dirs
	files   planMachine
	paths   ospath.Syntax
	lists   pathsearch.Syntax
	survey  discover.Survey
	loaders map[string]discover.Survey // By the value of LD_LIBRARY_PATH.
	options Options
	start   []string // The environment without any earlier exports.
	env     *undo.Editor
	backups []envvar.Change // New values for the variables in which conda has saved others.

	// The variables that lead to the installation. They are among the Changes even if they keep their value.
	alwaysPrinted []string
	compiler      *compilerChoice // See hostCompiler.
	refusal       error           // The first reason why the exports must fail, such as a directory that a variable cannot hold.
}

func newPlanner(in *discover.Installation, environ []string) *planner {
	p := &planner{
		in:      in,
		files:   planMachine{in.Machine},
		paths:   host.Paths(in.Machine),
		lists:   host.Lists(in.Machine),
		loaders: map[string]discover.Survey{},
	}
	p.env = undo.NewEditor(p.lists, environ)
	p.start = p.env.Environ()
	p.survey = discover.SurveyAfter(in, p.machine())
	return p
}

// planMachine is a machine that does not tell which libraries this process has loaded or would load. That would mislead
// the planner: this process still follows the LD_LIBRARY_PATH of the earlier exports, which the plan replaces.
type planMachine struct{ host.Machine }

func (planMachine) Loaded(func(string) bool) []string { return nil }
func (planMachine) Probe(string) string               { return "" }

// machine returns the machine with the environment as planned so far.
func (p *planner) machine() host.Machine { return host.WithEnviron(p.files, p.env.Environ()) }

func (p *planner) refuse(variable string, reason error) {
	if p.refusal == nil {
		p.refusal = fmt.Errorf("a directory %w in %s: %w", envvar.ErrInexpressible, variable, reason)
	}
}

// keepWarnings copies the search's warnings, except those about variables that name another toolkit, because
// the exports overwrite these. A mistyped variable is overwritten too, but keeps its warning: the typo is
// probably in a shell profile, and will be back in the next shell.
func (p *planner) keepWarnings() {
	for i, text := range p.in.WarningTexts() {
		kind := p.in.Warnings[i].Kind
		if kind != discover.VariableDisagrees && kind != discover.PathDisagrees {
			p.Warnings.Add(FromSearch, text, "")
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
			// The search finds toolkits through PATH, so we must record those that we take off it.
			if name == "PATH" {
				return p.displaceAt(p.directory(entry))
			}
			return p.isRival(p.directory(entry))
		},
		// `conda deactivate` removes the environment's bin from PATH, even if it was we who put it there.
		Shared: func(string) bool { return name == "PATH" && p.in.Traits.SharedRoot },
	})
}

// displaceAt reports whether a directory belongs only to other installations. If so, it records them
// with displace, because the caller is about to remove the directory from a list.
func (p *planner) displaceAt(dir string) bool {
	rivals := p.rivalsAt(dir)
	p.displace(rivals)
	return len(rivals) > 0
}

// entries writes directories as entries of a list such as PATH. On Windows that may need quotes.
func (p *planner) entries(variable string, dirs []string) []string {
	entries := make([]string, len(dirs))
	for i := range dirs {
		entry, err := p.lists.Join(dirs[i : i+1])
		if err != nil {
			p.refuse(variable, err)
		}
		entries[i] = entry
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

// displace records the roots of installations in the undo record. A later search reads them there, so it still
// finds an installation after the exports have overwritten the variable that led to it.
func (p *planner) displace(installations []*discover.Installation) {
	for _, other := range installations {
		if !p.in.Is(other) {
			p.env.Displace(other.Root)
		}
	}
}
