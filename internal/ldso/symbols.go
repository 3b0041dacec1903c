package ldso

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/object"
)

// Unresolved is a symbol, or a version of a library, that a file needs and the loader would not find.
type Unresolved struct {
	object.Import       // It has no Name if the whole Version is missing.
	Importer      *Node // The file that needs it.
	Provider      *Node // The file that was loaded for Import.Library, or nil if the import names none.
}

// Symbols returns the imports and exports of a file that Read has returned, or nil if they cannot be read.
func (l *Loader) Symbols(node *Node) *object.Symbols {
	if node.File == nil || !node.File.Kind.Loadable() {
		return nil
	}
	read, _ := l.symbols.LoadOrStore(node.File, sync.OnceValue(func() *object.Symbols {
		symbols, _ := object.OpenSymbols(node.Path)
		return symbols
	}))
	return read.(func() *object.Symbols)()
}

// Unresolved returns the versions and symbols that the files in nodes need and that none of them defines. nodes is a
// result of Load. The order is that of "ldd -r": file by file, the versions and then the symbols.
//
// It leaves out the symbols of a version that is missing as a whole, and any symbol that a missing or unreadable
// library might define. global are libraries that the process opened earlier with RTLD_GLOBAL, so their symbols count
// as defined.
func (l *Loader) Unresolved(nodes []*Node, global ...*Node) []Unresolved {
	s := scope{nodes: nodes, symbols: map[*Node]*object.Symbols{}, complete: true}
	for _, node := range slices.Concat(nodes, global) {
		symbols := l.Symbols(node)
		if symbols == nil {
			s.complete = s.complete && !slices.Contains(nodes, node)
			continue
		}
		s.symbols[node] = symbols
		s.searched = append(s.searched, node)
	}
	var unresolved []Unresolved
	for _, node := range nodes {
		if s.symbols[node] != nil {
			unresolved = append(unresolved, s.unresolvedOf(node)...)
		}
	}
	return unresolved
}

// scope is the files of one process.
type scope struct {
	nodes    []*Node
	searched []*Node // Those whose symbols are known.
	symbols  map[*Node]*object.Symbols
	complete bool // The symbols of all nodes are known.
}

func (s scope) unresolvedOf(importer *Node) []Unresolved {
	providers := map[string]*Node{}
	for _, name := range importer.File.Needed {
		providers[name] = NodeFor(s.nodes, name)
	}
	var unresolved []Unresolved
	missingVersions := map[object.Import]bool{}
	for _, needed := range s.symbols[importer].NeededVersions {
		provider := providers[needed.Library]
		has := s.symbols[provider]
		// For a library with no versions at all, glibc only prints "no version information available".
		if has != nil && len(has.Versions) > 0 && !slices.Contains(has.Versions, needed.Version) {
			missingVersions[needed] = true
			unresolved = append(unresolved, Unresolved{needed, importer, provider})
		}
	}
	for _, wanted := range s.symbols[importer].Imports {
		provider := providers[wanted.Library]
		canTell := s.symbols[provider] != nil || wanted.Library == "" && s.complete
		if !canTell || missingVersions[object.Import{Version: wanted.Version, Library: wanted.Library}] {
			continue
		}
		if provider != nil && s.symbols[provider].Defines(wanted) {
			continue
		}
		// Windows looks only in the DLL that the import names.
		if importer.File.OS == "windows" || !s.defines(wanted, importer) {
			unresolved = append(unresolved, Unresolved{wanted, importer, provider})
		}
	}
	return unresolved
}

func (s scope) defines(wanted object.Import, importer *Node) bool {
	return slices.ContainsFunc(s.searched, func(node *Node) bool {
		return (node != importer || !wanted.Copied) && s.symbols[node].Defines(wanted)
	})
}

// NodeFor returns the node among the result of Load that answers a library's name, or nil.
func NodeFor(nodes []*Node, name string) *Node {
	for _, node := range nodes {
		if node.Parent != nil && node.Name == name || slices.Contains(node.aliases, name) {
			return node
		}
		if node.File != nil && node.File.Soname == name {
			return node
		}
		if nodes[0].File.OS == "windows" && strings.EqualFold(filepath.Base(node.Name), name) {
			return node
		}
	}
	return nil
}
