package object

import (
	"bufio"
	"debug/elf"
	"io"

	"github.com/cudaenv/cudaenv/internal/base/binfile"
)

// Imports returns the symbols that a 64-bit ELF file cannot do without, by the library that their version names.
// All of NVIDIA's symbols have a version, and those with none are under "". Only the wanted libraries are listed.
//
// debug/elf would read every name, which takes 20 MiB for PyTorch.
func Imports(path string, wanted func(library string) bool) (map[string][]string, error) {
	return withELF(path, func(f *elf.File) (map[string][]string, error) {
		table := f.SectionByType(elf.SHT_DYNSYM)
		if table == nil || f.Class != elf.ELFCLASS64 {
			return nil, nil
		}
		names := f.Sections[table.Link]
		libraries, err := neededVersions(f, names)
		if err != nil {
			return nil, err
		}
		var versions []byte
		if section := f.SectionByType(elf.SHT_GNU_VERSYM); section != nil {
			if versions, err = section.Data(); err != nil {
				return nil, err
			}
		}
		imports, symbols := map[string][]string{}, bufio.NewReaderSize(table.Open(), 64<<10)
		var symbol [elf.Sym64Size]byte
		for i := range int(table.Size / elf.Sym64Size) {
			if _, err := io.ReadFull(symbols, symbol[:]); err != nil {
				return nil, err
			}
			if i == 0 || elf.SectionIndex(f.ByteOrder.Uint16(symbol[6:])) != elf.SHN_UNDEF || elf.ST_BIND(symbol[4]) == elf.STB_WEAK {
				continue
			}
			library := ""
			if 2*i+2 <= len(versions) {
				library = libraries[f.ByteOrder.Uint16(versions[2*i:])]
			}
			if wanted(library) {
				name, err := readString(names, int64(f.ByteOrder.Uint32(symbol[:])), int64(names.Size))
				if err != nil {
					return nil, err
				}
				imports[library] = append(imports[library], name)
			}
		}
		return imports, nil
	})
}

// neededVersions returns the library of each version number, from the lists of Elf64_Verneed and Elf64_Vernaux.
func neededVersions(f *elf.File, names *elf.Section) (map[uint16]string, error) {
	section := f.SectionByType(elf.SHT_GNU_VERNEED)
	if section == nil {
		return nil, nil
	}
	data, err := section.Data()
	if err != nil {
		return nil, err
	}
	libraries, order := map[uint16]string{}, f.ByteOrder
	for range min(section.Info, maxNeeded) {
		library, err := readString(names, int64(order.Uint32(data[4:])), int64(names.Size))
		if err != nil {
			return nil, err
		}
		entry := data[order.Uint32(data[8:]):]
		for range order.Uint16(data[2:]) {
			libraries[order.Uint16(entry[6:])] = library
			entry = entry[order.Uint32(entry[12:]):]
		}
		data = data[order.Uint32(data[12:]):]
	}
	return libraries, nil
}

// Exports returns the names of the symbols that an ELF library defines.
func Exports(path string) (map[string]bool, error) {
	symbols, err := withELF(path, (*elf.File).DynamicSymbols)
	exports := make(map[string]bool, len(symbols))
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF {
			exports[s.Name] = true
		}
	}
	return exports, err
}

func withELF[T any](path string, read func(*elf.File) (T, error)) (result T, err error) {
	file, _, err := binfile.Open(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return guarded(func() (T, error) {
		f, err := elf.NewFile(file)
		if err != nil {
			return result, err
		}
		return read(f)
	})
}
