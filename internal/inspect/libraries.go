package inspect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// checkLibraries judges each library that the loader takes for a unit, and whether the unit can start at all.
func (c *checker) checkLibraries(u *unit) {
	u.libraries = []Library{}
	if u.file.Kind == object.Library && needs.Identify(u.path).IsCUDA() && c.isStub(u.path) {
		u.findings = append(u.findings, Finding{ID: LibraryStub, Status: Failure, File: u.path, Summary: "is a stub, which is only for linking"})
	}
	var lacking map[*ldso.Node][]ldso.Unresolved
	if c.matters(u) || c.isOwnProgram(u) {
		c.checkStart(u)
		lacking = c.checkSymbols(u)
	}
	if c.SelfContained {
		c.checkParts(u)
	}
	for _, node := range u.nodes[1:] {
		state := c.judge(u, node, lacking[node])
		if u.shown[node] {
			u.libraries = append(u.libraries, Library{node.Name, state, tidy(node.Path), node.Source, tidy(node.Parent.Path)})
		}
	}
	if u.usesCUDA && u.file.Kind.Loadable() && !c.loader.Native(u.file) {
		u.findings = append(u.findings, Finding{
			ID: OtherSystem, Status: Warning, File: u.path,
			Summary: fmt.Sprintf("is for %s/%s, so its libraries were not looked for on this machine", u.file.OS, u.file.Arch),
		})
	}
}

// matters reports whether all of a unit's findings are reported. It is false only for a file of a directory that uses
// no CUDA. findingsWithoutCUDA selects what to report of such a file.
func (c *checker) matters(u *unit) bool {
	return u.usesCUDA || !c.collection || u.owner.isWheel || c.SelfContained
}

// An outcome says whether a problem stops a file from loading.
type outcome uint8

const (
	harmless outcome = iota // The file loads.
	doubtful                // The file loads only if something that we cannot see helps it.
	fatal
)

// report adds a finding about the library node. The summary is printed after the name of the file that needs the
// library, so it starts with a verb: "needs libcudart.so.12, which ...".
func (u *unit) report(node *ldso.Node, id ID, result outcome, fix func() string, format string, args ...any) {
	finding := Finding{
		ID: id, Status: Warning, File: tidy(node.Parent.Path), Subject: node.Name, Summary: fmt.Sprintf(format, args...),
		doubt: result == doubtful, unreached: result == doubtful && (isUnreached(node) || node.Source == fromRequirement), fix: fix,
	}
	if result == fatal {
		finding.Status = Failure
	}
	if !needs.Identify(node.Name).IsCUDA() {
		finding.weight = -1
	}
	u.findings = append(u.findings, finding)
}

// judge returns the state of a library, and adds to the unit's findings if something is wrong with it. lacks are the
// symbols and versions that the unit's files need from this library, and that it does not define.
func (c *checker) judge(u *unit, node *ldso.Node, lacks []ldso.Unresolved) State {
	id, path := needs.Identify(node.Name), tidy(node.Path)
	replace := func() string { return c.replaceFix(u, node, lacks) }
	switch {
	case node.Source == fromRequirement:
		return c.judgeRequired(u, node)
	case node.Path == "":
		return c.judgeMissing(u, node)
	case isUnreached(node):
		return c.judgeUnreached(u, node)
	case node.Err != nil:
		u.report(node, Damaged, fatal, replace, "needs %s, and the loader stops at %s (%s)", node.Name, path, withoutPath(node.Err))
		return unusable
	case id.IsCUDA() && c.isStub(node.Path):
		u.report(node, LibraryStub, fatal, replace, "gets a stub for %s, which is only for linking: %s (from %s)", node.Name, path, node.Source)
		return stub
	}
	actual := needs.Identify(node.File.Soname)
	if id.IsCUDA() && len(id.Numbers) > 0 && len(actual.Numbers) > 0 && id.Numbers[0] != actual.Numbers[0] {
		u.report(node, LibraryWrong, fatal, replace, "needs %s, but %s is really %s", node.Name, path, node.File.Soname)
		return unusable
	}
	if len(lacks) > 0 {
		c.reportLacking(u, node, lacks)
		return unusable
	}
	if hidden := c.hiddenCopy(u, node); hidden != "" {
		u.report(node, LibraryHidden, harmless, replace, "gets %s from %s, which hides %s", describeCopy(path), node.Source, describeCopy(hidden))
	}
	if u.owner.isWheel || c.SelfContained {
		c.checkCarriedDriver(u, node)
	}
	if u.owner.isWheel && c.isUndeclared(u, node) {
		u.report(node, LibraryMissing, doubtful, func() string { return c.missingFix(u, node) },
			"needs %s, which the wheel neither carries nor requires. This machine has %s, but others may not", node.Name, path)
	}
	return found
}

