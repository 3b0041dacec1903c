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

// verified is what verify found in one layout's directories.
type verified struct {
	installation *Installation
	problem      problem // Why it does not count as an installation.
	// anchor is a file that no other installation has: its cuda.h, else its cudart, NVRTC or nvcc.
	// Two roots whose anchors are the same file are two ways to one installation.
	anchor string
	// compilers has the installation's nvcc first. If that is a wrapper script, the programs that it runs follow. An
	// nvcc that cannot compile is listed too, so that its directory on PATH still leads to the installation.
	compilers []string
}

// verifier builds one Installation.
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

// verify finds out which of the files that a layout expects are really there, and of one CUDA version.
// If a basic component is missing, it tries again with the directories that nvcc.profile names.
func verify(d *disk.Disk, dirs layout.Dirs) verified {
	v := verifyDirs(d, dirs)
	lacking := v.in.Lacks(component.CUDART, component.Headers, component.CRT, component.CCCL, component.NVCC, component.Libdevice)
	if len(v.compilers) > 0 && len(lacking) > 0 {
		if profile, ok := cudafile.Profile(d, v.compilers[len(v.compilers)-1]); ok {
			dirs.Include = slices.Concat(dirs.Include, profile.Include)
			dirs.Lib = slices.Concat(dirs.Lib, profile.Library)
			dirs.Tools = slices.Concat(dirs.Tools, profile.Tools)
			dirs.Libdevice = slices.Concat(dirs.Libdevice, profile.Libdevice)
			v = verifyDirs(d, dirs)
		}
	}
	v.addWarnings()
	return verified{v.in, v.problem(), v.anchor, v.compilers}
}

func verifyDirs(d *disk.Disk, dirs layout.Dirs) *verifier {
	in := &Installation{
		Root:      dirs.Root,
		Version:   version.Version{Major: dirs.Major, Minor: version.UnknownMinor},
		Layout:    dirs.Layout,
		Traits:    dirs.Traits,
		Libraries: map[string]string{},
		Machine:   d.Machine,
		dirs:      dirs,
		read:      d,
	}
	if dirs.Bundle != nil {
		in.Version = dirs.Bundle.CUDA // A bundle of cuBLAS alone has no file that tells the release.
	}
	v := &verifier{disk: d, dirs: dirs, in: in, found: map[component.Name]bool{}}
	v.findHeaders()
	v.findLibraries()
	v.findTools()
	v.findTwins()
	in.Components = componentsWhere(func(c component.Name) bool { return v.found[c] })
	return v
}

// addError records why a file does not count. A file that is simply absent is not a fault.
func (v *verifier) addError(c component.Name, file string, err error) {
	if !disk.IsAbsent(err) {
		v.addFault(c, file+": "+disk.Reason(err))
	}
}

// addFault keeps only the first fault of each component.
func (v *verifier) addFault(c component.Name, text string) {
	if !slices.ContainsFunc(v.faults, func(f fault) bool { return f.component == c }) {
		v.faults = append(v.faults, fault{c, text})
	}
}

// openFaults returns the faults of the components that no other file provided.
func (v *verifier) openFaults() []fault {
	return filter(v.faults, func(f fault) bool { return !v.found[f.component] })
}

func (v *verifier) problem() problem {
	switch {
	case v.dirs.Problem != "":
		return problem{unusable, v.dirs.Problem}
	case v.dirs.Traits.Carried && len(v.in.Libraries) > 0:
		return problem{}
	case v.found[component.CUDART] || v.found[component.NVRTC] || v.found[component.NVCC]:
		return problem{}
	case v.isForWindows():
		return problem{unusable, "is a toolkit for Windows, which Linux programs cannot use"}
	case v.found[component.Headers]:
		return problem{}
	}
	var texts []string
	for _, f := range v.openFaults() {
		texts = append(texts, f.text)
	}
	if len(texts) == 0 {
		return noToolkit
	}
	return problem{unusable, noToolkit.text + " (" + strings.Join(texts, "; ") + ")"}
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
	for _, dir := range d.Distinct(dirs) {
		for _, name := range d.Entries(dir) {
			hasImports := name == "x64" && d.Exists(d.Join(dir, "x64/cudart.lib"))
			if hasImports || name == "nvcc.exe" || strings.HasSuffix(name, ".dll") {
				return true
			}
		}
	}
	return false
}

func (v *verifier) addWarnings() {
	isMeantToCompile := !v.dirs.Traits.Carried || v.found[component.NVRTC]
	if missing := v.in.Missing(); len(missing) > 0 && isMeantToCompile {
		text := fmt.Sprintf("%s cannot compile kernels: it lacks %s", v.in, component.Join(missing))
		v.in.Warnings = append(v.in.Warnings, Warning{Kind: Incomplete, Text: text, Add: missing})
	}
	for _, f := range v.openFaults() {
		var add []component.Name
		// For an incomplete installation, the fix of the Incomplete warning already repairs nvcc: see lookup.toInstall.
		if f.component == component.NVCC && v.in.hasBrokenNVCC && v.in.Complete() {
			add = []component.Name{component.NVCC}
		}
		v.warnOfDamage(f.component, "ignored "+f.text, add...)
	}
}

// warnOfDamage adds a warning about a file of the component c. Installing the components in add would repair it.
func (v *verifier) warnOfDamage(c component.Name, text string, add ...component.Name) {
	v.in.Warnings = append(v.in.Warnings, Warning{Kind: Damaged, Text: text, Add: add})
	v.in.Damaged = append(v.in.Damaged, c)
}
