package object

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// Import is a symbol that a file cannot do without. Weak references are not among them.
type Import struct {
	Name    string
	Version string // Such as "GLIBC_2.34", or "" if any will do.
	// Library is the needed library that had the symbol at link time. Only a DLL's imports
	// and ELF symbols with a version name one. glibc still takes the symbol from any library.
	Library string
	Copied  bool // A variable that the loader copies into the program, so the program's own definition does not count.
}

// String gives "name" or "name@version".
func (i Import) String() string {
	if i.Version == "" {
		return i.Name
	}
	return i.Name + "@" + i.Version
}

// Symbols is what a program or library imports and exports.
type Symbols struct {
	Imports []Import
	// NeededVersions must each be defined by their Library, even if no import uses them. They have no Name.
	NeededVersions []Import
	// Versions are those that the file defines, in its own order. The first is usually just its soname.
	Versions []string
	// PythonModule means that the file exports a PyInit_ function, as every extension module does.
	PythonModule bool

	// exports holds 64-bit hashes, because the names take many megabytes in a large C++ library.
	exports map[uint64]struct{}
}

// An exportKey is one fact about a file's exports.
type exportKey struct {
	kind          exportKind
	name, version uint64 // The hashes of the symbol's name and of its version.
}

type exportKind uint8

const (
	// The symbol's default version, which an import without a version gets.
	byDefault   exportKind = iota
	withVersion            // The symbol is defined with exactly this version.
	// The symbol has no version, so it satisfies any import of its name.
	withoutVersion
	// The key's name is a Family, of which some symbol has no version.
	inFamily
)

var seed = maphash.MakeSeed()

func (s *Symbols) add(key exportKey) { s.exports[maphash.Comparable(seed, key)] = struct{}{} }

func (s *Symbols) has(key exportKey) bool {
	_, found := s.exports[maphash.Comparable(seed, key)]
	return found
}

// addExport records a definition. isDefault is false for an old version of a symbol, which readelf shows with a single "@".
func (s *Symbols) addExport(name []byte, version string, isDefault bool) {
	s.PythonModule = s.PythonModule || bytes.HasPrefix(name, []byte("PyInit_"))
	hash := maphash.Bytes(seed, name)
	if version == "" {
		s.add(exportKey{kind: withoutVersion, name: hash})
		s.add(exportKey{kind: inFamily, name: maphash.String(seed, Family(string(name[:min(len(name), maxFamilyPrefix)])))})
		return
	}
	s.add(exportKey{kind: withVersion, name: hash, version: maphash.String(seed, version)})
	if isDefault {
		s.add(exportKey{kind: byDefault, name: hash})
	}
}

// Defines reports whether the file has a symbol that answers an import, by the rules of check_match in glibc's elf/dl-lookup.c.
func (s *Symbols) Defines(wanted Import) bool {
	name := maphash.String(seed, wanted.Name)
	switch {
	case s.has(exportKey{kind: withoutVersion, name: name}):
		return true
	case wanted.Version == "":
		return s.has(exportKey{kind: byDefault, name: name})
	}
	return s.has(exportKey{kind: withVersion, name: name, version: maphash.String(seed, wanted.Version)})
}

// DefinesFamily reports whether the file has symbols without a version in a [Family].
func (s *Symbols) DefinesFamily(family string) bool {
	return family != "" && s.has(exportKey{kind: inFamily, name: maphash.String(seed, family)})
}

// maxFamilyPrefix is how much of a symbol's name decides its Family.
const maxFamilyPrefix = 32

// Family returns the prefix that a symbol shares with the rest of its library: "nccl" for ncclMemFree, "MPI" for MPI_Init,
// and the outer namespace or class of a C++ name, such as "c10". It returns "" if the name shows none.
func Family(symbol string) string {
	symbol = symbol[:min(len(symbol), maxFamilyPrefix)]
	if mangled, isCPlusPlus := strings.CutPrefix(symbol, "_Z"); isCPlusPlus {
		return outerScope(mangled)
	}
	symbol = strings.TrimLeft(symbol, "_")
	end := strings.IndexByte(symbol+"_", '_')
	if lower := len(symbol) - len(strings.TrimLeft(symbol, "abcdefghijklmnopqrstuvwxyz0123456789")); lower > 0 {
		end = lower
	}
	return symbol[:end]
}

// outerScope reads the start of a nested name of the Itanium C++ ABI: "N3c104cuda..." is c10::cuda::...
// "TV", "TI" and "TS" may precede it, for a class's tables, and "K" may follow the "N", for a const method.
func outerScope(mangled string) string {
	nested, isNested := strings.CutPrefix(strings.TrimLeft(mangled, "TVIS"), "N")
	nested = strings.TrimPrefix(nested, "K")
	name := strings.TrimLeft(nested, "0123456789")
	if !isNested || name == nested { // A function outside any namespace, or "St" for std.
		return ""
	}
	length, _ := strconv.Atoi(nested[:len(nested)-len(name)])
	return name[:min(length, len(name))]
}

// maxTable is the largest table of symbols, names or relocations that is read. PyTorch's largest has under 10 MB.
const maxTable = 256 << 20

// OpenSymbols is [ReadSymbols] for the regular file at a path.
func OpenSymbols(path string) (*Symbols, error) {
	file, _, err := binfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadSymbols(file)
}

// ReadSymbols reads the symbols of a 64-bit ELF or PE file that [Read] has accepted.
func ReadSymbols(r io.ReaderAt) (*Symbols, error) {
	magic, err := readAt(r, 0, 2)
	if err != nil {
		return nil, err
	}
	read := readELFSymbols
	if string(magic) == "MZ" {
		read = readPESymbols
	}
	symbols, err := guarded(func() (*Symbols, error) { return read(r) })
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return nil, fmt.Errorf("%w: cannot read its symbols: %w", ErrDamaged, err)
	}
	return symbols, err
}

// readTable reads the first bytes of a part of a file.
func readTable(part *io.SectionReader, length uint64) ([]byte, error) {
	if length > maxTable || length > uint64(part.Size()) {
		return nil, errors.New("a table is larger than its part of the file, or than 256 MiB")
	}
	return readAt(part, 0, int64(length))
}
