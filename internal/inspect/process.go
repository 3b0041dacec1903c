package inspect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// load works out the files that are in a process together with a unit, and whether any of them uses CUDA.
func (c *checker) load(u *unit) {
	u.framework = c.frameworkOf(u)
	u.nodes = c.loader.Load(u.path, u.file, func(parent *ldso.Node, name string, found ldso.Copy) ldso.Copy {
		return c.choose(u, parent, name, found)
	})
	u.shown = map[*ldso.Node]bool{}
	for _, node := range u.nodes {
		isCUDALibrary := needs.Identify(node.Name).IsCUDA() && (node.Parent != nil || u.file.Kind == object.Library)
		hasKernels := node.File != nil && len(node.File.Modules) > 0
		if isCUDALibrary || hasKernels {
			u.usesCUDA = true
			for link := node; link != nil; link = link.Parent {
				u.shown[link] = true
			}
		}
	}
	if driver := c.driverOf(u); driver != nil && (driver.Path != "" || c.needsDriver()) {
		u.driver = driver
		u.nodes = append(u.nodes, driver)
		u.shown[driver] = true
	}
}

// choose returns the file that a unit gets when parent asks for name. found is the loader's own answer, which choose
// may replace: it is the unit's ldso.Override.
//
// A library is always loaded into a running process, which may already hold what the library needs. We rely on that
// only for the libraries of a framework that the unit links, such as PyTorch. If the unit's own package or another
// installed package has a copy, the result gets the source fromSibling or fromEnvironment, which means "may load".
func (c *checker) choose(u *unit, parent *ldso.Node, name string, found ldso.Copy) ldso.Copy {
	onThisMachine := found
	if c.SelfContained || u.owner.isWheel {
		found = c.onAnotherMachine(parent, name)
	} else if inherited := c.fromPythonsRPath(u, parent, name); inherited.Path != "" && found.Source != search.RPath {
		found = inherited
	} else if found.Path == "" {
		found = besidePythonOnWindows(u, name)
	}
	if loaded := u.framework.loaded[strings.ToLower(name)]; loaded != nil {
		if file, _ := c.loader.Read(found.Path); file != loaded.File {
			return ldso.Copy{Path: loaded.Path, Source: fromFramework}
		}
	}
	id := needs.Identify(name)
	switch {
	case found.Path != "":
		return found
	case id.FromDriver && c.SelfContained:
		return ldso.Copy{}
	case id.FromDriver:
		return onThisMachine
	}
	if path := c.ownCopy(u, name); path != "" {
		return ldso.Copy{Path: path, Source: fromSibling}
	}
	if r, ok := u.owner.requirements.bring(name, u.file.OS); ok && r.OnlyWithExtra() == "" {
		return ldso.Copy{Source: fromRequirement}
	}
	if path := c.environmentCopy(u, name); path != "" && c.loader.Native(u.file) && (!c.SelfContained || c.carries(path)) {
		return ldso.Copy{Path: path, Source: fromEnvironment}
	}
	if c.SelfContained {
		return ldso.Copy{}
	}
	return onThisMachine
}

// isUnreached reports whether a copy of a library exists in the input or its Python environment, but in a directory
// where the loader does not look.
func isUnreached(node *ldso.Node) bool {
	return node.Source == fromSibling || node.Source == fromEnvironment
}

// ownCopy returns the library of this name in the unit's own wheel, installed package or directory tree, or "".
func (c *checker) ownCopy(u *unit, name string) string {
	for _, sibling := range c.siblings[strings.ToLower(name)] {
		sameSystem := sibling.file.Arch == u.file.Arch && sibling.file.OS == u.file.OS
		if sibling.owner == u.owner && sameSystem && (!c.SelfContained || c.carries(sibling.path)) {
			return ldso.Absolute(sibling.path)
		}
	}
	if u.owner.site == "" || c.SelfContained {
		return ""
	}
	// The input may be only a part of the package.
	files := c.packageFiles.get(u.owner.dir, func() []string {
		files, _ := needs.Files(u.owner.dir, func(string, error) {})
		return files
	})
	index := slices.IndexFunc(files, func(file string) bool { return strings.EqualFold(filepath.Base(file), name) })
	if index < 0 {
		return ""
	}
	return files[index]
}

func (c *checker) needsDriver() bool { return c.Hardware != nil && !c.Assumed && !c.SelfContained }

// driverOf returns the driver's library for a file that uses CUDA and does not link it. The runtime opens it by name.
func (c *checker) driverOf(u *unit) *ldso.Node {
	name := cudalib.DriverName(u.file.OS == "windows")
	if !u.usesCUDA || !u.file.Kind.Loadable() || !c.loader.Native(u.file) || u.owner.isWheel || ldso.NodeFor(u.nodes, name) != nil {
		return nil
	}
	caller := u.nodes[0]
	for _, node := range u.nodes {
		if node.File != nil && needs.Identify(node.Name).Stem == cudalib.Runtime {
			caller = node
		}
	}
	return c.loader.Find(caller, name, func(parent *ldso.Node, name string, found ldso.Copy) ldso.Copy {
		return c.choose(u, parent, name, found)
	})
}
