package exports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/view"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Dirs says where builds find an installation's files. The lists have no directory that the system searches anyway.
type Dirs struct {
	Root, NVCC  string
	IsWheelView bool // Root is a view that has the whole toolkit, arranged as NVIDIA's installer does.

	Bin, Include []string
	Link, Stubs  []string // For the linker. On Windows, Link has the import libraries.
	Load         []string // For the loader. They hold only CUDA's libraries.
	PkgConfig    []string
}

// BuildDirs returns the directories that the exports use, and makes the view that they need.
// If that fails, it returns the installation's own directories with the error.
func BuildDirs(in *discover.Installation, mode ViewMode) (Dirs, error) {
	return newPlanner(in, in.Machine.Environ()).buildDirs(mode)
}

func (p *planner) buildDirs(mode ViewMode) (Dirs, error) {
	own := p.ownDirs()
	if mode == ViewNever || p.paths.Windows || !p.files.Live() {
		return own, nil
	}
	tree, plan := view.New(p.in.Root), p.planPartialView
	if p.in.Layout == discover.Wheels {
		plan = p.planWheelView
	}
	dirsAt := plan(tree, own)
	if dirsAt == nil {
		return own, nil
	}
	dir, err := p.makeView(tree)
	if err != nil {
		return own, fmt.Errorf("cannot make a view of %s: %w", p.in, err)
	}
	return dirsAt(dir), nil
}

func (p *planner) makeView(tree *view.View) (string, error) {
	home, err := store.Locate(p.files)
	if err != nil {
		return "", err
	}
	if err := CheckLoaderDir(home.ViewsDir(), ":;"); err != nil {
		return "", fmt.Errorf("%w, or set %s", err, store.HomeVariable)
	}
	return tree.Make(home, string(p.in.Layout)+"-"+p.in.Version.String())
}

// ownDirs returns the directories to use without a view.
func (p *planner) ownDirs() Dirs {
	dirs := Dirs{
		Root: p.in.Root, NVCC: p.in.NVCC,
		Bin: NotSystem(p.files, p.in.BinPaths), Include: NotSystem(p.files, p.in.IncludePaths),
	}
	if p.paths.Windows {
		dirs.Link = p.in.StubPaths
		return dirs
	}
	dirs.Link, dirs.Stubs = NotSystem(p.files, p.in.LibraryPaths), p.in.StubPaths
	// A general directory would replace the libstdc++ or libssl of every program that the user runs.
	dirs.Load, _ = p.splitGeneral(dirs.Link)
	dirs.PkgConfig, _ = p.splitGeneral(p.pkgConfigDirs())
	return dirs
}

// splitGeneral separates the directories that hold only CUDA's files from those that hold other software too.
func (p *planner) splitGeneral(dirs []string) (dedicated, general []string) {
	for _, dir := range dirs {
		if p.isDedicated(p.in, dir) {
			dedicated = append(dedicated, dir)
		} else {
			general = append(general, dir)
		}
	}
	return dedicated, general
}

