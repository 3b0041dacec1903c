package inspect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
)

// missingFix says where a copy of a library is, or else how to get one.
func (c *checker) missingFix(u *unit, node *ldso.Node) string {
	id := needs.Identify(node.Name)
	switch {
	case u.owner.isWheel:
		return c.wheelFix(u, node)
	case c.SelfContained && id.IsCUDA() && c.collection:
		return "cuda-env bundle " + c.word(c.input) + c.linkerOptionForBundle(node)
	case c.SelfContained:
		return "copy it into the release, beside the file that needs it" + c.linkerOptionFor(node, filepath.Dir(node.Parent.Path), "\nand ")
	}
	path := c.copyElsewhere(u, node, nil)
	switch {
	case path == "":
		return c.installFix(u, node)
	case u.owner.site != "" && id.Row != nil && !needs.IsWithin(path, u.owner.site):
		// A copy outside the Python environment works only while LD_LIBRARY_PATH is set, so prefer to install the
		// library.
		return c.installFix(u, node) + "\nor " + c.useCopy(u, path)
	}
	return c.useCopy(u, path)
}

// linkerOptionForBundle returns the linker option to use after "cuda-env bundle". It returns "" if the RPATH or RUNPATH
// of the file that needs the library already names cuda/lib.
func (c *checker) linkerOptionForBundle(node *ldso.Node) string {
	looksThere := func(entry string) bool { return strings.HasSuffix(strings.TrimRight(entry, "/"), "/cuda/lib") }
	if slices.ContainsFunc(slices.Concat(node.Parent.File.RPath, node.Parent.File.RunPath), looksThere) {
		return ""
	}
	return c.linkerOptionFor(node, filepath.Join(c.input, "cuda/lib"), "\nand ")
}

// linkerOptionFor returns advice such as "link app with -Wl,...,-rpath,$ORIGIN/lib", with the text before in front of
// it. That option makes node.Parent search dir, even after both are moved together. The result is "" for a Windows
// file, because Windows has no such option.
func (c *checker) linkerOptionFor(node *ldso.Node, dir, before string) string {
	asker := node.Parent
	relative, err := filepath.Rel(filepath.Dir(ldso.RealPath(ldso.Absolute(asker.Path))), ldso.RealPath(ldso.Absolute(dir)))
	if err != nil || asker.File.OS != "linux" {
		return ""
	}
	// --disable-new-dtags gives an RPATH, which unlike a RUNPATH also serves the libraries that the file loads.
	option := "-Wl,--disable-new-dtags,-rpath," + strings.TrimSuffix("$ORIGIN/"+filepath.ToSlash(relative), "/.")
	return before + "link " + filepath.Base(asker.Path) + " with " + cmdline.Quote(option)
}

// reachFix is for a program that does not find a library of its own directory or package.
func (c *checker) reachFix(u *unit, node *ldso.Node) string {
	dir := filepath.Dir(node.Path)
	link := c.linkerOptionFor(node, dir, "")
	switch {
	case link == "":
		return "put it beside " + filepath.Base(u.path)
	case c.SelfContained || u.owner.isWheel:
		return link
	}
	return link + ", or:\n" + c.prependDir(dir)
}

// doubtFix returns the fix for a library with a dependency that the loader cannot find by itself. It works only if the
// program has loaded that dependency earlier, and running doctor shows whether it has.
func (c *checker) doubtFix(u *unit, node *ldso.Node) string {
	fix := "to find out, run: " + c.doctorCommand(u)
	if u.owner.isWheel {
		fix = "to find out, install it and run: " + c.doctorCommand(u)
	}
	if node.Source == fromSibling {
		fix += c.linkerOptionFor(node, filepath.Dir(node.Path), "\nto be sure, ")
	}
	return fix
}

// doctorCommand returns the command that loads a library for real, and watches the loader.
func (c *checker) doctorCommand(u *unit) string {
	return "cuda-env doctor -- " + c.commandThatLoads(u)
}

