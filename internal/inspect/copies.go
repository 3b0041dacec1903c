package inspect

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// hiddenCopy returns the copy of a library that a variable hides: the file's own if it is of another release,
// or else a newer one. It returns "" if there is none.
func (c *checker) hiddenCopy(u *unit, node *ldso.Node) string {
	if node.Source != search.LibraryPath && node.Source != search.Path && node.Source != search.Preload || needs.Identify(node.Name).FromDriver {
		return "" // A compat driver hides the system's on purpose.
	}
	for _, other := range c.otherCopies(u, node) {
		own := other.Source == search.RPath || other.Source == search.RunPath || other.Source == fromEnvironment
		taken, release := releaseOf(node.Path), releaseOf(other.Path)
		switch {
		case SameLibrary(node.Path, other.Path):
			if own {
				return ""
			}
		case own, taken != nil && slices.Compare(release, taken) > 0:
			return tidy(other.Path)
		}
	}
	return ""
}

// otherCopies returns the usable files that the loader would reach after the one that it takes. The file's own come first.
func (c *checker) otherCopies(u *unit, node *ldso.Node) []ldso.Copy {
	var own, rest []ldso.Copy
	for other := range c.loader.Copies(node.Parent, node.Name) {
		if other.Source == search.RPath || other.Source == search.RunPath {
			own = append(own, other)
		} else {
			rest = append(rest, other)
		}
	}
	if u.owner.site != "" {
		own = append(own, ldso.Copy{Path: c.environmentCopy(u.owner.site, node.Name), Source: fromEnvironment})
	}
	return slices.DeleteFunc(append(own, rest...), func(other ldso.Copy) bool {
		file, err := c.loader.Read(other.Path)
		return err != nil || file == node.File && other.Source == node.Source || c.isStub(other.Path)
	})
}

// missingSymbol returns a symbol that one of the unit's files needs from a library, and that the library lacks.
// A symbol with no version counts only if the hidden copy has it. Symbol tables that cannot be read prove nothing.
func (c *checker) missingSymbol(u *unit, library *ldso.Node, hidden string) string {
	has := c.loader.Symbols(library)
	if has == nil || u.owner.isWheel {
		return ""
	}
	for _, node := range u.nodes {
		symbols := c.loader.Symbols(node)
		if symbols == nil || !slices.Contains(node.File.Needed, library.Name) {
			continue
		}
		other := c.loader.Symbols(c.loader.Find(node, hidden, nil))
		for _, wanted := range symbols.Imports {
			isIts := wanted.Library == library.Name || wanted.Library == "" && hidden != "" && other != nil && other.Defines(wanted)
			if isIts && !has.Defines(wanted) {
				return wanted.Name
			}
		}
	}
	return ""
}

// releaseOf returns the numbers of a library's real file name, if it has more than a soname does.
func releaseOf(path string) []int {
	if numbers := needs.Identify(ldso.RealPath(path)).Numbers; len(numbers) > 2 {
		return numbers
	}
	return nil
}

// SameLibrary reports whether two files are one release of a library. Wheels leave the release out of the file's name,
// so it then compares the sizes and the first pages, which hold the build ID.
func SameLibrary(a, b string) bool {
	if first, second := releaseOf(a), releaseOf(b); first != nil && second != nil {
		return slices.Equal(first, second)
	}
	const pages = 64 << 10
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Size() == second.Size() && bytes.Equal(readStart(a, pages), readStart(b, pages))
}

// describeCopy adds the release to a path whose own name does not show it.
func describeCopy(path string) string {
	if releaseOf(path) == nil || len(needs.Identify(path).Numbers) > 2 {
		return path
	}
	_, release, _ := strings.Cut(filepath.Base(ldso.RealPath(path)), ".so.")
	return path + " (" + release + ")"
}
