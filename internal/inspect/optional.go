package inspect

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// forgiveLinked drops a library's finding if the problem disappears when the library is loaded by another file of the
// input. For example, libengine.so alone cannot find libcudart, but the program that links libengine.so has an RPATH in
// which the loader finds libcudart for both.
func (c *checker) forgiveLinked() {
	users := map[*object.File][]*unit{}
	for _, u := range c.units {
		for _, node := range u.nodes[1:] {
			if node.File != nil && !isUnreached(node) && c.matters(u) {
				users[node.File] = append(users[node.File], u)
			}
		}
	}
	kept := map[*unit][]Finding{}
	for _, u := range c.units {
		kept[u] = slices.DeleteFunc(slices.Clone(u.findings), func(f Finding) bool {
			dependsOnUser := f.ID == LibraryMissing || f.ID == SymbolMissing || f.ID == LibraryWrong
			if !dependsOnUser || f.certain || u.isModule() {
				return false
			}
			return slices.ContainsFunc(users[u.file], func(user *unit) bool {
				return !slices.ContainsFunc(user.findings, func(other Finding) bool { return other.Subject == f.Subject })
			})
		})
	}
	for u, findings := range kept {
		u.findings = findings
	}
}

// isOwnProgram reports whether a unit is a program of the input itself, and not one of a package in an environment.
func (c *checker) isOwnProgram(u *unit) bool {
	return u.file.Kind == object.Program && !u.owner.isPython() && !isCondaPrefix(c.input)
}

// findingsWithoutCUDA selects the findings to report for a file of a directory that shows no use of CUDA. Only two
// kinds of file have any. A program may still open CUDA with dlopen, so every problem that stops it is reported. For an
// extension module, a missing or damaged library is reported, because the CUDA code may be in that library.
func (c *checker) findingsWithoutCUDA(u *unit) []Finding {
	if !c.isOwnProgram(u) && !u.isModule() || !c.loader.Native(u.file) {
		return nil
	}
	var findings []Finding
	for _, f := range u.findings {
		switch {
		case u.isModule() && f.ID != LibraryMissing && f.ID != Damaged, isPythonsOwn(f.Subject):
			continue
		case isFailure(f) && c.wasInstalled(u, f.Subject):
			// Keep the failure: the package came with the library, so it is damaged.
		case isFailure(f) && u.isOnlyEntry():
			// Keep the failure: there is no other program or module to use instead.
		case isFailure(f) && c.isSpareModule(u):
			f.Status = Warning
		default:
			f.Status, f.doubt = Warning, true
		}
		findings = append(findings, f)
	}
	return findings
}

// isOnlyEntry reports whether a unit is the only program or extension module of its package or directory.
func (u *unit) isOnlyEntry() bool {
	return !slices.ContainsFunc(u.owner.units, func(other *unit) bool {
		return other != u && (other.isModule() || other.file.Kind == object.Program)
	})
}

// isSpareModule reports whether a module that uses no CUDA is probably optional, like Numba's back end for TBB. We
// assume so if the input is more than this one package, such as a whole environment, and another module of the package
// has no finding.
func (c *checker) isSpareModule(u *unit) bool {
	if !u.owner.isPython() || needs.IsWithin(c.root, ldso.RealPath(u.owner.dir)) {
		return false
	}
	return slices.ContainsFunc(u.owner.units, func(other *unit) bool { return other.isModule() && len(other.findings) == 0 })
}

// excuseOptional turns some failures in a directory or wheel into warnings: those of files that the rest can do without.
// A healthy environment has many, such as builds for other CUDA versions, and bindings of libraries that are not installed.
//
// Only the file itself is excused. Another file that links it has the same failure, and is judged by itself.
func (c *checker) excuseOptional() {
	s := standing{conda: isCondaPrefix(c.input), findings: map[*unit][]Finding{}, works: map[*owner]bool{}, loads: map[*owner]bool{}}
	for _, u := range c.units {
		s.findings[u] = slices.Clone(u.findings)
		s.usesNVIDIA = s.usesNVIDIA || !u.isNVIDIAs()
		// Judge a package by its own files only. A copy of cuBLAS that it bundles may work although they do not.
		if u.owner.isPython() && !needs.Identify(u.path).IsCUDA() {
			lacksLibrary := slices.ContainsFunc(u.findings, func(f Finding) bool { return isFailure(f) && f.ID == LibraryMissing })
			s.works[u.owner] = s.works[u.owner] || !slices.ContainsFunc(u.findings, isFailure)
			s.loads[u.owner] = s.loads[u.owner] || !lacksLibrary
		}
	}
	for _, u := range c.units {
		variants := u.owner.variants(u)
		u.findings = slices.DeleteFunc(u.findings, func(f Finding) bool {
			hasVariant := slices.ContainsFunc(variants, func(other *unit) bool { return replaces(s.findings[other], f) })
			// One of NVIDIA's libraries may need a part that is out of the loader's reach. That is no doubt worth
			// reporting, because these libraries load their parts themselves, in the right order.
			isNVIDIAsPart := f.doubt && !f.certain && s.usesNVIDIA && u.isNVIDIAs()
			return hasVariant && f.ID != Damaged || isNVIDIAsPart
		})
		for i, f := range u.findings {
			if reason, result := c.excuse(s, u, f); reason != "" {
				f.Status, f.doubt = Warning, result == doubtful
				f.Summary += " (" + reason + ")"
				u.findings[i] = f
			}
		}
	}
}