// commandThatLoads returns a command that loads a unit: "python -c 'import ...'" for a file of a Python package, and
// the placeholder YOUR_PROGRAM for any other.
func (c *checker) commandThatLoads(u *unit) string {
	root, python := u.owner.site, "python"
	if u.owner.isWheel {
		root = u.owner.dir
	} else if root != "" && !slices.Contains(c.activeSites(), root) {
		// The package is not in the active Python, so name the interpreter of its own environment.
		if own := filepath.Join(root, "../../../bin/python"); fileExists(own) {
			python = own
		}
	}
	inside, err := filepath.Rel(ldso.Absolute(root), ldso.Absolute(u.path))
	if root == "" || err != nil {
		return "YOUR_PROGRAM"
	}
	names := strings.Split(filepath.ToSlash(inside), "/")
	if symbols := c.loader.Symbols(u.nodes[0]); symbols == nil || !symbols.PythonModule {
		// The file is no extension module and cannot be imported. Import its top-level package, which may load it with
		// ctypes.
		names = names[:1]
	}
	for i := range names {
		names[i], _, _ = strings.Cut(names[i], ".")
	}
	return c.word(python) + " -c " + c.word("import "+strings.Join(names, "."))
}

// copyElsewhere looks for a usable copy of a library in places where the loader does not look, and returns "" if there
// is none. The copy must define the symbols in lacks, and all others that the unit is known to take from that library.
func (c *checker) copyElsewhere(u *unit, node *ldso.Node, lacks []ldso.Unresolved) string {
	paths := []string{c.environmentCopy(u, node.Name)}
	for _, sibling := range c.siblings[strings.ToLower(node.Name)] {
		paths = append(paths, filepath.Join(filepath.Dir(ldso.Absolute(sibling.path)), node.Name))
	}
	paths = append(paths, filepath.Join(filepath.Dir(ldso.Absolute(u.path)), node.Name))
	paths = append(paths, c.copies.get(node.Name, func() []string { return c.copiesOnMachine(node.Name) })...)
	majors := u.majors()
	for _, path := range paths {
		file, err := c.loader.Read(path)
		if err != nil || file == node.File || file.Arch != u.file.Arch || c.isStub(path) {
			continue
		}
		other := &ldso.Node{Name: node.Name, Copy: ldso.Copy{Path: path}, Parent: node.Parent, File: file}
		isTooNew := len(majors) > 0 && cudaMajor(other) > slices.Max(majors)
		if !isTooNew && c.supplies(path, lacks) && c.supplies(path, c.importsFrom(u, node.Name)) {
			return path
		}
	}
	return ""
}

// importsFrom returns the symbols that a unit's files are known to take from a library.
func (c *checker) importsFrom(u *unit, library string) []ldso.Unresolved {
	var imports []ldso.Unresolved
	for _, node := range u.nodes {
		if node.File == nil || !slices.Contains(node.File.Needed, library) || c.loader.Symbols(node) == nil {
			continue
		}
		for _, wanted := range c.loader.Symbols(node).Imports {
			// Skip the system's libraries, whose symbols move: glibc 2.34 took those of libpthread into libc.
			if wanted.Library == library && !isBasic(library) {
				imports = append(imports, ldso.Unresolved{Import: wanted})
			}
		}
	}
	return imports
}

// copiesOnMachine returns the files of a name in the driver's directory, or in the toolkits and the active Python environment.
func (c *checker) copiesOnMachine(name string) []string {
	id := needs.Identify(name)
	if id.FromDriver {
		if driver, err := discover.Driver(c.Machine); err == nil {
			return []string{filepath.Join(filepath.Dir(driver), name)}
		}
	}
	var paths []string
	if id.IsCUDA() {
		paths = discover.NewSurvey(c.Machine).Copies(name)
	}
	for _, site := range c.activeSites() { // Packages such as torch bundle libraries too.
		paths = append(paths, c.copyInSite(site, name))
	}
	return paths
}

