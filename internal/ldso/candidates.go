package ldso

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
)

// preloadFile lists libraries that the loader puts into every process, after those of LD_PRELOAD.
const preloadFile = "/etc/ld.so.preload"

// system is what glibc's loader takes from the machine.
type system struct {
	search.Distribution
	cache    map[string][]string // The entries of ld.so.cache: the files for each name.
	levels   []string            // See processorLevels.
	preloads []string            // From preloadFile.
}

func readSystem(machine host.Machine) *system {
	// Debian's C library is in /usr/lib/x86_64-linux-gnu, or in /lib/x86_64-linux-gnu on older releases where /lib is
	// not a link to /usr/lib.
	libc := search.MultiarchDir(machine.Arch()) + "/libc.so.6"
	multiarch := host.Exists(machine, libc) || host.Exists(machine, strings.TrimPrefix(libc, "/usr"))
	s := &system{Distribution: search.DistributionOf(machine.Arch(), multiarch), cache: map[string][]string{}}
	entries, _ := machine.LoaderCache("") // The loader, too, goes on without a cache that it cannot read.
	for _, entry := range entries {
		s.cache[entry.Name] = append(s.cache[entry.Name], entry.Path)
	}
	s.levels = processorLevels()

	const maxPreloadLines = 256
	lines, _ := machine.Lines(preloadFile, maxPreloadLines, func(string) bool { return true }) // Few machines have the file.
	for _, line := range lines {
		names, _, _ := strings.Cut(line.Text, "#")
		s.preloads = append(s.preloads, search.SplitPreload(strings.ReplaceAll(names, "\t", " "))...)
	}
	return s
}

// candidates yields the paths that the loader tries when parent asks for a name.
func (l *Loader) candidates(parent *Node, name string) iter.Seq[search.Candidate] {
	interpreter := parent.root().File.Interpreter
	switch {
	case parent.File.OS == "windows" && !l.Native(parent.File):
		return slices.Values(l.besideInAnyCase(parent.root().origin, name))
	case parent.File.OS == "windows":
		return l.windowsLists(parent).Candidates(name)
	case strings.Contains(name, "/"):
		return slices.Values([]search.Candidate{{Path: l.system().Expand(name, parent.origin), Source: search.ByPath, Entry: name}})
	case name == filepath.Base(interpreter) && l.Native(parent.File) && host.Exists(l.machine, interpreter):
		// The C library needs the loader itself, which the kernel has already loaded.
		return slices.Values([]search.Candidate{{Path: interpreter, Source: search.System}})
	}
	return l.glibcLists(parent).Candidates(name)
}

// glibcLists returns the lists for one file that asks for libraries. For a file of another
// processor, they have only the directories that travel with the file: those with $ORIGIN.
func (l *Loader) glibcLists(parent *Node) search.Glibc {
	root, native, system := parent.root(), l.Native(parent.File), l.system()
	expand := func(entries []string, owner *Node) []search.Dir {
		var dirs []search.Dir
		for _, entry := range entries {
			if native || search.TokenIn(entry) == "ORIGIN" {
				dirs = append(dirs, search.Dir{Path: system.Expand(cmp.Or(entry, "."), owner.origin), Entry: entry})
			}
		}
		return dirs
	}
	lists := search.Glibc{RunPath: expand(parent.File.RunPath, parent), NoSystem: parent.File.NoDefaultDirs}
	// The loader searches the RPATH of the file that asks, and then those of the files that loaded it, up to the
	// program. It skips all of them if the file that asks has a RUNPATH.
	if parent.File.RunPath == nil {
		for node := parent; node != nil; node = node.Parent {
			lists.RPath = append(lists.RPath, expand(node.File.RPath, node)...)
		}
	}
	if !native {
		return lists
	}
	if !root.secure {
		lists.LibraryPath = expand(search.SplitLibraryPath(l.machine.Getenv("LD_LIBRARY_PATH")), root)
	}
	lists.Cached = system.cached
	lists.TunedDirs = system.tunedDirs
	lists.System = search.Dirs(system.Dirs...)
	return lists
}

// preloads returns the libraries that the loader takes before those that root needs. Some may be missing.
func (l *Loader) preloads(root *Node, override Override) []*Node {
	if root.File.OS != "linux" || !l.Native(root.File) || len(root.File.Needed) == 0 {
		return nil
	}
	var nodes []*Node
	add := func(source search.Source, names []string) {
		for _, name := range names {
			node := l.Find(root, name, override)
			node.Source = source
			nodes = append(nodes, node)
		}
	}
	if !root.secure {
		add(search.Preload, search.SplitPreload(l.machine.Getenv("LD_PRELOAD")))
	}
	add(search.PreloadFile, l.system().preloads)
	return nodes
}

func (l *Loader) windowsLists(parent *Node) search.Windows {
	windows := cmp.Or(l.machine.Getenv("SystemRoot"), `C:\Windows`)
	if parent.root().IsPYD() {
		// Python 3.8 and later load a module with LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR,
		// which shut out PATH and the working directory: see bpo-36085 in CPython's Python/dynload_win.c.
		// The directory of python.exe is searched too. Only the caller knows which Python that is.
		return search.Windows{Beside: search.Dirs(parent.root().origin), System: search.Dirs(filepath.Join(windows, "System32"))}
	}
	return search.Windows{
		Beside:     search.Dirs(parent.root().origin),
		System:     search.Dirs(filepath.Join(windows, "System32"), filepath.Join(windows, "System"), windows),
		WorkingDir: search.Dirs(Absolute(".")),
		Path:       search.Dirs(slices.DeleteFunc(filepath.SplitList(l.machine.Getenv("PATH")), func(dir string) bool { return dir == "" })...),
	}
}

// IsPYD reports whether the file is a Python extension module for Windows.
func (n *Node) IsPYD() bool { return strings.EqualFold(filepath.Ext(n.Path), ".pyd") }

// besideInAnyCase looks for a DLL on a file system that, unlike that of Windows, may tell letter case apart.
func (l *Loader) besideInAnyCase(dir, name string) []search.Candidate {
	for path := range l.mounted {
		if strings.EqualFold(path, filepath.Join(dir, name)) {
			return []search.Candidate{{Path: path, Source: search.Beside}}
		}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			return []search.Candidate{{Path: filepath.Join(dir, entry.Name()), Source: search.Beside}}
		}
	}
	return nil
}
