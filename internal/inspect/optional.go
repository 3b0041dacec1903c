package inspect

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// excuseOptional looks at the failures in a directory or wheel, and sets aside those of files that the rest can do
// without. A healthy environment has many: builds for other CUDA versions, and bindings of libraries that are not installed.
//
// The file's users are not excused with it. If one of them needs the file, it has the same failure itself.
func (c *checker) excuseOptional(input string) {
	s := standing{conda: isCondaPrefix(input), failures: map[*unit][]Finding{}, works: map[*owner]bool{}, loads: map[*owner]bool{}}
	for _, u := range c.units {
		failures := slices.DeleteFunc(slices.Clone(u.findings), func(f Finding) bool { return !isFailure(f) })
		s.failures[u], s.usesNVIDIA = failures, s.usesNVIDIA || !u.isNVIDIAs()
		if u.owner.isPython() && !needs.Identify(u.path).IsCUDA() { // A library that a package bundles proves nothing about its own files.
			s.works[u.owner] = s.works[u.owner] || len(failures) == 0
			s.loads[u.owner] = s.loads[u.owner] || !slices.ContainsFunc(failures, func(f Finding) bool { return f.ID == LibraryMissing })
		}
	}
	for _, u := range c.units {
		variants := u.owner.variants(u)
		u.findings = slices.DeleteFunc(u.findings, func(f Finding) bool {
			return f.ID != Damaged && slices.ContainsFunc(variants, func(other *unit) bool { return suits(s.failures[other], f) })
		})
		for i, f := range u.findings {
			if reason := c.excuse(s, u, f); reason != "" {
				u.findings[i].Status, u.findings[i].Summary = Warning, f.Summary+" ("+reason+")"
			}
		}
	}
}

// standing is how the input's files fare before any is excused.
type standing struct {
	failures   map[*unit][]Finding
	works      map[*owner]bool // A Python package has a file with no failure.
	loads      map[*owner]bool // It has a file with all its libraries.
	usesNVIDIA bool            // The input has other files besides NVIDIA's libraries.
	conda      bool            // The input is a conda prefix.
}

// excuse returns the reason why a failure of one file is only a warning for the whole, or "".
func (c *checker) excuse(s standing, u *unit, f Finding) string {
	installed, kind := u.owner.site != "", u.file.Kind
	ownKernels := f.ID == KernelsMissing && f.File == tidy(u.path)
	isMain := func(other *unit) bool {
		return len(other.file.Modules) > 2*len(u.file.Modules) && suits(s.failures[other], f)
	}
	switch {
	case !isFailure(f), f.ID == Damaged, f.ID == LibraryStub && f.Subject != "":
		return ""
	case s.usesNVIDIA && u.isNVIDIAs():
		return "only what uses it is affected"
	case s.conda && !u.owner.isPython() && (kind != object.Program || f.ID == LibraryMissing && !needs.Identify(f.Subject).IsCUDA()):
		return "only what uses it is affected" // conda packages ship plug-ins and examples for what they do not require.
	case s.loads[u.owner] && f.ID == LibraryMissing && c.mayLack(u, f.Subject):
		return "it is an optional part of its package"
	case ownKernels && allArchSpecific(u.file.Modules) && (s.works[u.owner] || installed && kind.DeviceOnly()):
		return "it is meant for those GPUs alone"
	case !installed || !s.works[u.owner]:
		return ""
	case kind != object.Library && !kind.DeviceOnly():
		return "importing the package does not load it"
	case ownKernels && slices.ContainsFunc(u.owner.units, isMain):
		return "the package's main kernels do run" // PyTorch 2.11 supports 7.5, but its MAGMA library does not.
	}
	return ""
}

// suits reports whether a variant with these failures can stand in for a file that has the finding f.
// Each GPU may need another variant, so a variant's lack of kernels for other GPUs does not count.
func suits(failures []Finding, f Finding) bool {
	return !slices.ContainsFunc(failures, func(other Finding) bool {
		return other.ID != KernelsMissing || f.ID == KernelsMissing && other.Subject == f.Subject
	})
}

// isNVIDIAs reports whether a file is one of CUDA's own libraries, or comes in one of NVIDIA's wheels of them.
func (u *unit) isNVIDIAs() bool {
	return needs.Identify(u.path).IsCUDA() || u.owner.site != "" && filepath.Base(u.owner.dir) == "nvidia"
}

// mayLack reports whether a missing library is optional for a file of a Python package. It is if only an extra
// requires it, or if nothing does and the file is named after it, as CuPy's cutensor.so is.
func (c *checker) mayLack(u *unit, library string) bool {
	id := needs.Identify(library)
	if id.Row == nil {
		return false
	}
	if r, ok := c.requirementsOf(u).bring(id, u.file.OS); ok {
		return r.OnlyWithExtra() != ""
	}
	return slices.ContainsFunc(u.file.Needed, func(needed string) bool {
		row := needs.Identify(needed).Row
		return row != nil && strings.Contains(strings.ToLower(filepath.Base(u.path)), string(row.Name)) &&
			(row == id.Row || slices.Contains(row.Needs, id.Row.Name))
	})
}

var variantTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(cuda|cu|sm|compute)[-_]?\d+[afx]?`) })

// variants returns the other builds of a file, among which its package chooses at run time. Their paths differ only
// in a tag such as cuda124 or sm_90. Cubins and PTX files may also differ in their extension.
func (o *owner) variants(u *unit) []*unit {
	if o.byVariant == nil {
		o.byVariant = map[string][]*unit{}
		for _, member := range o.units {
			if key := member.variantKey(); key != "" && member.usesCUDA {
				o.byVariant[key] = append(o.byVariant[key], member)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(o.byVariant[u.variantKey()]), func(other *unit) bool { return other == u })
}

func (u *unit) variantKey() string {
	switch {
	case u.file.Kind.DeviceOnly():
		return variantTag().ReplaceAllString(strings.TrimSuffix(u.path, filepath.Ext(u.path)), "")
	case u.owner.isPython():
		return variantTag().ReplaceAllString(u.path, "")
	}
	return ""
}
