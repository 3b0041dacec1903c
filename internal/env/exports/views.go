package exports

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/view"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// viewContents decides what goes into an installation's view.
type viewContents struct {
	*planner
	*view.View
}

// gatherWheels arranges all of the wheels' files as NVIDIA's installer does, and returns the directories to use then.
func (c viewContents) gatherWheels(own Dirs) Dirs {
	isNotPythonFile := func(name string) bool { return !isPythonFile(name) }
	addOnInclude, addOnLoad := c.gatherAddOns()
	// nvcc finds the toolkit as "bin/..". If bin itself were a link, that would lead out of the view.
	for _, dir := range own.Bin {
		c.LinkEach("bin", dir, c.list(dir, isNotPythonFile))
	}
	var cccl []string
	for _, dir := range withoutAddOns(c.in, own.Include) {
		if c.paths.Base(dir) == "cccl" {
			c.Link("include/cccl", dir)
			cccl = []string{inView + "/include/cccl"}
		} else {
			c.LinkEach("include", dir, c.list(dir, isNotPythonFile))
		}
	}
	for _, dir := range withoutAddOns(c.in, own.Link) {
		c.linkLibraries(dir, isLibraryName)
	}
	c.linkDriver()
	c.linkNVVM()
	target := "targets/x86_64-linux"
	if c.files.Arch() == "arm64" {
		target = "targets/sbsa-linux"
	}
	c.Link(target+"/include", "../../include")
	c.Link(target+"/lib", "../../lib")
	c.Link("lib64", "lib")

	dirs := Dirs{
		Root: inView, IsWheelView: true,
		Bin: c.ifFilled("bin"), Include: slices.Concat(c.ifFilled("include"), cccl, addOnInclude),
		Link: c.ifFilled("lib"), Stubs: c.ifFilled("lib/stubs"),
		// The loader gets the real directories, because the libraries find each other by an rpath relative to $ORIGIN.
		Load: slices.Concat(withoutAddOns(c.in, own.Load), addOnLoad),
	}
	if c.in.NVCC != "" {
		dirs.NVCC = inView + "/bin/nvcc"
	} else if c.in.Version.Exact() { // CMake accepts a toolkit without nvcc only if it has this file.
		c.Write("version.json", fmt.Sprintf(`{"cuda": {"name": "CUDA SDK", "version": "%s.0"}}`+"\n", c.in.Version))
	}
	return dirs
}

// linkNVVM adds the directory nvvm, which nvcc, Numba and XLA read.
func (c viewContents) linkNVVM() {
	c.linkLibdevice()
	if dir := c.firstHolder(c.in.ToolPaths, "cicc"); dir != "" {
		c.Link("nvvm/bin", dir)
	}
	library, err := c.in.Library("nvvm")
	if err != nil {
		return
	}
	// Numba looks in CUDA_HOME only for a name with a version, and the CUDA 12 wheel has only libnvvm.so.
	// The soname has been libnvvm.so.4 since CUDA 11.2.
	c.Link("nvvm/lib64/libnvvm.so", library)
	c.Link("nvvm/lib64/libnvvm.so.4", library)
}

// linkLibdevice links the file alone, because conda's old cudatoolkit keeps it among all other libraries.
func (c viewContents) linkLibdevice() {
	if c.in.Libdevice != "" && !c.Has("nvvm/libdevice") {
		c.Link("nvvm/libdevice/"+c.paths.Base(c.in.Libdevice), c.in.Libdevice)
	}
}

// gatherMissing makes a partial view: it links only the files that builds cannot get from a dedicated directory.
// It returns the directories to use with that view.
func (c viewContents) gatherMissing(own Dirs) Dirs {
	include, generalInclude := c.splitGeneral(withoutAddOns(c.in, own.Include))
	link, generalLink := c.splitGeneral(withoutAddOns(c.in, own.Link))
	addOnInclude, addOnLoad := c.gatherAddOns()
	for _, dir := range generalInclude {
		if c.paths.Base(dir) == "cccl" { // include/cccl holds only CUDA's files, even if include is general.
			include = append(include, dir)
		} else {
			c.LinkEach("include", dir, c.list(dir, cudaNames().isHeader))
		}
	}
	load := slices.Clone(link)
	for _, dir := range generalLink {
		c.linkLibraries(dir, cudaNames().isLibrary)
		load = append(load, inView+"/lib")
	}
	for _, dir := range own.generalPkgConfig {
		c.LinkEach("pkgconfig", dir, c.list(dir, cudaNames().isPackageFile))
	}
	if c.firstHolder(own.Stubs, driverLink) == "" && !c.linksDriver(own.Link) {
		c.linkDriver()
	}
	if c.Has("lib") {
		// On Fedora, gcc prefers a directory to the system's only if it is also called lib64: see checkLinkOrder.
		c.Link("lib64", "lib")
	}

	dirs := own
	dirs.Include = slices.Concat(include, addOnInclude, c.ifFilled("include"))
	dirs.Link, dirs.Stubs = slices.Concat(link, c.ifFilled("lib")), slices.Concat(own.Stubs, c.ifFilled("lib/stubs"))
	dirs.Load = slices.Concat(load, addOnLoad)
	dirs.PkgConfig = slices.Concat(own.PkgConfig, c.ifFilled("pkgconfig"))
	return dirs
}

