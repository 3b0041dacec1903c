package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/cudafile"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// noToolkit is the Problem of a directory that has nothing of CUDA.
const noToolkit = "has no cudart, headers, nvrtc or nvcc"

// verified is what was found in one layout's directories.
type verified struct {
	Installation *Installation
	Problem      string   // Why it does not count as an installation, or "".
	Anchor       string   // A file that only this installation has.
	Compilers    []string // Its own nvcc and what that wraps, even if they cannot compile.
}

// verifier fills in one installation.
type verifier struct {
	disk *disk.Disk
	dirs layout.Dirs
	in   *Installation

	found     map[component.Name]bool
	faults    []fault
	anchor    string
	compilers []string
}

// fault is a bad file that would have provided a component.
type fault struct {
	component component.Name
	text      string
}

// verify checks a layout's directories. Where they leave a gap, nvcc.profile may name the right ones.
func verify(d *disk.Disk, dirs layout.Dirs) verified {
	v := runVerifier(d, dirs)
	if len(v.compilers) > 0 && len(v.in.Lacks(component.CUDART, component.Headers, component.CRT, component.CCCL, component.NVCC, component.Libdevice)) > 0 {
		if profile, ok := cudafile.Profile(d, v.compilers[len(v.compilers)-1]); ok {
			dirs.Include = slices.Concat(dirs.Include, profile.Include)
			dirs.Lib = slices.Concat(dirs.Lib, profile.Library)
			dirs.Tools = slices.Concat(dirs.Tools, profile.Tools)
			dirs.Libdevice = slices.Concat(dirs.Libdevice, profile.Libdevice)
			v = runVerifier(d, dirs)
		}
	}
	v.addWarnings()
	return verified{v.in, v.problem(), v.anchor, v.compilers}
}

func runVerifier(d *disk.Disk, dirs layout.Dirs) *verifier {
	v := &verifier{disk: d, dirs: dirs, found: map[component.Name]bool{}, in: &Installation{
		Root: dirs.Root, Layout: dirs.Layout, Traits: dirs.Traits, Version: version.Unknown(), Libraries: map[string]string{},
		Machine: d.Machine, Dirs: dirs, Files: d,
	}}
	v.in.Version.Major = dirs.Major
	v.findHeaders()
	v.findLibraries()
	v.findTools()
	v.findTwins()
	v.in.SetComponents(func(c component.Name) bool { return v.found[c] })
	return v
}

// addError records why a file does not count. A file that is simply absent is not a fault.
func (v *verifier) addError(c component.Name, file string, err error) {
	if !disk.IsAbsent(err) {
		v.addFault(c, file+": "+disk.Reason(err))
	}
}

func (v *verifier) addFault(c component.Name, text string) {
	if !slices.ContainsFunc(v.faults, func(f fault) bool { return f.component == c }) {
		v.faults = append(v.faults, fault{c, text})
	}
}

// openFaults returns the faults of the components that no other file provided.
func (v *verifier) openFaults() []fault {
	return slices.DeleteFunc(slices.Clone(v.faults), func(f fault) bool { return v.found[f.component] })
}

func (v *verifier) problem() string {
	switch {
	case v.found[component.CUDART] || v.found[component.NVRTC] || v.found[component.NVCC]:
		return ""
	case v.isForWindows():
		return "is a toolkit for Windows, which Linux programs cannot use"
	case v.found[component.Headers]:
		return ""
	}
	var texts []string
	for _, f := range v.openFaults() {
		texts = append(texts, f.text)
	}
	if len(texts) > 0 {
		return noToolkit + " (" + strings.Join(texts, "; ") + ")"
	}
	return noToolkit
}

// isForWindows recognizes a toolkit that WSL sees on a Windows drive. Its headers would pass for a Linux toolkit's.
func (v *verifier) isForWindows() bool {
	d := v.disk
	if d.Windows {
		return false
	}
	dirs := v.dirs.Lib
	if v.found[component.Headers] && !v.dirs.Traits.SharedRoot {
		dirs = slices.Concat(dirs, v.dirs.Bin)
	}
	return slices.ContainsFunc(d.Distinct(dirs), func(dir string) bool {
		return slices.ContainsFunc(d.Entries(dir), func(name string) bool {
			return name == "nvcc.exe" || strings.HasSuffix(name, ".dll") || name == "x64" && d.Exists(d.Join(dir, "x64/cudart.lib"))
		})
	})
}

func (v *verifier) addWarnings() {
	if missing := v.in.Missing(); len(missing) > 0 {
		v.in.Warnings = append(v.in.Warnings, Warning{Kind: Incomplete, Add: missing, Text: fmt.Sprintf(
			"%s cannot compile kernels: it lacks %s", v.in, component.Join(missing))})
	}
	for _, f := range v.openFaults() {
		v.warnOfDamage(f.component, "ignored "+f.text)
	}
}

// warnOfDamage takes the components whose installation would repair the damage, if there are any.
func (v *verifier) warnOfDamage(c component.Name, text string, add ...component.Name) {
	v.in.Warnings = append(v.in.Warnings, Warning{Kind: Damaged, Text: text, Add: add})
	v.in.Damaged = append(v.in.Damaged, c)
}
