package loader

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
)

// system is what glibc's loader takes from the machine.
type system struct {
	cache       map[string]string // From a name to its file.
	defaultDirs []string
	lib         string // The value of $LIB.
}

func readSystem(machine host.Machine) *system {
	s := &system{cache: map[string]string{}, defaultDirs: []string{"/lib64", "/usr/lib64"}, lib: "lib64"}
	entries, _ := machine.LoaderCache("") // The loader, too, goes on without a cache that it cannot read.
	for _, entry := range entries {
		s.cache[entry.Name] = cmp.Or(s.cache[entry.Name], entry.Path)
	}
	// These directories are compiled into the loader. Debian and its relatives have their own.
	multiarch := "lib/" + platform(machine.Arch()) + "-linux-gnu"
	if _, err := os.Stat("/" + multiarch + "/libc.so.6"); err == nil {
		s.defaultDirs, s.lib = []string{"/" + multiarch, "/usr/" + multiarch, "/lib", "/usr/lib"}, multiarch
	}
	return s
}

func platform(goarch string) string {
	switch goarch {
	case "amd64":
		return "x86_64"
	case "arm64":
		return "aarch64"
	}
	return goarch
}

// elfCandidates lists the paths that glibc tries, in the order of ld.so(8). For a file of another
// system or processor, it lists only those that travel with the file.
func (l *Loader) elfCandidates(parent *Node, name string) []Copy {
	if strings.Contains(name, "/") {
		return []Copy{{l.expand(name, parent), ByPath}}
	}
	root, native := parent.root(), l.Native(parent.File)
	var candidates []Copy
	add := func(source Source, dirs []string, owner *Node) {
		for _, dir := range dirs {
			if native || strings.Contains(dir, "ORIGIN") {
				dir = strings.TrimRight(l.expand(cmp.Or(dir, "."), owner), "/")
				candidates = append(candidates, Copy{dir + "/" + name, source})
			}
		}
	}
	// An RPATH also serves the libraries below its file, unless the one that asks has a RUNPATH.
	for node := parent; node != nil && parent.File.RunPath == nil; node = node.Parent {
		add(RPath, node.File.RPath, node)
	}
	if list := l.machine.Getenv("LD_LIBRARY_PATH"); list != "" && native && !root.secure {
		add(LibraryPath, strings.Split(strings.ReplaceAll(list, ";", ":"), ":"), root)
	}
	add(RunPath, parent.File.RunPath, parent)
	if !native {
		return candidates
	}
	s := l.system()
	cached := s.cache[name]
	inDefaultDir := slices.ContainsFunc(s.defaultDirs, func(dir string) bool { return strings.HasPrefix(cached, dir+"/") })
	if cached != "" && (!parent.File.NoDefaultDirs || !inDefaultDir) {
		candidates = append(candidates, Copy{cached, Cache})
	}
	if !parent.File.NoDefaultDirs {
		add(System, s.defaultDirs, root)
	}
	return candidates
}

// expand replaces $ORIGIN, $LIB and $PLATFORM, each of which may be written with braces.
func (l *Loader) expand(text string, owner *Node) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return os.Expand(text, func(name string) string {
		switch name {
		case "ORIGIN":
			return owner.origin
		case "LIB":
			return l.system().lib
		case "PLATFORM":
			return platform(l.machine.Arch())
		}
		return "$" + name
	})
}

func (l *Loader) preloads(root *Node) []string {
	if root.File.OS != "linux" || !l.Native(root.File) || root.secure || len(root.File.Needed) == 0 {
		return nil
	}
	return strings.FieldsFunc(l.machine.Getenv("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' })
}
