package inspect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/ldso/search"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// This file judges files as another machine would: one with a driver and the system's basic libraries, and no more.
// That is for Options.SelfContained, and for wheels.

// basicLibraries are those that every Linux system is taken to have, by their names before ".so". They are the libraries that
// a manylinux wheel may link (PEP 599, and auditwheel's manylinux-policy.json), with the loaders of x86-64, Arm and POWER.
var basicLibraries = []string{
	"libc", "libm", "libmvec", "libdl", "librt", "libpthread", "libutil", "libresolv", "libnsl", "libanl",
	"libgcc_s", "libstdc++", "libatomic", "libz", "libexpat",
	"libX11", "libXext", "libXrender", "libICE", "libSM", "libGL", "libglib-2.0", "libgobject-2.0", "libgthread-2.0",
	"ld-linux-x86-64", "ld-linux-aarch64", "ld64",
}

func isBasic(name string) bool {
	stem, _, _ := strings.Cut(name, ".so")
	return slices.Contains(basicLibraries, stem)
}

func isFromSystem(c ldso.Copy) bool { return c.Source == search.Cache || c.Source == search.System }

// onAnotherMachine returns the file that the loader would take when parent asks for name, on a machine that has only
// the input and the basicLibraries. The result is empty if there would be none.
func (c *checker) onAnotherMachine(parent *ldso.Node, name string) ldso.Copy {
	// A dependency of a system library is installed wherever that library is. On Windows, we take every DLL in the
	// system's directories for a basic one.
	systemHasIt := isBasic(name) || isFromSystem(parent.Copy) || parent.File.OS == "windows"
	for candidate := range c.loader.Copies(parent, name) {
		if candidate.Travels() && c.carries(candidate.Path) {
			return candidate
		}
		if isFromSystem(candidate) && systemHasIt && !needs.Identify(name).IsCUDA() {
			return candidate
		}
	}
	return ldso.Copy{}
}

// carries reports whether a file would still be there after the input was moved to another machine.
// If the input is a single file, we cannot tell where the release ends, and any file counts.
func (c *checker) carries(path string) bool {
	if !c.collection {
		return true
	}
	path = ldso.Absolute(path)
	if !fileExists(path) {
		// The loader found a path that is not on disk, so the file is inside a wheel's archive.
		return needs.IsWithin(path, c.root) || needs.IsWithin(path, ldso.Absolute(c.input))
	}
	const separator = string(filepath.Separator)
	for _, top := range []string{c.root, ldso.Absolute(c.input)} {
		prefix := strings.TrimSuffix(top, separator) + separator
		if inside, ok := strings.CutPrefix(path, prefix); ok {
			return staysInside(top, strings.TrimLeft(inside, separator))
		}
	}
	return needs.IsWithin(ldso.RealPath(path), c.root)
}

// staysInside reports whether a relative path leads to a file without ever leaving dir. An absolute link does
// leave it, and so does "../dist/lib" in a directory called dist. Both break when the directory is renamed.
func staysInside(dir, path string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	_, err = root.Stat(path)
	return err == nil
}

// checkCarriedDriver warns of a release or wheel that has its own copy of one of the driver's libraries.
func (c *checker) checkCarriedDriver(u *unit, node *ldso.Node) {
	if !needs.Identify(node.Name).FromDriver || !node.Travels() || !c.collection || !c.carries(node.Path) {
		return
	}
	fix := func() string { return "leave it out, so that each machine's own " + node.Name + " is used" }
	u.report(node, LibraryHidden, doubtful, fix, "gets the driver's library from %s, which works only with that release of the driver", c.shorten(node.Path))
	u.findings[len(u.findings)-1].certain = true
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// outside returns the CUDA libraries that the files of a directory take from elsewhere, besides the driver's.
func (c *checker) outside() []Library {
	outside := []Library{}
	for _, u := range c.units {
		for _, library := range u.libraries {
			isListed := slices.ContainsFunc(outside, func(other Library) bool { return other.Name == library.Name })
			if !isListed && library.Path != "" && needs.Identify(library.Name).Component() != "" && !c.carries(library.Path) {
				outside = append(outside, library)
			}
		}
	}
	return outside
}
