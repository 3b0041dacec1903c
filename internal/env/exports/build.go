package exports

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cmdline"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// planBuild sets the search paths of compilers, linkers and pkg-config.
func (p *planner) planBuild() {
	if p.in.Traits.SonamesOnly && !p.dirs.IsWheelView {
		// Wheels have no libcudart.so. If we set only the header paths, a build would use the wheels' headers, while
		// -lcudart would find another toolkit's library.
		p.dirs.Include, p.dirs.Link = nil, nil
		p.Warnings.Add(NoView, "wheels have no libcudart.so for -lcudart, so without a view no header or link variable is set",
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

// planHeaders sets the search paths for headers. It uses C_INCLUDE_PATH and not CPATH, because gcc searches CPATH
// before every -isystem directory. If the user later ran another toolkit's nvcc, which names its own Thrust with
// -isystem, CPATH would make it compile with the chosen toolkit's Thrust.
//
// CPLUS_INCLUDE_PATH also makes our headers system headers, which nvcc needs with a new glibc: see SystemHeaderDir.
func (p *planner) planHeaders() {
	p.rewrite("CPATH", nil, nil)
	p.rewrite("C_INCLUDE_PATH", p.dirs.Include, nil)
	p.rewrite("CPLUS_INCLUDE_PATH", p.dirs.Include, nil)
}

// cgoIncludes returns the options for CGO_CPPFLAGS. That variable is part of the key of Go's build cache, and
// C_INCLUDE_PATH is not. Without these options, `go build` would reuse objects built for another toolkit.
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
	// cgo cannot quote this directory. The compiler gets it from C_INCLUDE_PATH anyway, so any option
	// that changes with the directory is enough for the build cache.
	digest := fnv.New64a()
	digest.Write([]byte(dir))
	return fmt.Sprintf("-DCUDA_ENV_HEADERS_%x", digest.Sum64())
}

// planLinker sets LIBRARY_PATH. It adds the chosen toolkit's stubs only if -lcuda would not link without them, or to
// replace a rival's stubs that we remove. lostStubs says that we have removed those from a variable such as LDFLAGS.
// The stubs go last, because their directory also has stand-ins for cuBLAS and NVRTC, which must not hide the real
// libraries.
func (p *planner) planLinker(lostStubs bool) {
	var stubs []string
	if !p.paths.Windows {
		entries := p.lists.Split(p.env.Getenv("LIBRARY_PATH"))
		hadStubs := lostStubs || slices.ContainsFunc(entries, p.holdsRivalStubs)
		remaining := slices.Concat(p.dirs.Link, slices.DeleteFunc(entries, p.isRival))
		if hadStubs || !p.linksDriver(remaining) {
			stubs = p.dirs.Stubs
		}
		p.checkLinkOrder(p.dirs.Link)
	}
	p.rewrite("LIBRARY_PATH", p.dirs.Link, stubs)
}

func (p *planner) holdsRivalStubs(dir string) bool {
	return p.isRival(dir) && p.isStubs(p.survey.RealPath(dir))
}

// checkLinkOrder warns if gcc would link a distribution's cudart instead of ours. For a directory DIR of
// LIBRARY_PATH, gcc searches DIR/../lib (on Fedora, DIR/../lib64), then the system's directories, and
// only then DIR itself. `gcc -print-search-dirs` shows the order.
func (p *planner) checkLinkOrder(dirs []string) {
	if len(dirs) == 0 {
		return
	}
	ours := dirs[0]
	for _, system := range []struct{ dir, sibling string }{{search.MultiarchDir(p.files.Arch()), "lib"}, {"/usr/lib64", "lib64"}} {
		theirs := system.dir + "/libcudart.so"
		if !host.Exists(p.files, theirs) || p.sameFile(theirs, ours+"/libcudart.so") {
			continue
		}
		searchedFirst := p.paths.Join(p.survey.RealPath(ours), "..", system.sibling)
		if !p.sameFile(searchedFirst, ours) {
			p.Warnings.Add(OtherToolkit, "gcc finds "+theirs+" before it looks in LIBRARY_PATH", "link with `cuda-env flags ldflags`")
		}
	}
}
