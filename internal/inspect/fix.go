package inspect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/pyenv"
)

func updateDriver(need version.Version, file *object.File) string {
	if least := leastDriver(need, file); least.Number != "" {
		return "update the driver to " + least.Number + " or newer"
	}
	return "update the driver to one for CUDA " + need.String()
}

func kernelsFix(u *unit, node *ldso.Node, gpu compat.Capability) string {
	// A file's major is known, but not its minor. So name the first release unless the whole major has the GPU.
	toolkit, major := "", cudaMajor(node)
	if last := gpu.LastRelease(); last.Known() && (major == 0 || major > last.Major) {
		toolkit = "CUDA " + last.String() + " or older"
	} else if first := gpu.FirstRelease(); first.Compare(version.Version{Major: max(major, 12)}) > 0 {
		toolkit = "CUDA " + first.String() + " or newer"
	}
	if needs.Identify(node.Name).IsCUDA() {
		return "use a release of it that supports this GPU" + inParentheses(toolkit)
	}
	rebuild := "rebuild it with " + compat.Code{Capability: gpu}.Gencode()
	if toolkit != "" {
		rebuild += ", which needs " + toolkit
	}
	if u.owner.site != "" {
		return fmt.Sprintf("install a build of the package for this GPU, or %s", rebuild)
	}
	return rebuild
}

