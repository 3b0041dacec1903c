package inspect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// checkSymbols resolves the symbols of a unit's files. It returns the missing ones, grouped by the library that
// should have them. If it cannot tell which library that is, it adds a finding about the symbol instead.
func (c *checker) checkSymbols(u *unit) map[*ldso.Node][]ldso.Unresolved {
	if !u.file.Kind.Loadable() {
		return nil
	}
	isLibrary := u.file.Kind == object.Library
	// libcuda and libpython may be absent from this machine although nothing is wrong. Leave them out, and skip their
	// symbols below by prefix ("cu", "Py"). The unit's other symbols can then still be checked.
	lacksDriver := slices.ContainsFunc(u.nodes, func(node *ldso.Node) bool { return node != u.driver && isAbsentDriver(node) })
	linked := slices.DeleteFunc(slices.Clone(u.nodes), func(node *ldso.Node) bool {
		return node == u.driver || isAbsentDriver(node) || isLibrary && node.Path == "" && isPythonsOwn(node.Name)
	})
	for _, node := range linked {
		if node.File != nil && c.loader.Native(node.File) && c.loader.Symbols(node) == nil {
			u.findings = append(u.findings, Finding{
				ID: Damaged, Status: Warning, File: tidy(node.Path), doubt: true,
				Summary: "has a symbol table that cannot be read, so symbols were not checked", Fix: "download, install or build it again",
			})
		}
	}
	lacking := map[*ldso.Node][]ldso.Unresolved{}
	for _, missing := range c.loader.Unresolved(linked, c.providedByHost(u)...) {
		fromPython := strings.HasPrefix(strings.TrimLeft(missing.Name, "_"), "Py")
		driverFamilies := []string{"cu", "cudbg", "cuvid", "nvml", "optix"}
		fromDriver := slices.Contains(driverFamilies, object.Family(missing.Name)) || strings.HasPrefix(missing.Name, "NvEncode")
		if isLibrary && fromPython || lacksDriver && fromDriver {
			continue
		}
		provider := missing.Provider
		if provider == nil {
			provider = c.likelyProvider(u, missing)
		}
		if provider == u.nodes[0] {
			provider = nil
		}
		lacking[provider] = append(lacking[provider], missing)
	}
	if unowned := lacking[nil]; len(unowned) > 0 {
		u.findings = append(u.findings, c.undefinedSymbols(u, unowned))
	}
	return lacking
}

func isAbsentDriver(node *ldso.Node) bool {
	return node.Path == "" && needs.Identify(node.Name).FromDriver
}

// providedByHost returns the libraries whose symbols a library can use without linking them: the
// C library, which every program has, and those that its framework opens with RTLD_GLOBAL.
func (c *checker) providedByHost(u *unit) []*ldso.Node {
	if u.file.Kind != object.Library || u.file.OS != "linux" {
		return nil
	}
	root := u.nodes[0]
	return append([]*ldso.Node{c.loader.Find(root, "libc.so.6", nil), c.loader.Find(root, "libm.so.6", nil)}, u.framework.global...)
}

// likelyProvider returns the library that should have a symbol with no version, or nil. The
// file does not record where the linker found such a symbol, so this goes by the evidence.
func (c *checker) likelyProvider(u *unit, missing ldso.Unresolved) *ldso.Node {
	var candidates []*ldso.Node
	for _, name := range missing.Importer.File.Needed {
		if node := ldso.NodeFor(u.nodes, name); node != nil && c.loader.Symbols(node) != nil && node.Parent != nil && !isBasic(name) {
			candidates = append(candidates, node)
		}
	}
	own := slices.DeleteFunc(slices.Clone(candidates), func(node *ldso.Node) bool { return needs.Identify(node.Name).IsCUDA() })
	family := object.Family(missing.Name)
	for _, isEvidence := range []func(*ldso.Node) bool{
		func(node *ldso.Node) bool { return isNamedAfter(node.Name, family) },
		func(node *ldso.Node) bool { return c.loader.Symbols(node).DefinesFamily(family) },
		func(node *ldso.Node) bool { return c.laterCopyWith(u, node, []ldso.Unresolved{missing}) != "" },
		// A program links only if every symbol is defined. So if it has just one library besides CUDA's and the
		// system's, that library had the symbol when the program was built.
		func(node *ldso.Node) bool {
			return missing.Importer.File.Kind == object.Program && len(own) == 1 && node == own[0]
		},
	} {
		if index := slices.IndexFunc(candidates, isEvidence); index >= 0 {
			return candidates[index]
		}
	}
	return nil
}