// pkgConfigDirs returns the installation's directories of .pc files. NVIDIA's archives spell the name both ways.
func (p *planner) pkgConfigDirs() (dirs []string) {
	if p.in.Layout == discover.Distribution || p.in.Layout == discover.Wheels {
		return nil
	}
	for _, name := range []string{"pkgconfig", "pkg-config", "lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig"} {
		dir := p.paths.Join(p.in.Root, name)
		if len(p.list(dir, func(name string) bool { return strings.HasSuffix(name, ".pc") && cudaNames().isPackageFile(name) })) > 0 &&
			!slices.ContainsFunc(dirs, func(other string) bool { return p.sameFile(other, dir) }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (p *planner) list(dir string, keep func(name string) bool) []string {
	names, _ := p.files.List(dir, keep)
	return names
}

// planWheelView gathers the wheels' files in NVIDIA's tree. It returns the directories to use once the view is made.
func (p *planner) planWheelView(tree *view.View, own Dirs) func(root string) Dirs {
	notPython := func(name string) bool { return !strings.HasPrefix(name, "__") }
	for _, dir := range own.Bin { // A link to the whole directory would take nvcc's "bin/.." out of the view.
		tree.LinkEach("bin", dir, p.list(dir, notPython))
	}
	hasCCCL := false
	for _, dir := range own.Include {
		if p.paths.Base(dir) == "cccl" {
			tree.Link("include/cccl", dir)
			hasCCCL = true
		} else {
			tree.LinkEach("include", dir, p.list(dir, notPython))
		}
	}
	for _, dir := range own.Link {
		p.linkLibraries(tree, dir, isLibraryName)
	}
	addOnsNeedLoader := p.linkAddOns(tree)
	hasStub := p.linkDriverStub(tree)
	if p.in.Libdevice != "" {
		tree.Link("nvvm/libdevice", p.paths.Dir(p.in.Libdevice))
	}
	if cicc, err := p.in.Tool("cicc"); err == nil {
		tree.Link("nvvm/bin", p.paths.Dir(cicc))
	}
	target := "targets/" + cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "sbsa"}[p.files.Arch()], p.files.Arch()) + "-linux"
	tree.Link(target+"/include", "../../include")
	tree.Link(target+"/lib", "../../lib")
	tree.Link("nvvm/lib64", "../lib")
	tree.Link("lib64", "lib")
	if p.in.NVCC == "" && p.in.Version.Exact() { // CMake accepts a toolkit without nvcc only if it has this file.
		tree.Write("version.json", fmt.Sprintf(`{"cuda": {"name": "CUDA SDK", "version": "%s.0"}}`+"\n", p.in.Version))
	}

	return func(root string) Dirs {
		dirs := Dirs{
			Root: root, IsWheelView: true,
			Bin: within(root, "bin", tree.Has("bin")), Link: within(root, "lib", true), Stubs: within(root, "lib/stubs", hasStub),
			Include: slices.Concat(within(root, "include", tree.Has("include")), within(root, "include/cccl", hasCCCL)),
		}
		dirs.Load = slices.Concat(own.Load, within(root, "lib", addOnsNeedLoader))
		if p.in.NVCC != "" {
			dirs.NVCC = root + "/bin/nvcc"
		}
		return dirs
	}
}

// planPartialView gathers only the files that the installation's dedicated directories do not offer to
// builds. It returns the directories to use once the view is made, or nil if no view is needed.
func (p *planner) planPartialView(tree *view.View, own Dirs) func(root string) Dirs {
	include, generalInclude := p.splitGeneral(own.Include)
	link, generalLink := p.splitGeneral(own.Link)
	_, generalPkgConfig := p.splitGeneral(p.pkgConfigDirs())
	addOnsNeedLoader := p.linkAddOns(tree)
	for _, dir := range generalInclude {
		if p.paths.Base(dir) == "cccl" { // It lies in a general directory, but is not one.
			include = append(include, dir)
		} else {
			tree.LinkEach("include", dir, p.list(dir, cudaNames().isHeader))
		}
	}
	for _, dir := range generalLink {
		p.linkLibraries(tree, dir, cudaNames().isLibrary)
	}
	for _, dir := range generalPkgConfig {
		tree.LinkEach("pkgconfig", dir, p.list(dir, cudaNames().isPackageFile))
	}
	hasStub := !p.hasDriverStub() && !p.linksDriver(nil) && p.linkDriverStub(tree)
	if !tree.Has("include") && !tree.Has("lib") && !tree.Has("pkgconfig") && !hasStub {
		return nil
	}
	tree.Link("lib64", "lib") // See checkLinkOrder.

	return func(root string) Dirs {
		own.Include = slices.Concat(include, within(root, "include", tree.Has("include")))
		own.Link = slices.Concat(link, within(root, "lib", tree.Has("lib")))
		own.Load = slices.Concat(own.Load, within(root, "lib", addOnsNeedLoader || len(generalLink) > 0))
		own.Stubs = slices.Concat(own.Stubs, within(root, "lib/stubs", hasStub))
		own.PkgConfig = slices.Concat(own.PkgConfig, within(root, "pkgconfig", tree.Has("pkgconfig")))
		return own
	}
}

// within returns a list of one directory of a view, or none.
func within(root, dir string, wanted bool) []string {
	if !wanted {
		return nil
	}
	return []string{root + "/" + dir}
}

// linkLibraries adds a directory's libraries to the view's lib, each with the bare name that -l needs.
func (p *planner) linkLibraries(tree *view.View, dir string, keep func(name string) bool) {
	files := p.list(dir, func(name string) bool { return keep(name) && fitsMajor(name, p.in.Version.Major) })
	tree.LinkEach("lib", dir, files)
	for _, pair := range missingBareNames(files) {
		tree.Link("lib/"+pair[0], p.paths.Join(dir, pair[1]))
	}
}

// linkAddOns adds the files of the required add-ons, and reports whether programs can load them only through the view.
func (p *planner) linkAddOns(*view.View) (needLoader bool) {
	return false
}

// isInView reports whether a path lies in one of the store's views.
func (p *planner) isInView(path string) bool {
	_, rest, found := strings.Cut(path, "/views/")
	_, inside, _ := strings.Cut(rest, "/")
	return found && host.Exists(p.files, p.paths.Join(strings.TrimSuffix(path, inside), store.ViewOrigin))
}
