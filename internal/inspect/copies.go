package inspect

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// isFromVariable reports whether the loader found a library through LD_LIBRARY_PATH, PATH, LD_PRELOAD or
// /etc/ld.so.preload.
func isFromVariable(node *ldso.Node) bool {
	return slices.Contains([]search.Source{search.LibraryPath, search.Path, search.Preload, search.PreloadFile}, node.Source)
}

// isOwn reports whether a copy is the one that a file was meant to get: in its RPATH or RUNPATH, or in its Python environment.
func isOwn(c ldso.Copy) bool {
	return c.Source == search.RPath || c.Source == search.RunPath || c.Source == fromEnvironment
}

// hiddenCopy returns a better copy of a CUDA library that the loader takes through a variable such as LD_LIBRARY_PATH,
// or "". A copy is better if the file was meant to get it (see isOwn) and it is of another release, or else if it is
// newer.
func (c *checker) hiddenCopy(u *unit, node *ldso.Node) string {
	// The driver is left out, because a forward-compatibility driver hides the system's on purpose.
	if !isFromVariable(node) || needs.Identify(node.Name).Component() == "" {
		return ""
	}
	taken := releaseOf(node.Path)
	for _, other := range c.otherCopies(u, node) {
		same := SameLibrary(node.Path, other.Path)
		isNewer := taken != nil && slices.Compare(releaseOf(other.Path), taken) > 0
		switch {
		case same && isOwn(other):
			return ""
		case !same && (isOwn(other) || isNewer):
			return tidy(other.Path)
		}
	}
	return ""
}

// laterCopyWith returns the first of otherCopies that defines all the symbols and versions in lacks, or "".
func (c *checker) laterCopyWith(u *unit, node *ldso.Node, lacks []ldso.Unresolved) string {
	for _, other := range c.otherCopies(u, node) {
		if c.supplies(other.Path, lacks) {
			return tidy(other.Path)
		}
	}
	return ""
}

// otherCopies returns the usable files that have a library's name, except the one that the loader takes. The copies
// that the file was meant to get (see isOwn) come first. The rest are in the loader's order.
func (c *checker) otherCopies(u *unit, node *ldso.Node) []ldso.Copy {
	var own, rest []ldso.Copy
	for other := range c.loader.Copies(node.Parent, node.Name) {
		if isOwn(other) {
			own = append(own, other)
		} else {
			rest = append(rest, other)
		}
	}
	if path := c.environmentCopy(u, node.Name); path != "" {
		own = append(own, ldso.Copy{Path: path, Source: fromEnvironment})
	}
	return slices.DeleteFunc(append(own, rest...), func(other ldso.Copy) bool {
		file, err := c.loader.Read(other.Path)
		isTaken := file == node.File && other.Source == node.Source
		return err != nil || isTaken || c.isStub(other.Path)
	})
}

// releaseOf returns 12.4.127 for a link to libcudart.so.12.4.127. It returns nil if the real file's name is only a soname.
func releaseOf(path string) []int {
	if numbers := needs.Identify(ldso.RealPath(path)).Numbers; len(numbers) > 2 {
		return numbers
	}
	return nil
}

// numbersOf returns 2.38 for the symbol version GLIBC_2.38.
func numbersOf(symbolVersion string) []int {
	numbers, _ := version.Numbers(symbolVersion[strings.LastIndexByte(symbolVersion, '_')+1:])
	return numbers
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