func inParentheses(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// missingFix says where a copy of a library is, or else which package has it.
func (c *checker) missingFix(u *unit, node *ldso.Node) string {
	id := needs.Identify(node.Name)
	if u.owner.isWheel && id.Row != nil {
		if r, ok := u.owner.requirements.bring(id, u.file.OS); ok {
			return fmt.Sprintf("install the wheel with its extra [%s]", r.OnlyWithExtra())
		}
		if packages := c.packages(u, id, advice.Installer{Manager: advice.Pip}).Packages; len(packages) > 0 {
			return "add " + strings.Join(packages, " ") + " to the wheel's requirements"
		}
	}
	switch path := c.copyElsewhere(u, node); {
	case path == "":
		return c.installFix(u, id)
	case u.owner.site != "" && id.Row != nil && !needs.IsWithin(path, u.owner.site): // An environment should hold what it needs.
		return c.installFix(u, id) + "\nor " + c.useCopy(path)
	default:
		return c.useCopy(path)
	}
}

// copyElsewhere returns a usable copy of a library that the loader does not reach, or "".
func (c *checker) copyElsewhere(u *unit, node *ldso.Node) string {
	_, major := u.newestNode()
	paths := slices.Clone(c.copies.get(node.Name, func() []string {
		if path, err := discover.Driver(c.Machine); err == nil && needs.Identify(node.Name).FromDriver {
			return []string{filepath.Join(filepath.Dir(path), node.Name)}
		}
		paths := discover.NewSurvey(c.Machine).Copies(node.Name)
		for _, site := range pyenv.ActivePython(c.Machine).Sites { // Packages such as torch bundle libraries too.
			paths = append(paths, c.environmentCopy(site, node.Name))
		}
		return paths
	}))
	for _, sibling := range c.siblings[strings.ToLower(node.Name)] {
		paths = slices.Insert(paths, 0, filepath.Join(filepath.Dir(ldso.Absolute(sibling.path)), node.Name))
	}
	if u.owner.site != "" {
		paths = slices.Insert(paths, 0, c.environmentCopy(u.owner.site, node.Name))
	}
	for _, path := range paths {
		other := &ldso.Node{Name: node.Name, Copy: ldso.Copy{Path: path}, Parent: node.Parent}
		file, err := c.loader.Read(path)
		if other.File = file; err != nil || file == node.File || file.Arch != u.file.Arch || c.isStub(path) {
			continue
		}
		if m := cudaMajor(other); (m == 0 || major == 0 || m <= major) && c.missingSymbol(u, other, "") == "" {
			return path
		}
	}
	return ""
}

func (c *checker) installFix(u *unit, id needs.Identity) string {
	switch {
	case id.FromDriver:
		return "install the NVIDIA driver: cuda-env doctor says how"
	case id.Row == nil:
		return "install it, or add its directory to " + host.LoaderVariable(c.Machine)
	}
	if site := u.owner.site; site != "" {
		installer := discover.PipInstaller(c.Machine, site)
		if prefix := pyenv.CondaPrefix(site); prefix != "" && !host.Exists(c.Machine, filepath.Join(site, "nvidia")) { // Else its CUDA came from pip.
			installer = discover.CondaInstaller(c.Machine, prefix)
		}
		if way := c.packages(u, id, installer); way.Manager != "" {
			return way.String()
		}
	}
	var ways []string
	for _, manager := range []advice.Manager{advice.CUDAEnv, advice.Conda, advice.Pip} {
		if way := c.packages(u, id, advice.Installer{Manager: manager, Windows: c.Machine.OS() == "windows"}); way.Manager != "" {
			ways = append(ways, way.String())
		}
	}
	if len(ways) == 0 {
		return "install " + string(id.Row.Name) + " from " + advice.ArchivePage
	}
	return "install it with one of these, and inspect again for the directory to add:\n" + strings.Join(ways, "\n")
}

// packages returns how an installer adds a library. The Manager of the result is empty if it cannot.
func (c *checker) packages(u *unit, id needs.Identity, installer advice.Installer) advice.Advice {
	_, major := u.newestNode()
	if majors := id.Majors(); len(majors) > 0 && !slices.Contains(majors, major) {
		major = majors[len(majors)-1]
	}
	// An add-on's name does not tell, so follow the rest of the package, or else the toolkit that the user has.
	for i := 0; major == 0 && i < len(u.owner.units); i++ {
		_, major = u.owner.units[i].newestNode()
	}
	if major == 0 {
		major = c.toolkitMajor()
	}
	way, ok := installer.Add(version.Version{Major: major, Minor: version.UnknownMinor}, id.Row.Name)
	if !ok || !id.IsAddOn() || len(id.Numbers) == 0 {
		return way
	}
	// An add-on's soname has its own major, and the managers would take the newest.
	number, last := strconv.Itoa(id.Numbers[0]), len(way.Packages)-1
	switch manager := installer.Manager; {
	case manager == advice.Pip || manager == advice.UV:
		way.Packages[last] += "==" + number + ".*"
	case manager.IsConda():
		way.Packages[last] += "=" + number
	default:
		if !strings.Contains(string(id.Row.Packages.Apt), number) { // apt's name has the current major.
			return advice.Advice{}
		}
	}
	return way
}

func (c *checker) toolkitMajor() int {
	const mostUsed = 12
	return c.toolkit.get("", func() int {
		if result, err := discover.Find(discover.Query{Machine: c.Machine}); err == nil {
			return cmp.Or(result.Chosen.Version.Major, mostUsed)
		}
		return mostUsed
	})
}

// replaceFix says how to get the loader past a bad copy of a library.
func (c *checker) replaceFix(u *unit, node *ldso.Node) string {
	dir, hidden := filepath.Dir(node.Path), c.hiddenCopy(u, node)
	others := slices.DeleteFunc(c.otherCopies(u, node), func(other ldso.Copy) bool { return filepath.Dir(other.Path) == dir })
	switch {
	case node.Source == search.Preload:
		return "remove it from LD_PRELOAD"
	case node.Source == search.LibraryPath || node.Source == search.Path:
		// Removing the directory is cleanest, unless a later one on the same list would take its place.
		if hidden != "" && slices.ContainsFunc(others, func(other ldso.Copy) bool { return other.Source == node.Source }) {
			return c.prependDir(filepath.Dir(hidden))
		} else if len(others) > 0 || needs.Identify(node.Name).FromDriver {
			return c.removeDir(dir)
		}
	case (node.Source == search.RPath || node.Source == search.RunPath) && c.isStub(node.Path):
		return fmt.Sprintf("link it again without %s in its %s", tidy(dir), node.Source)
	}
	if path := c.copyElsewhere(u, node); path != "" && node.Source != search.RPath {
		return c.useCopy(path)
	}
	if u.owner.site != "" && needs.IsWithin(node.Path, u.owner.site) {
		return "reinstall the package that has " + tidy(node.Path) + ", in the version that the others require (see pip check)"
	}
	return "replace " + tidy(node.Path) + " with a complete copy of the release that it was built with, or a newer one"
}

func (c *checker) useCopy(path string) string {
	return "use the copy at " + path + "\n" + c.prependDir(filepath.Dir(path))
}

func (c *checker) prependDir(dir string) string {
	if c.Machine.OS() == "windows" {
		return "$env:PATH = " + cmdline.QuotePowerShell(dir+";") + " + $env:PATH"
	}
	return "export LD_LIBRARY_PATH=" + cmdline.Quote(dir) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

func (c *checker) removeDir(dir string) string {
	if c.Machine.OS() == "windows" {
		return "remove " + dir + " from PATH"
	}
	entries := search.SplitLibraryPath(c.Machine.Getenv("LD_LIBRARY_PATH"))
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return ldso.RealPath(cmp.Or(entry, ".")) == ldso.RealPath(dir) })
	switch len(kept) {
	case len(entries): // The entry has $ORIGIN or the like.
		return "remove " + dir + " from LD_LIBRARY_PATH"
	case 0:
		return "unset LD_LIBRARY_PATH"
	}
	return "export LD_LIBRARY_PATH=" + cmdline.Quote(strings.Join(kept, ":"))
}
