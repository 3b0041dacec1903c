package exports

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// planHeaders adds nothing to CPATH, which beats every -isystem, and so would give another nvcc our Thrust.
func (p *planner) planHeaders() {
	var dirs []string
	if p.in.Layout != discover.Wheels { // Their headers would meet another version's -lcudart.
		dirs = NotSystem(p.in.Machine, p.in.IncludePaths)
	}
	p.rewrite("CPATH", nil, nil)
	p.rewrite("C_INCLUDE_PATH", dirs, nil)
	p.rewrite("CPLUS_INCLUDE_PATH", dirs, nil)

	// Go's build cache sees a change of headers in these flags, and nowhere else.
	var fields []string
	for _, dir := range dirs {
		p.ours = append(p.ours, "CGO_CPPFLAGS")
		fields = append(fields, p.cgoInclude(host.RealPath(p.in.Machine, dir)))
	}
	p.env.Rewrite("CGO_CPPFLAGS", undo.Flags, undo.Rewrite{Front: fields, Drop: func(flag string) bool {
		return len(p.rivalsAt(includedBy(flag))) > 0
	}})
}

func (p *planner) cgoInclude(dir string) string {
	if field, ok := CgoField("-I" + strings.ReplaceAll(dir, p.paths.Separator(), "/")); ok {
		return field
	}
	// C_INCLUDE_PATH gives the compiler the directory. The cache needs only to see it change.
	digest := fnv.New64a()
	digest.Write([]byte(dir))
	return fmt.Sprintf("-DCUDA_ENV_HEADERS_%x", digest.Sum64())
}

// CgoField writes a flag as one field of a CGO_ variable. The go command knows no escapes, so
// that is impossible if it holds white space and both kinds of quote.
func CgoField(flag string) (field string, ok bool) {
	if !strings.ContainsAny(flag, " \t\r\n") {
		return flag, true
	}
	for _, quote := range []string{"'", `"`} {
		if !strings.Contains(flag, quote) {
			return quote + flag + quote, true
		}
	}
	return "", false
}

// includedBy returns the directory of an -I or -isystem, or "".
func includedBy(flag string) string {
	for _, option := range []string{"-I", "-isystem"} {
		if dir, ok := strings.CutPrefix(strings.Trim(flag, `'"`), option); ok {
			return strings.Trim(dir, ` '"`)
		}
	}
	return ""
}

func (p *planner) planLinker() {
	var dirs, stubs []string
	switch {
	case p.in.Layout == discover.Wheels:
		p.warn("wheels have no file for -lcudart to take, so no header or link variable is set: " +
			"build with `cuda-env flags cflags` and `cuda-env flags ldflags`")
	case p.paths.Windows:
		dirs = p.in.StubPaths // Import libraries.
	default:
		dirs = NotSystem(p.in.Machine, p.in.LibraryPaths)
		if slices.ContainsFunc(p.lists.Split(p.env.Getenv("LIBRARY_PATH")), p.holdsRivalStubs) {
			stubs = p.in.StubPaths
		}
		p.checkLinkOrder(dirs)
	}
	p.rewrite("LIBRARY_PATH", dirs, stubs)
}

func (p *planner) holdsRivalStubs(dir string) bool {
	return len(p.rivalsAt(dir)) > 0 && p.isStubs(host.RealPath(p.in.Machine, dir))
}

// checkLinkOrder warns where a distribution's cudart still wins. gcc searches DIR/../lib (on Fedora,
// DIR/../lib64) for each DIR of LIBRARY_PATH, then the system's directories, and only then DIR itself.
func (p *planner) checkLinkOrder(dirs []string) {
	if len(dirs) == 0 {
		return
	}
	for _, system := range []struct{ dir, sibling string }{
		{"/usr/lib/x86_64-linux-gnu", "lib"}, {"/usr/lib/aarch64-linux-gnu", "lib"}, {"/usr/lib64", "lib64"},
	} {
		theirs := system.dir + "/libcudart.so"
		if !host.Exists(p.in.Machine, theirs) || p.sameFile(theirs, dirs[0]+"/libcudart.so") {
			continue
		}
		if !p.sameFile(p.paths.Join(host.RealPath(p.in.Machine, dirs[0]), "..", system.sibling), dirs[0]) {
			p.warn("gcc takes %s before it looks in LIBRARY_PATH: link with `cuda-env flags ldflags`", theirs)
		}
	}
}