// standing is a copy of the findings of all the input's files, and of facts about them, taken before any failure is
// excused. Deciding from this copy makes the result independent of the order of the files.
type standing struct {
	findings   map[*unit][]Finding
	works      map[*owner]bool // The Python package has a file with no failure.
	loads      map[*owner]bool // The Python package has a file of which no library is missing.
	usesNVIDIA bool            // The input has other files besides NVIDIA's libraries.
	conda      bool            // The input is a conda prefix.
}

// excuse returns the reason why a failure of one file is only a warning for the whole, or "".
func (c *checker) excuse(s standing, u *unit, f Finding) (reason string, result outcome) {
	installed, kind := u.owner.site != "", u.file.Kind
	ownKernels := f.ID == KernelsMissing && f.File == tidy(u.path)
	lacksOtherLibrary := f.ID == LibraryMissing && !needs.Identify(f.Subject).IsCUDA()
	isMain := func(other *unit) bool {
		return len(other.file.Modules) > 2*len(u.file.Modules) && replaces(s.findings[other], f)
	}
	switch {
	case !isFailure(f), f.certain, f.ID == Damaged, f.ID == LibraryStub && f.Subject != "":
		return "", fatal
	case c.SelfContained && u.isNVIDIAs() && f.ID == LibraryMissing && !lacksOtherLibrary:
		// A release that carries cuBLAS presumably opens it, even if no file links it. So its dependencies must be
		// there too.
		return "", fatal
	case s.usesNVIDIA && u.isNVIDIAs():
		return "only what uses it is affected", harmless
	case s.conda && !u.owner.isPython() && (kind != object.Program || lacksOtherLibrary):
		// conda packages often ship plug-ins and examples for libraries that they do not require.
		return "only what uses it is affected", harmless
	case kind == object.Library && f.unversioned.Name != "" && c.anotherFileDefines(u, f.unversioned):
		return "unless the file that loads it has the symbol", doubtful
	case s.loads[u.owner] && f.ID == LibraryMissing && c.mayLack(u, f.Subject):
		return "it is an optional part of its package", harmless
	case s.loads[u.owner] && lacksOtherLibrary && installed && kindOfLibrary(f.Subject) == nil && !c.wasInstalled(u, f.Subject):
		return "it may be an optional part of its package", doubtful // An example is torchaudio's bindings of FFmpeg.
	case ownKernels && allArchSpecific(u.file.Modules) && (s.works[u.owner] || installed && kind.DeviceOnly()):
		return "it is meant for those GPUs alone", harmless
	case !installed || !s.works[u.owner]:
		return "", fatal
	case kind != object.Library && !kind.DeviceOnly():
		return "importing the package does not load it", harmless
	case ownKernels && slices.ContainsFunc(u.owner.units, isMain):
		return "the package's main kernels do run", harmless // PyTorch 2.11 supports 7.5, but its MAGMA library does not.
	}
	return "", fatal
}

// anotherFileDefines reports whether another file of a unit's package or directory defines a symbol, as a program does
// for its plug-ins. A second copy of a library that the unit already links does not count, because one process cannot
// load both.
func (c *checker) anotherFileDefines(u *unit, symbol object.Import) bool {
	return slices.ContainsFunc(u.owner.units, func(other *unit) bool {
		if other.file.Soname != "" && ldso.NodeFor(u.nodes, other.file.Soname) != nil {
			return false
		}
		symbols := c.loader.Symbols(other.nodes[0])
		return symbols != nil && symbols.Defines(symbol)
	})
}

// replaces reports whether a variant (see owner.variants) that has these findings can be used instead of a file that
// has the finding f. Each GPU may use another variant, so it does not matter if the variant lacks kernels for another
// GPU than f's.
func replaces(findings []Finding, f Finding) bool {
	return !slices.ContainsFunc(findings, func(other Finding) bool {
		if !isFailure(other) {
			return other.doubt && f.doubt
		}
		return other.ID != KernelsMissing || f.ID == KernelsMissing && other.Subject == f.Subject
	})
}

// isNVIDIAs reports whether a file is one of CUDA's own libraries, or comes in one of NVIDIA's wheels of them.
func (u *unit) isNVIDIAs() bool {
	return needs.Identify(u.path).IsCUDA() || u.owner.site != "" && filepath.Base(u.owner.dir) == "nvidia"
}

// mayLack reports whether a missing CUDA library is optional for a file of a Python package. If the package's metadata
// requires the library, it is optional when that requirement is in an extra. Otherwise it is optional when the file is
// a binding that is named after the library, such as CuPy's cutensor.so.
func (c *checker) mayLack(u *unit, library string) bool {
	id := needs.Identify(library)
	if r, ok := c.requirementsOf(u).bring(library, u.file.OS); ok || id.Row == nil {
		return r.OnlyWithExtra() != ""
	}
	return slices.ContainsFunc(u.file.Needed, func(needed string) bool {
		row := needs.Identify(needed).Row
		isBinding := row != nil && strings.Contains(strings.ToLower(filepath.Base(u.path)), string(row.Name))
		return isBinding && (row == id.Row || slices.Contains(row.Needs, id.Row.Name))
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
