package ldso

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/object"
)

// Copy is a file that the loader tries for a name.
type Copy struct {
	Path   string
	Source search.Source
	Entry  string // The entry of a search path that leads to it, as it is written there.
}

// Travels reports whether the loader would still find the copy after both it and the file that needs it are moved to
// another machine, as it does through $ORIGIN. A copy in glibc-hwcaps does not count, because the other machine's
// processor may be too old for it.
func (c Copy) Travels() bool {
	if levelOf(c.Path) != "" {
		return false
	}
	inOwnList := c.Source == search.RPath || c.Source == search.RunPath || c.Source == search.ByPath
	return c.Source == search.Beside || inOwnList && strings.HasPrefix(c.Entry, "$") && search.TokenIn(c.Entry) == "ORIGIN"
}

// Node is a file in a process: the program or library that Load was given, or a library that is loaded for it.
type Node struct {
	Name   string // As Parent asks for it.
	Copy          // Empty if the library is missing.
	Parent *Node  // The first file to need it.
	File   *object.File
	Err    error // Why the loader would stop at this file.

	aliases []string // Other names that led to the same file.
	origin  string   // The value of $ORIGIN.
	secure  bool     // The program is set-user-ID or set-group-ID.
}

// Loader holds a machine's settings, and remembers the files that it has read.
type Loader struct {
	machine host.Machine
	system  func() *system

	mounted map[string]*object.File
	// symbols caches the method Symbols. It maps an *object.File to a func() *object.Symbols that reads them once.
	symbols sync.Map

	mutex sync.Mutex
	files map[string]func() (*object.File, error) // By path, both as given and with links resolved.
}

// NewLoader returns the loader of a machine. The machine gives the environment and the cache: files are read from this computer.
func NewLoader(machine host.Machine) *Loader {
	return &Loader{
		machine: machine,
		system:  sync.OnceValue(func() *system { return readSystem(machine) }),
		mounted: map[string]*object.File{},
		files:   map[string]func() (*object.File, error){},
	}
}

// Mount makes a file appear at an absolute, clean path that does not exist, such as one inside a wheel.
// symbols may be nil. No other call may run at the same time.
func (l *Loader) Mount(path string, file *object.File, symbols *object.Symbols) {
	l.mounted[path] = file
	l.symbols.Store(file, func() *object.Symbols { return symbols })
}

// Read is object.Open, but gives the same result for all the paths of one file. Many goroutines may call it.
func (l *Loader) Read(path string) (*object.File, error) {
	return l.remember(path, func() (*object.File, error) {
		if file := l.mounted[filepath.Clean(path)]; file != nil {
			return file, nil
		}
		if _, err := os.Stat(path); err != nil {
			// Most paths that the loader tries do not exist. Return before RealPath, which costs several system calls.
			return nil, err
		}
		// No path has a NUL, so this key differs from the outer one, whose read is still in progress.
		return l.remember("\x00"+RealPath(path), func() (*object.File, error) { return object.Open(path) })
	})
}

func (l *Loader) remember(key string, read func() (*object.File, error)) (*object.File, error) {
	l.mutex.Lock()
	once := l.files[key]
	if once == nil {
		once = sync.OnceValues(read)
		l.files[key] = once
	}
	l.mutex.Unlock()
	return once()
}

// RealPath returns the absolute path with links resolved, or the path itself if it leads nowhere.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(Absolute(path)); err == nil {
		return resolved
	}
	return path
}

// Absolute is filepath.Abs without the cleaning, which would shorten "link/../x" to "x" although that is another file.
func Absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if filepath.Separator != '/' {
		full, _ := filepath.Abs(path)
		return full
	}
	dir, _ := os.Getwd()
	return dir + "/" + path
}

// Native reports whether a file is for this machine's system and processor.
func (l *Loader) Native(file *object.File) bool {
	return file.OS == l.machine.OS() && file.Arch == l.machine.Arch()
}

