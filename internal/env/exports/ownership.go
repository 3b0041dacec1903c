package exports

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// NotSystem returns the directories that the system does not search anyway. Naming one that it
// does would move all of its other programs, headers or libraries to the front.
func NotSystem(machine host.Machine, dirs []string) []string {
	return notSystem(dirs, func(dir string) string { return host.RealPath(machine, dir) })
}

func (p *planner) notSystem(dirs []string) []string { return notSystem(dirs, p.survey.RealPath) }

func notSystem(dirs []string, resolve func(string) string) []string {
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return isSystem(dir) || isSystem(resolve(dir)) })
}

func isSystem(dir string) bool {
	switch strings.TrimPrefix(dir, "/usr") {
	case "/bin", "/include", "/local/include":
		return true
	}
	return search.IsSystemDir(dir)
}

// isSystemPrograms reports whether dir is a standard entry of PATH that isSystem does not cover. The exports never
// remove such an entry, even if it has another toolkit's nvcc.
func isSystemPrograms(dir string) bool {
	return slices.Contains([]string{"/usr/local/bin", "/usr/local/sbin", "/usr/sbin", "/sbin", "/usr/games", "/usr/local/games"}, dir)
}

// RivalOn returns the first entry of a list variable that belongs only to another installation, or "".
func RivalOn(in *discover.Installation, variable string) string {
	p := newPlanner(in, in.Machine.Environ())
	for _, dir := range p.lists.Split(in.Machine.Getenv(variable)) {
		if p.isRival(dir) {
			return dir
		}
	}
	return ""
}

func (p *planner) isRival(dir string) bool { return len(p.rivalsAt(dir)) > 0 }

// rivalsAt returns the rivals that a directory belongs to. It returns none if the directory also belongs to the chosen
// installation, or if it holds other software too.
func (p *planner) rivalsAt(dir string) []*discover.Installation {
	if !p.paths.IsAbs(dir) || isSystem(dir) || isSystemPrograms(dir) {
		return nil
	}
	owners := p.survey.Owners(dir)
	hasItToItself := func(owner *discover.Installation) bool { return p.isDedicated(owner, dir) }
	if slices.ContainsFunc(owners, p.in.Is) || !slices.ContainsFunc(owners, hasItToItself) {
		return nil
	}
	return owners
}

// isDedicated reports whether one of an installation's directories holds nothing else that the user
// may need. When in doubt it returns false: the directory then stays where it is, and off LD_LIBRARY_PATH.
func (p *planner) isDedicated(owner *discover.Installation, dir string) bool {
	resolved := p.survey.RealPath(dir)
	inside, isInside := p.paths.Within(owner.Root, resolved)
	top, _, _ := strings.Cut(inside, "/")
	isListed := p.hasSameFile(slices.Concat(owner.BinPaths, owner.IncludePaths, owner.LibraryPaths, owner.StubPaths), resolved)
	switch {
	case strings.Contains("/"+inside, "/compat"):
		// A compat directory holds a newer driver, which the chosen toolkit may need too.
		return false
	case top == "targets" || top == "nvvm" || p.isStubs(resolved) || p.isInView(dir):
		return true
	case owner.Traits.SystemPaths:
		return startsWithAny(inside+"/", "lib/nvidia-cuda-toolkit/", "lib/cuda/", "include/cuda/", "include/cccl/")
	case owner.Traits.SharedRoot:
		return false
	case owner.Traits.InEnvironment:
		// People use an add-on's wheel, such as nvidia/cudnn, with any toolkit. So its directory must stay on a path
		// even if it lies among a rival's wheels.
		row := component.Name(p.paths.Base(p.paths.Dir(resolved))).Row()
		return isListed && (row == nil || row.AddOn == nil || p.in.Is(owner))
	case p.isGeneralPrefix(owner.Root):
		return false
	case p.isToolkitDirectory(owner):
		return isInside || isListed
	}
	libraryDirs := withoutAddOns(owner, owner.LibraryPaths)
	return isListed && len(libraryDirs) > 0 && !slices.ContainsFunc(libraryDirs, p.holdsOtherLibraries)
}

func (p *planner) isStubs(dir string) bool {
	return p.paths.Base(dir) == "stubs" || p.paths.Base(p.paths.Dir(dir)) == "stubs" // EasyBuild has stubs/lib64.
}

func (p *planner) isGeneralPrefix(root string) bool {
	home := p.env.Getenv("HOME")
	return root == "/usr/local" || p.sameFile(home, root) || p.sameFile(p.paths.Join(home, ".local"), root)
}

// isToolkitDirectory reports whether a root was made for a toolkit, and not for an application that bundles CUDA's libraries.
func (p *planner) isToolkitDirectory(in *discover.Installation) bool {
	name := strings.ToLower(p.paths.Base(in.Root))
	if in.Traits.LinkTree { // Nix's cuda-merged is a toolkit. A Nix profile, which has all of a user's packages, is not.
		return strings.Contains(name, "-cuda")
	}
	_, isNumbered := version.Numbers(strings.TrimPrefix(name, "cuda-"))
	hasNVVM := host.Exists(in.Machine, p.paths.Join(in.Root, "nvvm"))
	isCalledCUDA := name == "cuda" || isNumbered && strings.HasPrefix(name, "cuda-")
	parentIsCalledCUDA := strings.EqualFold(p.paths.Base(p.paths.Dir(in.Root)), "cuda") // As in CUDA\v12.4.
	return hasNVVM || isCalledCUDA || parentIsCalledCUDA
}

// holdsOtherLibraries reports whether a directory has a shared library or a Windows program that is not part of CUDA.
func (p *planner) holdsOtherLibraries(dir string) bool {
	others, err := p.files.List(dir, func(name string) bool {
		name = strings.ToLower(name)
		isBinary := strings.Contains(name, ".so") || strings.HasSuffix(name, ".dll") || strings.HasSuffix(name, ".exe")
		return isBinary && (!cudaNames().hasPrefix(strings.TrimPrefix(name, "lib")) || strings.HasPrefix(name, "libcuda."))
	})
	return err != nil || len(others) > 0
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func (p *planner) sameFile(a, b string) bool {
	return p.paths.IsAbs(a) && (a == b || p.paths.Equal(p.survey.RealPath(a), p.survey.RealPath(b)))
}

func (p *planner) hasSameFile(list []string, file string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return p.sameFile(entry, file) })
}