// isUndeclared reports whether a file of a wheel gets a library only because this machine happens to have it.
func (c *checker) isUndeclared(u *unit, node *ldso.Node) bool {
	askedByWheel := needs.IsWithin(ldso.Absolute(node.Parent.Path), ldso.Absolute(u.owner.dir))
	isEverywhere := needs.Identify(node.Name).FromDriver || isPythonsOwn(node.Name) || c.onAnotherMachine(node.Parent, node.Name).Path != ""
	return askedByWheel && !isEverywhere
}

// judgeMissing is for a library of which the unit's package and environment have no copy either.
func (c *checker) judgeMissing(u *unit, node *ldso.Node) State {
	id := needs.Identify(node.Name)
	// Names of API sets, such as api-ms-win-crt-heap-l1-1-0.dll, are not files. Windows maps them to its own DLLs.
	isAPISet := strings.HasPrefix(node.Name, "api-ms-") || strings.HasPrefix(node.Name, "ext-ms-")
	mustTravel := (c.SelfContained || u.owner.isWheel) && id.Component() != ""
	switch {
	case isAPISet, id.FromDriver && !c.needsDriver(), c.SelfContained && isBasic(node.Name):
		return unchecked
	case isPythonsOwn(node.Name) && u.file.Kind == object.Library:
		return unchecked
	case !c.loader.Native(u.file) && !mustTravel:
		return unchecked
	}
	result, problem := fatal, "the loader cannot find"
	switch {
	case u.owner.isWheel:
		problem = "the wheel neither carries nor requires"
	case c.SelfContained:
		problem = "does not come with it, and is not one of the system's basic libraries"
	case u.file.Kind == object.Library && !id.IsCUDA() && !u.owner.isPython() && !u.isModule():
		result, problem = doubtful, "the loader cannot find, unless the program that loads this library has it"
	case u.nodes[0].IsPYD():
		problem += ": Python does not search PATH for a module's DLLs"
	}
	u.report(node, LibraryMissing, result, func() string { return c.missingFix(u, node) }, "needs %s, which %s", node.Name, problem)
	return missing
}

// judgeUnreached is for a library of which the unit's package, directory or environment has a copy that the loader does not find.
func (c *checker) judgeUnreached(u *unit, node *ldso.Node) State {
	if u.file.Kind == object.Program {
		// A program starts its process, so no other file can have loaded the library for it.
		u.report(node, LibraryMissing, fatal, func() string { return c.reachFix(u, node) },
			"needs %s, which the loader cannot find, although it is at %s", node.Name, c.shorten(node.Path))
		return missing
	}
	u.report(node, LibraryMissing, doubtful, func() string { return c.doubtFix(u, node) },
		"needs %s, which the loader finds only if something has loaded %s first", node.Name, c.shorten(node.Path))
	return unreached
}

// judgeRequired judges a library that is not in the wheel, but in a package that the wheel requires. pip installs it
// into that package's directory, so the loader finds it only if an RPATH or RUNPATH leads there.
func (c *checker) judgeRequired(u *unit, node *ldso.Node) State {
	id := needs.Identify(node.Name)
	if kind := linkedKind(u.file); kind != nil {
		if _, loaded := (requirements{{Name: kind.name}}).bring(node.Name, u.file.OS); loaded {
			return found
		}
	}
	leadsThere := func(entry string) bool {
		if id.Row == nil {
			// It is no library of NVIDIA's, so we do not know its package's directory. Accept any entry like
			// $ORIGIN/../other.
			return strings.Contains(entry, "ORIGIN") && strings.Contains(entry, "..")
		}
		inWheelDir := func(dir string) bool { return strings.Contains(entry+"/", "/"+dir+"/") }
		return slices.ContainsFunc(id.Row.WheelDirs, inWheelDir) || strings.Contains(entry, "/nvidia/cu1")
	}
	for asker := node.Parent; asker != nil; asker = asker.Parent {
		if slices.ContainsFunc(asker.File.RPath, leadsThere) || slices.ContainsFunc(node.Parent.File.RunPath, leadsThere) {
			return found
		}
	}
	u.report(node, LibraryMissing, doubtful, func() string { return c.doubtFix(u, node) },
		"needs %s, which its requirements install, but where the loader finds it only if something has loaded it first", node.Name)
	return unreached
}

func (c *checker) isStub(path string) bool {
	return c.stubs.get(path, func() bool {
		// The loader has already read the file, so an error means that it is inside a wheel. It then counts as no stub.
		info, _ := binfile.Inspect(path)
		return info.Stub || filepath.Base(filepath.Dir(ldso.RealPath(path))) == "stubs"
	})
}

// shorten returns a path as the report names the input's files.
func (c *checker) shorten(path string) string {
	if !c.collection {
		return tidy(path)
	}
	return relativeTo(c.input, tidy(path))
}

// tidy removes the ".." that $ORIGIN leaves in a path, unless a link makes that another file.
func tidy(path string) string {
	if path == "" {
		return ""
	}
	clean := filepath.Clean(path)
	if !strings.Contains(path, "..") || ldso.RealPath(path) == path || ldso.RealPath(clean) == ldso.RealPath(path) {
		return clean
	}
	return ldso.RealPath(path)
}