// Override returns the file to use when parent asks for a name. found is the loader's own choice, and is empty if it
// finds nothing. A caller uses it to model libraries that the process has loaded earlier, such as PyTorch's. If the
// result has no Path, no file is read for the library.
type Override func(parent *Node, name string, found Copy) Copy

// Load returns the file at path, and then each library in the order in which the loader looks for it: breadth first,
// and each name once. override may be nil.
func (l *Loader) Load(path string, file *object.File, override Override) []*Node {
	root := &Node{Name: filepath.Base(path), Copy: Copy{Path: path}, File: file, origin: dirOf(Absolute(path))}
	if file.Kind == object.Program {
		root.origin, root.secure = dirOf(RealPath(path)), changesUser(path)
	}
	nodes := []*Node{root}
	add := func(node *Node) {
		same := slices.IndexFunc(nodes, func(other *Node) bool { return node.File != nil && other.File == node.File })
		if same >= 0 {
			nodes[same].aliases = append(nodes[same].aliases, node.Name)
		} else {
			nodes = append(nodes, node)
		}
	}
	for _, node := range l.preloads(root, override) {
		if node.File != nil && NodeFor(nodes, node.Name) == nil { // The loader warns of a preload that fails, and goes on.
			add(node)
		}
	}
	for i := 0; i < len(nodes); i++ {
		for _, node := range l.findNeeded(nodes, nodes[i], override) {
			if NodeFor(nodes, node.Name) == nil {
				// Check again: a library that this loop has just added may have this name as its soname.
				add(node)
			}
		}
	}
	return nodes
}

// findNeeded finds the libraries that parent needs and that are not yet loaded. Listing
// the kernels of a large library takes thousands of reads, so it reads them side by side.
func (l *Loader) findNeeded(loaded []*Node, parent *Node, override Override) []*Node {
	if parent.File == nil {
		return nil
	}
	names := slices.DeleteFunc(slices.Clone(parent.File.Needed), func(name string) bool { return NodeFor(loaded, name) != nil })
	found := make([]*Node, len(names))
	var reads sync.WaitGroup
	for i, name := range names {
		reads.Go(func() { found[i] = l.Find(parent, name, override) })
	}
	reads.Wait()
	return found
}

// Find returns the library that the loader takes when parent asks for a name.
func (l *Loader) Find(parent *Node, name string, override Override) *Node {
	node := &Node{Name: name, Parent: parent}
	for found := range l.Copies(parent, name) {
		node.Copy = found
		break
	}
	if override != nil {
		node.Copy = override(parent, name, node.Copy)
	}
	if node.Path == "" {
		return node
	}
	node.origin = dirOf(Absolute(node.Path))
	node.File, node.Err = l.Read(node.Path)
	if node.Err == nil && !node.File.Kind.Loadable() {
		node.File, node.Err = nil, errors.New("not a shared library")
	}
	return node
}

// Copies yields each file at which the loader would stop when parent asks for a name. It takes the first.
func (l *Loader) Copies(parent *Node, name string) iter.Seq[Copy] {
	return func(yield func(Copy) bool) {
		for candidate := range l.candidates(parent, name) {
			if l.stopsAt(candidate.Path, parent.File) && !yield(Copy{candidate.Path, candidate.Source, candidate.Entry}) {
				return
			}
		}
	}
}

// stopsAt reports whether the search ends at a path. The loader passes over a file that it cannot
// open, or that is for another processor, but it fails at one that is damaged.
func (l *Loader) stopsAt(path string, parent *object.File) bool {
	file, err := l.Read(path)
	if err == nil {
		return file.OS != parent.OS || file.Arch == parent.Arch
	}
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen && parent.OS == "windows" {
		return false
	}
	return !search.PassesOver(err)
}

func (n *Node) root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

// dirOf is filepath.Dir without the cleaning.
func dirOf(path string) string {
	dir, _ := filepath.Split(path)
	return strings.TrimSuffix(dir, string(filepath.Separator))
}