// gatherAddOns links the required add-ons that lie outside the toolkit and the system's directories. Their libraries
// always go into the view: a wheel has no bare libcudnn.so, and gcc prefers the system's copy to one in a
// directory that is not called lib. It returns the add-ons' dedicated header directories, and the directories
// that the loader needs for them.
func (c viewContents) gatherAddOns() (include, load []string) {
	for _, addOn := range outsideAddOns(c.in) {
		addOn, names := c.behindView(addOn), namesOf(addOn.Name.Row())
		for _, dir := range c.notSystem([]string{addOn.Include}) {
			if slices.Contains(c.in.IncludePaths, dir) && c.isOwnDedicated(dir) && !c.in.Traits.SonamesOnly {
				include = append(include, dir)
			} else if dir != "" {
				c.LinkEach("include", dir, c.list(dir, names.isHeader))
			}
		}
		for _, dir := range c.notSystem([]string{c.paths.Dir(addOn.Library)}) {
			stem, _, _ := strings.Cut(c.paths.Base(addOn.Library), ".so")
			// Link the chosen file itself: in dir, libcudnn.so may be a link to another release of the add-on.
			c.Link("lib/"+stem+".so", addOn.Library)
			c.linkLibraries(dir, names.isLibrary)
			if !slices.Contains(c.in.LibraryPaths, dir) || !c.isOwnDedicated(dir) {
				dir = inView + "/lib"
			}
			load = append(load, dir)
		}
	}
	return include, load
}

// behindView returns an add-on's real files if the search has found it in the view of earlier exports.
// Without this, each run of the exports would make a new view, with links into the one before.
func (c viewContents) behindView(addOn discover.AddOn) discover.AddOn {
	if target, err := c.files.Readlink(addOn.Library); err == nil && c.isInView(addOn.Library) {
		addOn.Library = target
	}
	if c.isInView(addOn.Include) {
		if target, err := c.files.Readlink(c.paths.Join(addOn.Include, addOn.Name.Row().Headers[0])); err == nil {
			addOn.Include = c.paths.Dir(target)
		}
	}
	return addOn
}

// linkLibraries adds a directory's libraries to lib, each with the bare name that -l needs.
func (c viewContents) linkLibraries(dir string, keep func(name string) bool) {
	files := c.list(dir, func(name string) bool { return keep(name) && fitsMajor(name, c.in.Version.Major) })
	c.LinkEach("lib", dir, files)
	targets := missingBareNames(files)
	for _, bare := range slices.Sorted(maps.Keys(targets)) {
		c.Link("lib/"+bare, c.paths.Join(dir, targets[bare]))
	}
}

// linkDriver adds a file for -lcuda: the driver itself, or else another toolkit's stub.
// That does not mix toolkits, because a program records only the name libcuda.so.1 from it.
func (c viewContents) linkDriver() {
	stubs := slices.Concat(c.lists.Split(c.env.Getenv("LIBRARY_PATH")), []string{"/usr/local/cuda/lib64/stubs"})
	if driver, _ := c.findDriver(c.env.Getenv(loaderPath)); driver.Path != "" {
		c.Link("lib/stubs/"+driverLink, driver.Path)
	} else if dir := c.firstHolder(stubs, driverLink); dir != "" {
		c.LinkEach("lib/stubs", dir, []string{driverLink})
	}
}

// ifFilled returns a list with the path of one directory of the view, such as "lib". The list is empty if the view has
// nothing in that directory.
func (c viewContents) ifFilled(dir string) []string {
	if !c.Has(dir) {
		return nil
	}
	return []string{inView + "/" + dir}
}

// isPythonFile recognises __init__.py and __pycache__, which wheels have in every directory.
func isPythonFile(name string) bool {
	return strings.HasPrefix(name, "__") && strings.Contains(name, "py")
}

// isInView reports whether a path is a view, or lies in one.
func (p *planner) isInView(path string) bool {
	at := strings.LastIndex(path, "/views/") + len("/views/")
	if at < len("/views/") {
		return false
	}
	name, _, _ := strings.Cut(path[at:], "/")
	return host.Exists(p.files, p.paths.Join(path[:at], name, store.ViewOrigin))
}
