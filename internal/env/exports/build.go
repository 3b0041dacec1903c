package exports

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host"
)

// planBuild sets the search paths of compilers, linkers and pkg-config.
func (p *planner) planBuild() {
	if p.in.Traits.SonamesOnly && !p.dirs.IsWheelView {
		// Their headers would be combined with another version's -lcudart.
		p.dirs.Include, p.dirs.Link = nil, nil
		p.warn("wheels have no libcudart.so for -lcudart, so without a view no header or link variable is set: " +
			"build with `cuda-env flags cflags` and `cuda-env flags ldflags`")
	}
	lostStubs := p.planFlagVariables()
	p.planHeaders()
	p.planLinker(lostStubs)
	if !p.paths.Windows {
		p.rewrite("PKG_CONFIG_PATH", p.dirs.PkgConfig, nil)
	}
	for _, name := range cmakeLists() {
		p.rewrite(name, nil, nil)
	}
}

// cmakeLists returns CMake's own search paths, on which environment modules and Spack put a toolkit.
func cmakeLists() []string {
	return []string{"CMAKE_PREFIX_PATH", "CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH"}
}

// planHeaders adds nothing to CPATH: that comes before every -isystem, and so would give another nvcc our Thrust.
func (p *planner) planHeaders() {
	p.rewrite("CPATH", nil, nil)
	p.rewrite("C_INCLUDE_PATH", p.dirs.Include, nil)
	p.rewrite("CPLUS_INCLUDE_PATH", p.dirs.Include, nil)
}

// cgoIncludes returns the options for CGO_CPPFLAGS. Go's build cache notices other headers there, and nowhere else.
func (p *planner) cgoIncludes() (fields []string) {
	for _, dir := range p.dirs.Include {
		fields = append(fields, p.cgoInclude(p.survey.RealPath(dir)))
	}
	return fields
}

func (p *planner) cgoInclude(dir string) string {
	if field, ok := cmdline.Cgo.Quote("-I" + strings.ReplaceAll(dir, p.paths.Separator(), "/")); ok {
		return field
	}
	// C_INCLUDE_PATH gives the compiler the directory. The cache needs only to see it change.
	digest := fnv.New64a()
	digest.Write([]byte(dir))
	return fmt.Sprintf("-DCUDA_ENV_HEADERS_%x", digest.Sum64())
}

// planLinker puts the stubs last, because they also stand in for cuBLAS, NVRTC and others. It adds them
// if -lcuda needs them, or to replace another toolkit's that the user had asked for.
func (p *planner) planLinker(lostStubs bool) {
	var stubs []string
	if !p.paths.Windows {
		entries := p.lists.Split(p.env.Getenv("LIBRARY_PATH"))
		if lostStubs || slices.ContainsFunc(entries, p.holdsRivalStubs) ||
			!p.linksDriver(slices.Concat(p.dirs.Link, slices.DeleteFunc(entries, p.isRival))) {
			stubs = p.dirs.Stubs
		}
		p.checkLinkOrder(p.dirs.Link)
	}
	p.rewrite("LIBRARY_PATH", p.dirs.Link, stubs)
}

func (p *planner) holdsRivalStubs(dir string) bool {
	return p.isRival(dir) && p.isStubs(p.survey.RealPath(dir))
}

// checkLinkOrder warns if gcc would link a distribution's cudart instead of ours.
// gcc searches DIR/../lib (on Fedora,
// DIR/../lib64) for each DIR of LIBRARY_PATH, then the system's directories, and only then DIR itself.
func (p *planner) checkLinkOrder(dirs []string) {
	if len(dirs) == 0 {
		return
	}
	for _, system := range []struct{ dir, sibling string }{
		{"/usr/lib/x86_64-linux-gnu", "lib"}, {"/usr/lib/aarch64-linux-gnu", "lib"}, {"/usr/lib64", "lib64"},
	} {
		theirs := system.dir + "/libcudart.so"
		if !host.Exists(p.files, theirs) || p.sameFile(theirs, dirs[0]+"/libcudart.so") {
			continue
		}
		if !p.sameFile(p.paths.Join(p.survey.RealPath(dirs[0]), "..", system.sibling), dirs[0]) {
			p.warn("gcc finds %s before it looks in LIBRARY_PATH: link with `cuda-env flags ldflags`", theirs)
		}
	}
}
