package inspect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// checkLibraries follows the loader from one file, and judges each library that it takes.
func (c *checker) checkLibraries(u *unit) {
	u.libraries = []Library{}
	u.nodes = c.loader.Load(u.path, u.file, func(_ *ldso.Node, name string, found ldso.Copy) ldso.Copy { return c.alreadyLoaded(u, name, found) })
	shown := map[*ldso.Node]bool{}
	for _, node := range u.nodes {
		// A CUDA library, or one with kernels, is shown with the chain of libraries that leads to it.
		if needs.Identify(node.Name).IsCUDA() && (node.Parent != nil || u.file.Kind == object.Library) || node.File != nil && len(node.File.Modules) > 0 {
			for ; node != nil; node = node.Parent {
				u.usesCUDA, shown[node] = true, true
			}
		}
	}
	if driver := c.driverOf(u); driver != nil && (driver.Path != "" || c.needsDriver()) {
		u.nodes, shown[driver] = append(u.nodes, driver), true
	}
	if u.file.Kind == object.Library && needs.Identify(u.path).IsCUDA() && c.isStub(u.path) {
		u.findings = append(u.findings, Finding{ID: LibraryStub, Status: Failure, File: u.path, Summary: "is a stub, which is only for linking"})
	}
	var absent []*ldso.Node
	for _, node := range u.nodes[1:] {
		if node.Path == "" && !needs.Identify(node.Name).IsCUDA() {
			absent = append(absent, node)
		} else if state := c.judge(u, node); shown[node] {
			u.libraries = append(u.libraries, Library{node.Name, state, tidy(node.Path), node.Source, tidy(node.Parent.Path)})
		}
	}
	c.reportOtherMissing(u, absent)
	if u.usesCUDA && u.file.Kind.Loadable() && !c.loader.Native(u.file) {
		u.findings = append(u.findings, Finding{
			ID: OtherSystem, Status: Warning, File: u.path,
			Summary: fmt.Sprintf("is for %s/%s, so its libraries were not looked for on this machine", u.file.OS, u.file.Arch),
		})
	}
}

func (c *checker) needsDriver() bool { return c.Hardware != nil && !c.Assumed }

// driverOf returns the driver's library for a file that uses CUDA and does not link it. The runtime loads it by name.
func (c *checker) driverOf(u *unit) *ldso.Node {
	name, caller := cudalib.DriverName(u.file.OS == "windows"), u.nodes[0]
	if !u.usesCUDA || !u.file.Kind.Loadable() || !c.loader.Native(u.file) || u.owner.isWheel {
		return nil
	}
	for _, node := range u.nodes {
		if strings.EqualFold(node.Name, name) {
			return nil
		} else if node.File != nil && needs.Identify(node.Name).Stem == cudalib.Runtime {
			caller = node
		}
	}
	return c.loader.Find(caller, name, nil)
}

// alreadyLoaded corrects the loader's search for a library, which never starts a process. By the time that it is
// loaded, the program or the Python framework has loaded others, and the loader reuses those of the same name.
func (c *checker) alreadyLoaded(u *unit, name string, found ldso.Copy) ldso.Copy {
	id := needs.Identify(name)
	fromSystem := found.Source == search.Cache || found.Source == search.System
	// A wheel prefers its own libraries and those of its requirements to what this machine happens to have.
	outsideWheel := u.owner.isWheel && !needs.IsWithin(found.Path, ldso.Absolute(u.owner.dir))
	replaceable := found.Path == "" || id.IsCUDA() && (fromSystem && u.owner.isPython() || outsideWheel)
	if !replaceable || id.FromDriver || u.file.Kind == object.Program && !u.owner.isWheel {
		return found
	}
	for _, sibling := range c.siblings[strings.ToLower(name)] {
		if sibling.owner == u.owner && sibling.file.Arch == u.file.Arch && sibling.file.OS == u.file.OS {
			return ldso.Copy{Path: ldso.Absolute(sibling.path), Source: fromSibling}
		}
	}
	if r, ok := u.owner.requirements.bring(id, u.file.OS); ok && r.OnlyWithExtra() == "" {
		return ldso.Copy{Source: fromRequirement}
	}
	if u.owner.site != "" && c.loader.Native(u.file) && (!id.IsCUDA() || c.preloads(u, id)) {
		if path := c.environmentCopy(u.owner.site, name); path != "" {
			return ldso.Copy{Path: path, Source: fromEnvironment}
		}
	}
	return found
}

