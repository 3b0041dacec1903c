package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// This file reads symbols as the loader does: through the dynamic section. debug/elf goes by the section table, which a
// working file may lack, and it makes a string of every name. An index out of range in a damaged table panics, and
// ReadSymbols turns that into an error. The structures are those of elf(5), and of the Linux Standard Base for versions.

// le is the byte order of every processor that has CUDA.
var le = binary.LittleEndian

// hiddenVersion is the bit of an Elf64_Versym that marks a version which is not its symbol's default.
const hiddenVersion = 0x8000

// symbolReader holds the tables of one file while they are read.
type symbolReader struct {
	file  *elf.File
	tags  map[elf.DynTag]uint64
	names []byte
	// nameBytes is the total length of the names read so far. It has a limit, because in a crafted file many symbols
	// can share one very long name.
	nameBytes int
	symbols   *Symbols
	// versions maps an Elf64_Versym to its Version and, for a needed one, its Library.
	versions map[uint16]Import
}

func readELFSymbols(r io.ReaderAt) (*Symbols, error) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, err
	}
	if f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB {
		return nil, Unsupported("is not a 64-bit little-endian file")
	}
	entries, err := dynamicEntries(f)
	if err != nil {
		return nil, err
	}
	s := symbolReader{file: f, tags: map[elf.DynTag]uint64{}, symbols: &Symbols{}, versions: map[uint16]Import{}}
	for _, entry := range entries {
		s.tags[elf.DynTag(entry.Tag)] = entry.Val
	}
	if s.tags[elf.DT_SYMTAB] == 0 { // A static program.
		return s.symbols, nil
	}
	s.names, err = s.table(elf.DT_STRTAB, s.tags[elf.DT_STRSZ])
	if err != nil {
		return nil, err
	}
	if err := errors.Join(s.readDefinedVersions(), s.readNeededVersions()); err != nil {
		return nil, err
	}
	return s.symbols, s.readSymbols()
}

// table reads the table that a tag points to. It is empty if the file has no such tag.
func (s *symbolReader) table(tag elf.DynTag, length uint64) ([]byte, error) {
	if s.tags[tag] == 0 || length == 0 {
		return nil, nil
	}
	return readTable(atVirtualAddress(s.file, s.tags[tag]), length)
}

func (s *symbolReader) name(offset uint32) []byte {
	name := s.names[offset:]
	name = name[:bytes.IndexByte(name, 0)]
	s.nameBytes += len(name)
	return name
}

// versionList reads a linked list of versions. No tag gives its length, but real ones have a few kilobytes.
func (s *symbolReader) versionList(tag elf.DynTag) ([]byte, error) {
	const maxList = 64 << 10
	return s.table(tag, min(maxList, uint64(atVirtualAddress(s.file, s.tags[tag]).Size())))
}

// readDefinedVersions walks the list of Elf64_Verdef. Each leads to an Elf64_Verdaux with its name.
func (s *symbolReader) readDefinedVersions() error {
	list, err := s.versionList(elf.DT_VERDEF)
	for len(list) > 0 {
		flags, index := elf.DynamicVersionFlag(le.Uint16(list[2:])), le.Uint16(list[4:])
		nameEntry, next := le.Uint32(list[12:]), le.Uint32(list[16:])
		name := string(s.name(le.Uint32(list[nameEntry:])))
		s.symbols.Versions = append(s.symbols.Versions, name)
		if flags&elf.VER_FLG_BASE == 0 { // The base version names the file, and its symbols have no version.
			s.versions[index] = Import{Version: name}
		}
		if s.nameBytes > maxTable {
			return errors.New("its names are too long")
		}
		if next == 0 {
			break
		}
		list = list[next:]
	}
	return err
}

// readNeededVersions walks the list of Elf64_Verneed, one for each library. Each leads to a list of Elf64_Vernaux.
func (s *symbolReader) readNeededVersions() error {
	list, err := s.versionList(elf.DT_VERNEED)
	for len(list) > 0 {
		library := string(s.name(le.Uint32(list[4:])))
		entry := list[le.Uint32(list[8:]):]
		for range le.Uint16(list[2:]) {
			flags, index := elf.DynamicVersionFlag(le.Uint16(entry[4:])), le.Uint16(entry[6:])
			version := Import{Version: string(s.name(le.Uint32(entry[8:]))), Library: library}
			s.versions[index&^hiddenVersion] = version
			if flags&elf.VER_FLG_WEAK == 0 {
				s.symbols.NeededVersions = append(s.symbols.NeededVersions, version)
			}
			if len(s.symbols.NeededVersions) > maxNeeded || s.nameBytes > maxTable {
				return errors.New("it needs too many versions")
			}
			entry = entry[le.Uint32(entry[12:]):]
		}
		next := le.Uint32(list[12:])
		if next == 0 {
			break
		}
		list = list[next:]
	}
	return err
}

// A use says what the relocations do with a symbol. The loader looks up only the symbols that they use.
type use uint8

const (
	unused use = iota
	referenced
	copied
)

