package exports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/view"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/store"
)

// Dirs says where builds find an installation's files. The lists have no directory that the system searches anyway.
type Dirs struct {
	Root, NVCC string
	// IsWheelView is true if Root is a view with all of the wheels' files, arranged as NVIDIA's installer would.
	IsWheelView bool

	Bin, Include []string
	Link, Stubs  []string // For the linker. On Windows, Link has the import libraries.
	Load         []string // For the loader. They hold only CUDA's libraries.
	PkgConfig    []string
	Indirect     []string // For -rpath-link. It is empty unless conda's linker is in use.
	XLARoot      string   // The directory with nvvm/libdevice. It is empty unless XLA is in use.

	// generalPkgConfig has the directories in which CUDA's .pc files lie among those of other software. They are used
	// only through a view, which links just CUDA's files.
	generalPkgConfig []string
}

// BuildDirs returns the directories that the exports use, and makes the view that they need.
// If that fails, it returns the installation's own directories with the error.
func BuildDirs(in *discover.Installation, mode ViewMode) (Dirs, error) {
	return newPlanner(in, in.Machine.Environ()).buildDirs(mode)
}

func (p *planner) buildDirs(mode ViewMode) (Dirs, error) {
	own := p.ownDirs()
	forXLA, forCondaLinker := p.usesXLA(), p.usesCondaLinker()
	if forXLA {
		own.XLARoot = p.ownXLARoot()
	}
	if forCondaLinker {
		own.Indirect = own.Load
	}
	if mode == ViewNever || p.paths.Windows || !p.files.Live() {
		return own, nil
	}

	contents := viewContents{p, view.New(p.in.Root)}
	var dirs Dirs
	if p.in.Traits.SonamesOnly {
		dirs = contents.gatherWheels(own)
	} else {
		dirs = contents.gatherMissing(own)
	}
	if forXLA && (dirs.IsWheelView || own.XLARoot == "") {
		contents.linkLibdevice()
		dirs.XLARoot = inView
	}
	if forCondaLinker {
		contents.gatherIndirect(own)
		dirs.Indirect = slices.Concat(dirs.Load, contents.ifFilled("indirect"))
	}
	if !slices.ContainsFunc([]string{"include", "lib", "lib/stubs", "pkgconfig", "nvvm/libdevice", "indirect"}, contents.Has) {
		return own, nil
	}
	root, err := p.makeView(contents.View)
	if err != nil {
		return own, fmt.Errorf("cannot make a view of %s: %w", p.in, err)
	}
	return dirs.rootedAt(root), nil
}

// inView is a placeholder for the root of a view. A view is named by a hash of its contents, so its path is
// not known while we still decide on those. rootedAt fills the real root in.
const inView = "\x00"

func (d Dirs) rootedAt(root string) Dirs {
	complete := func(path string) string { return strings.Replace(path, inView, root, 1) }
	d.Root, d.NVCC, d.XLARoot = complete(d.Root), complete(d.NVCC), complete(d.XLARoot)
	for _, list := range []*[]string{&d.Bin, &d.Include, &d.Link, &d.Stubs, &d.Load, &d.PkgConfig, &d.Indirect} {
		var paths []string
		for _, path := range *list {
			path = complete(path)
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
		*list = paths
	}
	return d
}

func (p *planner) makeView(tree *view.View) (string, error) {
	home, err := store.Locate(p.files)
	if err != nil {
		return "", err
	}
	if err := search.CheckDir(home.ViewsDir(), ":;"); err != nil {
		return "", fmt.Errorf("%w, or set %s", err, store.HomeVariable)
	}
	return tree.Make(home, string(p.in.Layout)+"-"+p.in.Version.String())
}

// ownDirs returns the directories to use without a view.
func (p *planner) ownDirs() Dirs {
	dirs := Dirs{
		Root: p.in.Root, NVCC: p.in.NVCC,
		Bin: p.notSystem(p.in.BinPaths), Include: p.notSystem(p.in.IncludePaths),
	}
	if p.paths.Windows {
		dirs.Link = p.in.StubPaths
		return dirs
	}
	dirs.Link, dirs.Stubs = p.notSystem(p.in.LibraryPaths), p.in.StubPaths
	// On LD_LIBRARY_PATH, a general directory would replace the libstdc++ or libssl of every program that the user runs.
	dirs.Load, _ = p.splitGeneral(dirs.Link)
	dirs.PkgConfig, dirs.generalPkgConfig = p.splitGeneral(p.pkgConfigDirs())
	return dirs
}

// splitGeneral separates the directories that hold only CUDA's files from those that hold other software too.
func (p *planner) splitGeneral(dirs []string) (dedicated, general []string) {
	for _, dir := range dirs {
		if p.isOwnDedicated(dir) {
			dedicated = append(dedicated, dir)
		} else {
			general = append(general, dir)
		}
	}
	return dedicated, general
}

// isOwnDedicated is isDedicated for a directory of the chosen installation, or of one of its add-ons.
func (p *planner) isOwnDedicated(dir string) bool {
	for _, addOn := range outsideAddOns(p.in) {
		switch dir {
		case p.paths.Dir(addOn.Library):
			return !p.holdsOtherLibraries(dir)
		case addOn.Include:
			names := namesOf(addOn.Name.Row())
			return len(p.list(dir, func(name string) bool { return !names.isHeader(name) && !isPythonFile(name) })) == 0
		}
	}
	return p.isDedicated(p.in, dir)
}

// outsideAddOns returns the required add-ons that are not among the toolkit's own files.
func outsideAddOns(in *discover.Installation) []discover.AddOn {
	return slices.DeleteFunc(slices.Clone(in.AddOns), func(addOn discover.AddOn) bool { return addOn.Inside })
}

func withoutAddOns(in *discover.Installation, dirs []string) []string {
	for _, addOn := range outsideAddOns(in) {
		libraryDir := host.Paths(in.Machine).Dir(addOn.Library)
		dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return dir == addOn.Include || dir == libraryDir })
	}
	return dirs
}

// pkgConfigDirs returns the installation's directories of .pc files. Some of NVIDIA's archives call theirs
// pkg-config, and others pkgconfig.
func (p *planner) pkgConfigDirs() (dirs []string) {
	if p.in.Traits.SystemPaths || p.in.Traits.SonamesOnly {
		return nil
	}
	for _, name := range []string{"pkgconfig", "pkg-config", "lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig"} {
		dir := p.paths.Join(p.in.Root, name)
		if len(p.list(dir, cudaNames().isPackageFile)) > 0 && !p.hasSameFile(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func (p *planner) list(dir string, keep func(name string) bool) []string {
	names, _ := p.files.List(dir, keep)
	return names
}