// judge returns the state of a library, and adds to the unit's findings if something is wrong with it.
func (c *checker) judge(u *unit, node *ldso.Node) State {
	id, path := needs.Identify(node.Name), tidy(node.Path)
	report := func(kind ID, status Status, fix func() string, format string, args ...any) {
		if !u.usesCUDA { // The damaged library may be the one that uses CUDA.
			status = Warning
		}
		u.findings = append(u.findings, Finding{
			ID: kind, Status: status, File: tidy(node.Parent.Path), Subject: node.Name, Summary: fmt.Sprintf(format, args...), fix: fix,
		})
	}
	replace := func() string { return c.replaceFix(u, node) }
	switch {
	case node.Source == fromRequirement:
		return found
	case node.Path == "" && (id.FromDriver && !c.needsDriver() || !c.loader.Native(u.file)):
		return unchecked
	case node.Path == "":
		status, where := Failure, "the loader cannot find"
		if u.owner.isWheel {
			where = "is not in the wheel, in its requirements or on the loader's path"
		} else if c.collection && u.owner.site != "" && c.environmentCopy(u.owner.site, node.Name) != "" {
			status, where = Warning, "the loader finds only if another package has loaded it"
		}
		report(LibraryMissing, status, func() string { return c.missingFix(u, node) }, "needs %s, which %s", node.Name, where)
		return missing
	case node.Err != nil:
		report(Damaged, Failure, replace, "needs %s, and the loader stops at %s (%s)", node.Name, path, withoutPath(node.Err))
		return unusable
	case !id.IsCUDA():
		return found
	case c.isStub(node.Path):
		report(LibraryStub, Failure, replace, "gets a stub for %s, which is only for linking: %s (from %s)", node.Name, path, node.Source)
		return stub
	}
	actual := needs.Identify(node.File.Soname)
	if len(id.Numbers) > 0 && len(actual.Numbers) > 0 && id.Numbers[0] != actual.Numbers[0] {
		report(LibraryWrong, Failure, replace, "needs %s, but %s is really %s", node.Name, path, node.File.Soname)
		return unusable
	}
	hidden := c.hiddenCopy(u, node)
	symbol := c.missingSymbol(u, node, hidden)
	switch {
	case hidden != "" && symbol != "":
		report(LibraryHidden, Failure, replace, "gets %s from %s, which lacks %s and hides %s", describeCopy(path), node.Source, symbol, describeCopy(hidden))
	case hidden != "":
		report(LibraryHidden, Warning, replace, "gets %s from %s, which hides %s", describeCopy(path), node.Source, describeCopy(hidden))
	case symbol != "":
		report(LibraryWrong, Failure, replace, "needs a newer %s: %s lacks %s", node.Name, describeCopy(path), symbol)
	}
	if symbol != "" {
		return unusable
	}
	return found
}

// reportOtherMissing adds one finding for all the missing libraries that are not CUDA's.
func (c *checker) reportOtherMissing(u *unit, absent []*ldso.Node) {
	absent = slices.DeleteFunc(absent, func(node *ldso.Node) bool { // Windows's API sets are not files.
		return strings.HasPrefix(node.Name, "api-ms-") || strings.HasPrefix(node.Name, "ext-ms-")
	})
	if len(absent) == 0 || !c.loader.Native(u.file) || u.owner.isPython() { // Python or another package provides them.
		return
	}
	first := absent[0]
	finding := Finding{
		ID: LibraryMissing, Status: Warning, File: tidy(first.Parent.Path), Subject: first.Name, weight: -1,
		Summary: fmt.Sprintf("needs %s, which the loader cannot find", first.Name), fix: func() string { return c.missingFix(u, first) },
	}
	if len(absent) > 1 {
		finding.Summary += fmt.Sprintf(", nor %d more that are not CUDA's", len(absent)-1)
	}
	switch {
	case !u.usesCUDA:
		finding.Summary += ". That may use CUDA"
	case u.file.Kind == object.Program: // A library may get them from the program that loads it.
		finding.Status = Failure
	}
	u.findings = append(u.findings, finding)
}

func (c *checker) isStub(path string) bool {
	return c.stubs.get(path, func() bool {
		info, _ := binfile.Inspect(path) // The file has been read once already, or is in a wheel.
		return info.Stub || filepath.Base(filepath.Dir(ldso.RealPath(path))) == "stubs"
	})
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