// readUses returns the use of each symbol, up to the last that is used.
func (s *symbolReader) readUses() ([]use, error) {
	const entrySize = 24 // An address, a symbol with a type, and an addend.
	copyType := map[elf.Machine]uint32{
		elf.EM_X86_64: uint32(elf.R_X86_64_COPY), elf.EM_AARCH64: uint32(elf.R_AARCH64_COPY), elf.EM_PPC64: uint32(elf.R_PPC64_COPY),
	}[s.file.Machine]
	// The first DT_RELACOUNT entries use no symbol. They are most of the table.
	relative := min(s.tags[elf.DT_RELACOUNT]*entrySize, s.tags[elf.DT_RELASZ])
	const dataTable = elf.DT_RELA //nolint:misspell // ELF's name for it.
	s.tags[dataTable] += relative
	data, err := s.table(dataTable, s.tags[elf.DT_RELASZ]-relative)
	if err != nil {
		return nil, err
	}
	calls, err := s.table(elf.DT_JMPREL, s.tags[elf.DT_PLTRELSZ])
	if err != nil {
		return nil, err
	}
	var uses []use
	for _, table := range [][]byte{data, calls} {
		for entry := range slices.Chunk(table, entrySize) {
			info := le.Uint64(entry[8:])
			index, how := int(elf.R_SYM64(info)), referenced
			if elf.R_TYPE64(info) == copyType {
				how = copied
			}
			if index > maxTable/elf.Sym64Size {
				return nil, errors.New("a relocation names no symbol")
			}
			if index >= len(uses) {
				uses = append(uses, make([]use, index+1-len(uses))...)
			}
			uses[index] = max(uses[index], how)
		}
	}
	return uses, nil
}

// countHashed returns the index after the last symbol that other files can look up. Only the hash table tells it.
func (s *symbolReader) countHashed() (uint64, error) {
	if s.tags[elf.DT_GNU_HASH] == 0 {
		header, err := s.table(elf.DT_HASH, 8)
		if len(header) == 0 {
			return 0, err
		}
		return uint64(le.Uint32(header[4:])), nil
	}
	// A header, a Bloom filter, buckets that each give the first symbol of a chain, and then one word for each
	// symbol, whose lowest bit ends a chain: https://sourceware.org/legacy-ml/binutils/2006-10/msg00377.html
	const headerSize = 16
	header, err := s.table(elf.DT_GNU_HASH, headerSize)
	if err != nil {
		return 0, err
	}
	firstHashed := uint64(le.Uint32(header[4:]))
	bucketsStart := headerSize + 8*uint64(le.Uint32(header[8:]))
	chainsStart := bucketsStart + 4*uint64(le.Uint32(header))
	start, err := s.table(elf.DT_GNU_HASH, chainsStart)
	if err != nil {
		return 0, err
	}
	last := uint64(0)
	for bucket := range slices.Chunk(start[bucketsStart:], 4) {
		last = max(last, uint64(le.Uint32(bucket)))
	}
	if last == 0 {
		return 0, nil
	}
	whole := atVirtualAddress(s.file, s.tags[elf.DT_GNU_HASH])
	for ; last < maxTable/elf.Sym64Size; last++ {
		word, err := readAt(whole, int64(chainsStart+4*(last-firstHashed)), 4)
		if err != nil || word[0]&1 != 0 {
			return last + 1, err
		}
	}
	return 0, errors.New("its hash table has no end")
}

func (s *symbolReader) readSymbols() error {
	uses, err := s.readUses()
	if err != nil {
		return err
	}
	count, err := s.countHashed()
	if err != nil {
		return err
	}
	count = max(count, uint64(len(uses)))
	table, err := s.table(elf.DT_SYMTAB, count*elf.Sym64Size)
	if err != nil {
		return err
	}
	versionIndexes, err := s.table(elf.DT_VERSYM, count*2)
	if err != nil {
		return err
	}
	uses = append(uses, make([]use, int(count)-len(uses))...)
	s.symbols.exports = make(map[uint64]struct{}, count)
	for i := 1; i < int(count); i++ {
		var versionIndex uint16
		if versionIndexes != nil {
			versionIndex = le.Uint16(versionIndexes[2*i:])
		}
		s.addSymbol(table[i*elf.Sym64Size:], versionIndex, uses[i])
		if s.nameBytes > 2*maxTable {
			return errors.New("its names are too long")
		}
	}
	return nil
}

// addSymbol records one Elf64_Sym.
func (s *symbolReader) addSymbol(entry []byte, versionIndex uint16, how use) {
	name, binding := s.name(le.Uint32(entry)), elf.ST_BIND(entry[4])
	isDefined := elf.SectionIndex(le.Uint16(entry[6:])) != elf.SHN_UNDEF
	version := s.versions[versionIndex&^hiddenVersion]
	if binding == elf.STB_LOCAL {
		return
	}
	if isDefined {
		// An import without a version gets the symbol's default version, or the file's oldest version, which has index
		// 2. glibc assumes that the importer was linked before the library had versions: see check_match in
		// elf/dl-lookup.c.
		const oldest = 2
		isDefault := versionIndex&hiddenVersion == 0 || versionIndex == oldest|hiddenVersion
		s.symbols.addExport(name, version.Version, isDefault)
	}
	isImport := how == copied || how == referenced && !isDefined
	if isImport && binding != elf.STB_WEAK {
		s.symbols.Imports = append(s.symbols.Imports, Import{string(name), version.Version, version.Library, how == copied})
	}
}