// isNamedAfter reports whether a library's name says that it has an object.Family of symbols, as libnccl.so.2 does for "nccl".
func isNamedAfter(library, family string) bool {
	stem, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(library), "lib"), ".")
	if kind := kindOfLibrary(library); kind != nil && kind.name == "torch" {
		return slices.Contains([]string{"at", "c10", "torch", "aoti"}, family)
	}
	return strings.EqualFold(stem, family)
}

// undefinedSymbols describes symbols that no library of a process has.
func (c *checker) undefinedSymbols(u *unit, missing []ldso.Unresolved) Finding {
	first := missing[0]
	finding := Finding{
		ID: SymbolMissing, Status: Failure, File: tidy(first.Importer.Path), Subject: first.Name,
		Summary: fmt.Sprintf("needs the symbol %s, which none of its libraries has", describeSymbols(missing)),
		Fix:     "use the libraries that it was built with, or build it again with these",
	}
	if u.file.Kind == object.Library {
		finding.Status, finding.doubt = Warning, true
		finding.Summary += ", unless the program that loads it does"
		finding.Fix = "to find out, run: " + c.doctorCommand(u)
	}
	return finding
}

// reportLacking adds the finding for a library that lacks symbols or versions.
func (c *checker) reportLacking(u *unit, library *ldso.Node, lacks []ldso.Unresolved) {
	first, path := lacks[0], describeCopy(tidy(library.Path))
	what := describeSymbols(lacks)
	if first.Name == "" {
		what = "version " + newestVersion(lacks)
	}
	fix := func() string { return c.replaceFix(u, library, lacks) }
	better := c.laterCopyWith(u, library, lacks)
	// The finding is about the file that needs the symbol, which may not be the first to ask for the library.
	asked := &ldso.Node{Name: library.Name, Parent: first.Importer}
	switch {
	case better != "" && isFromVariable(library):
		u.report(asked, LibraryHidden, fatal, fix, "gets %s from %s, which lacks %s and hides %s", path, library.Source, what, describeCopy(better))
	case better != "" && isFromSystem(library.Copy) && u.file.Kind == object.Library && better == c.environmentCopy(u, library.Name):
		u.report(asked, LibraryWrong, doubtful, func() string { return "to find out, run: " + c.doctorCommand(u) },
			"gets %s, which lacks %s, unless something has loaded %s first", path, what, c.shorten(better))
	case first.Name == "" || needs.Identify(library.Name).IsCUDA():
		u.report(asked, LibraryWrong, fatal, fix, "needs a newer %s: %s lacks %s", library.Name, path, what)
	default:
		u.report(asked, LibraryWrong, fatal, fix, "needs another release of %s: %s lacks %s", library.Name, path, what)
	}
	if first.Provider == nil && !needs.Identify(library.Name).IsCUDA() {
		u.findings[len(u.findings)-1].unversioned = first.Import
	}
}

func describeSymbols(missing []ldso.Unresolved) string {
	if len(missing) == 1 {
		return missing[0].Name
	}
	return fmt.Sprintf("%s (and %d more)", missing[0].Name, len(missing)-1)
}

// newestVersion returns the highest of the missing symbol versions, such as GLIBC_2.38 rather than GLIBC_2.34. A
// library that has it has the lower ones too.
func newestVersion(lacks []ldso.Unresolved) string {
	newest := lacks[0].Version
	for _, missing := range lacks {
		if missing.Name == "" && slices.Compare(numbersOf(missing.Version), numbersOf(newest)) > 0 {
			newest = missing.Version
		}
	}
	return newest
}

// supplies reports whether the library at a path has all that another copy lacks.
func (c *checker) supplies(path string, lacks []ldso.Unresolved) bool {
	if len(lacks) == 0 {
		return true
	}
	file, _ := c.loader.Read(path)
	symbols := c.loader.Symbols(&ldso.Node{Copy: ldso.Copy{Path: path}, File: file})
	return symbols != nil && !slices.ContainsFunc(lacks, func(missing ldso.Unresolved) bool {
		if missing.Name == "" {
			return !slices.Contains(symbols.Versions, missing.Version)
		}
		return !symbols.Defines(missing.Import)
	})
}
