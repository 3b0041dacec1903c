package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// inspection finds out what of a shape is really there.
type inspection struct {
	*disk
	shape shape
	in    *Installation

	found     map[component.Name]bool
	faults    []fault
	anchor    string   // A file that only this installation has.
	compilers []string // Its own nvcc, and what that wraps, even if they cannot compile.
}

// fault is a file that would have given a component, had it been good.
type fault struct {
	c    component.Name
	text string
}

func (d *disk) inspect(s shape) *inspection {
	i := &inspection{disk: d, shape: s, found: map[component.Name]bool{}, in: &Installation{
		Root: s.root, Layout: s.layout, Version: version.Unknown(),
		Machine: d.machine, debian: s.debian, libraries: map[string]string{},
	}}
	if s.major > 0 {
		i.in.Version.Major = s.major
	}
	i.findHeaders()
	i.findLibraries()
	i.findTools()
	for _, c := range component.Names()[:16] {
		if i.found[c] {
			i.in.Components = append(i.in.Components, c)
		}
	}
	return i
}

// verify inspects a shape. Where the usual places leave a gap, nvcc.profile may know better.
func (d *disk) verify(s shape) *inspection {
	i := d.inspect(s)
	if len(i.compilers) > 0 && len(i.in.Lacks(component.CUDART, component.Headers, component.CRT, component.CCCL, component.NVCC, component.Libdevice)) > 0 {
		if profile, ok := d.profileOf(i.compilers[len(i.compilers)-1]); ok {
			s.include = slices.Concat(s.include, profile.Include)
			s.lib = slices.Concat(s.lib, profile.Library)
			s.tools = slices.Concat(s.tools, profile.Tools)
			s.libdevice = slices.Concat(s.libdevice, profile.Libdevice)
			i = d.inspect(s)
		}
	}
	i.warn()
	return i
}

// note records why a file does not count. One that is not there at all is no fault.
func (i *inspection) note(c component.Name, file string, err error) {
	if !isAbsent(err) {
		i.noteText(c, file+": "+reason(err))
	}
}

func (i *inspection) noteText(c component.Name, text string) {
	if !slices.ContainsFunc(i.faults, func(f fault) bool { return f.c == c }) {
		i.faults = append(i.faults, fault{c, text})
	}
}

// lasting returns the faults that no other file made up for.
func (i *inspection) lasting() []fault {
	return slices.DeleteFunc(slices.Clone(i.faults), func(f fault) bool { return i.found[f.c] })
}

// problem says why there is no installation, or is "".
func (i *inspection) problem() string {
	if i.found[component.CUDART] || i.found[component.Headers] || i.found[component.NVRTC] || i.found[component.NVCC] {
		return ""
	}
	var texts []string
	for _, f := range i.lasting() {
		texts = append(texts, f.text)
	}
	if len(texts) > 0 {
		return noToolkit + " (" + strings.Join(texts, "; ") + ")"
	}
	return noToolkit
}

const noToolkit = "holds no cudart, headers, nvrtc or nvcc"

func (i *inspection) warn() {
	if missing := i.in.Missing(); len(missing) > 0 {
		i.in.Warnings = append(i.in.Warnings, Warning{Kind: Incomplete, Text: fmt.Sprintf(
			"%s cannot compile kernels: it lacks %s. To complete it: %s", i.in, component.Join(missing), i.in.InstallCommand(missing...))})
	}
	for _, f := range i.lasting() {
		i.warnOfDamage(f.c, "passed over "+f.text)
	}
}

func (i *inspection) warnOfDamage(c component.Name, text string) {
	i.in.Warnings = append(i.in.Warnings, Warning{Kind: Damaged, Text: text})
	i.in.Damaged = append(i.in.Damaged, c)
}

// distinct returns the directories that exist, each once however many links lead to it.
func (d *disk) distinct(dirs []string) []string {
	if len(dirs) < 2 {
		return dirs
	}
	var kept []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		if resolved, err := d.resolve(dir); err == nil && !seen[d.Fold(resolved)] {
			seen[d.Fold(resolved)] = true
			kept = append(kept, dir)
		}
	}
	return kept
}