// replaceFix says how to get the loader past a bad copy of a library. lacks is empty unless the copy lacks symbols.
func (c *checker) replaceFix(u *unit, node *ldso.Node, lacks []ldso.Unresolved) string {
	dir := filepath.Dir(node.Path)
	switch {
	case node.Source == search.Preload:
		return "remove it from LD_PRELOAD"
	case node.Source == search.PreloadFile:
		return "remove it from /etc/ld.so.preload"
	case isFromVariable(node):
		if fix := c.variableFix(u, node, lacks); fix != "" {
			return fix
		}
	case isOwn(node.Copy) && c.isStub(node.Path):
		return fmt.Sprintf("link it again without %s in its %s", tidy(dir), node.Source)
	}
	id := needs.Identify(node.Name)
	inPackage := u.owner.site != "" && needs.IsWithin(tidy(node.Path), u.owner.site)
	// LD_LIBRARY_PATH does not override an RPATH, and the C library must be of the same release as the loader.
	canOverride := node.Source != search.RPath && !isGlibc(lacks) && !c.SelfContained && !u.owner.isWheel
	if inPackage {
		return c.reinstallFix(u, node, lacks)
	}
	if path := c.copyElsewhere(u, node, lacks); path != "" && canOverride {
		return c.useCopy(u, path)
	}
	switch {
	case isGlibc(lacks):
		return "run it on a newer system or in a container of one, or build it on a system as old as this one"
	case strings.HasPrefix(node.Name, "libstdc++"):
		return "get the libstdc++ of a newer gcc (conda-forge's package is libstdcxx), or build it with an older g++"
	case id.FromDriver && len(lacks) > 0:
		return "update the driver"
	case id.Component() != "" && len(lacks) > 0 && canOverride:
		return c.installFix(u, node)
	}
	return "replace " + tidy(node.Path) + " with a complete copy of the release that it was built with, or a newer one"
}

func isGlibc(lacks []ldso.Unresolved) bool {
	return len(lacks) > 0 && strings.HasPrefix(lacks[0].Version, "GLIBC_")
}

// variableFix returns the change to LD_LIBRARY_PATH or PATH after which the loader takes a good copy, or "" if there is none.
func (c *checker) variableFix(u *unit, node *ldso.Node, lacks []ldso.Unresolved) string {
	dir := filepath.Dir(node.Path)
	better := c.hiddenCopy(u, node)
	if len(lacks) > 0 {
		better = c.laterCopyWith(u, node, lacks)
	}
	others := slices.DeleteFunc(c.otherCopies(u, node), func(other ldso.Copy) bool { return filepath.Dir(other.Path) == dir })
	// Prefer to remove the directory from the variable. That is not enough if a later entry has another copy, which the
	// loader would then take. In that case, put the directory of the good copy first.
	hasSuccessor := slices.ContainsFunc(others, func(other ldso.Copy) bool { return other.Source == node.Source })
	switch {
	case better != "" && hasSuccessor:
		return c.prependDir(filepath.Dir(better))
	case better != "", len(lacks) == 0 && (len(others) > 0 || needs.Identify(node.Name).FromDriver):
		return c.removeDir(dir)
	}
	return ""
}

func (c *checker) useCopy(u *unit, path string) string {
	dir := filepath.Dir(path)
	if u.file.Kind == object.Library && u.nodes[0].IsPYD() {
		return fmt.Sprintf("use the copy at %s: before the import, call os.add_dll_directory(%q)", path, dir)
	}
	return "use the copy at " + path + "\n" + c.prependDir(dir)
}

func (c *checker) word(text string) string {
	return cmdline.QuoteForAnyShell(text, c.Machine.OS() == "windows")
}

func (c *checker) prependDir(dir string) string {
	if command := ldso.PrependCommand(c.Machine.OS() == "windows", dir); command != "" {
		return command
	}
	return "rename " + dir + ", because LD_LIBRARY_PATH cannot hold that name, and inspect again"
}

func (c *checker) removeDir(dir string) string {
	variable := host.LoaderVariable(c.Machine)
	entries := search.SplitLibraryPath(c.Machine.Getenv(variable))
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return ldso.RealPath(cmp.Or(entry, ".")) == ldso.RealPath(dir) })
	switch {
	case c.Machine.OS() == "windows", len(kept) == len(entries): // No entry matches if the directory comes from $ORIGIN or $LIB.
		return "remove " + dir + " from " + variable
	case len(kept) == 0:
		return "unset LD_LIBRARY_PATH"
	}
	return "export LD_LIBRARY_PATH=" + cmdline.Quote(strings.Join(kept, ":"))
}
