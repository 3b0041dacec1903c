package object

import (
	"bufio"
	"debug/pe"
	"errors"
	"io"
	"slices"
)

// The tables are described at https://learn.microsoft.com/windows/win32/debug/pe-format

func readPESymbols(r io.ReaderAt) (*Symbols, error) {
	f, err := pe.NewFile(&readAhead{file: r})
	if err != nil {
		return nil, err
	}
	header, is64Bit := f.OptionalHeader.(*pe.OptionalHeader64)
	if !is64Bit {
		return nil, Unsupported("is not a 64-bit file")
	}
	symbols := &Symbols{exports: map[uint64]struct{}{}}
	dlls, err := importedDLLs(f)
	if err != nil {
		return nil, err
	}
	for _, dll := range dlls {
		if err := symbols.addDLLImports(f, dll); err != nil {
			return nil, err
		}
	}
	return symbols, symbols.addDLLExports(f, header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress)
}

// maxDLLSymbols bounds a file's imports. One DLL can export at most 65,535 symbols.
const maxDLLSymbols = 1 << 20

// addDLLImports reads the import lookup table of one DLL. It leaves out imports by ordinal, which have no name.
func (s *Symbols) addDLLImports(f *pe.File, dll importedDLL) error {
	const byOrdinal, hintSize = 1 << 63, 2
	table := bufio.NewReader(atAddress(f, dll.lookupTable))
	var field [8]byte
	for len(s.Imports) < maxDLLSymbols {
		if _, err := io.ReadFull(table, field[:]); err != nil {
			return err
		}
		entry := le.Uint64(field[:])
		if entry == 0 {
			return nil
		}
		if entry&byOrdinal != 0 {
			continue
		}
		name, err := stringAtAddress(f, uint32(entry)+hintSize)
		if err != nil {
			return err
		}
		s.Imports = append(s.Imports, Import{Name: name, Library: dll.name})
	}
	return errors.New("it has too many imports")
}

// addDLLExports reads the names in the export directory, which is at an address.
func (s *Symbols) addDLLExports(f *pe.File, address uint32) error {
	const directorySize, countField, namesField = 40, 24, 32
	if address == 0 {
		return nil
	}
	directory, err := readTable(atAddress(f, address), directorySize)
	if err != nil {
		return err
	}
	count := min(le.Uint32(directory[countField:]), maxDLLSymbols)
	if count == 0 {
		return nil
	}
	addresses, err := readTable(atAddress(f, le.Uint32(directory[namesField:])), 4*uint64(count))
	if err != nil {
		return err
	}
	for field := range slices.Chunk(addresses, 4) {
		name, err := stringAtAddress(f, le.Uint32(field))
		if err != nil {
			return err
		}
		s.addExport([]byte(name), "", true)
	}
	return nil
}
