package object

import (
	"bytes"
	"cmp"
	"debug/pe"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxPEPadding is generous because an incremental link leaves room for each object to grow.
const maxPEPadding = 16 << 20

// isCOFF recognises a Windows object file, which starts with its processor, or with the header of /bigobj.
func isCOFF(head []byte) bool {
	return len(head) >= 2 && peArch(binary.LittleEndian.Uint16(head)) != "other" || isBigObj(head)
}

func isBigObj(head []byte) bool { return bytes.HasPrefix(head, []byte("\x00\x00\xff\xff\x02\x00")) }

func peArch(machine uint16) string {
	switch machine {
	case pe.IMAGE_FILE_MACHINE_AMD64:
		return "amd64"
	case pe.IMAGE_FILE_MACHINE_ARM64:
		return "arm64"
	case pe.IMAGE_FILE_MACHINE_I386:
		return "386"
	}
	return "other"
}

func readPE(r io.ReaderAt, size int64) (*File, error) {
	head, err := readAt(r, 0, 20)
	if err != nil {
		return nil, err
	}
	if isBigObj(head) {
		return nil, Unsupported("was compiled with /bigobj, which is not read: inspect the program or DLL that is linked from it")
	}
	if bytes.HasPrefix(head, []byte("MZ")) && isForOtherMachine(r) {
		return readWithoutCUDA(r, size)
	}
	f, err := pe.NewFile(&readAhead{file: r})
	if err != nil {
		return nil, err
	}
	file := &File{Kind: Program, OS: "windows", Arch: peArch(f.Machine)}
	switch {
	case f.OptionalHeader == nil:
		file.Kind = Object
	case f.Characteristics&pe.IMAGE_FILE_DLL != 0:
		file.Kind = Library
	}
	for _, s := range f.Sections {
		// A linked file keeps eight letters of a section's name, and pads the section.
		relocatable, length := strings.HasPrefix(s.Name, "__nv_rel"), s.Size
		if file.Kind != Object {
			length = min(length, s.VirtualSize)
		}
		switch {
		case s.Offset == 0: // Uninitialised data.
		case !fits(uint64(s.Offset), uint64(s.Size), size):
			return nil, errCut
		case strings.HasPrefix(s.Name, ".nv_fatb") || relocatable:
			if err := file.addSection(r, s.Name, int64(s.Offset), int64(length), maxPEPadding, relocatable); err != nil {
				return nil, err
			}
		}
	}
	dlls, err := importedDLLs(f)
	for _, dll := range dlls {
		file.Needed = append(file.Needed, dll.name)
	}
	return file, err
}

// isForOtherMachine finds the files that debug/pe refuses although they are sound, such as .NET's for Linux.
func isForOtherMachine(r io.ReaderAt) bool {
	const headerField = 60
	offset, err := readAt(r, headerField, 4)
	if err != nil {
		return false
	}
	header, err := readAt(r, int64(binary.LittleEndian.Uint32(offset)), 6)
	return err == nil && bytes.HasPrefix(header, []byte("PE\x00\x00")) && peArch(binary.LittleEndian.Uint16(header[4:])) == "other"
}

// importedDLL is an entry of the import directory.
type importedDLL struct {
	name        string
	lookupTable uint32 // The address of the list of its symbols.
}

// importedDLLs walks the import directory. debug/pe's ImportedLibraries is not implemented, and its
// ImportedSymbols loads a whole section, which can be hundreds of megabytes.
func importedDLLs(f *pe.File) (dlls []importedDLL, err error) {
	header, ok := f.OptionalHeader.(*pe.OptionalHeader64)
	if !ok { // CUDA has no 32-bit libraries.
		return nil, nil
	}
	const descriptorSize, nameField, addressTableField = 20, 12, 16
	address := header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress
	for ; address != 0 && len(dlls) < maxNeeded; address += descriptorSize {
		descriptor, err := readAt(atAddress(f, address), 0, descriptorSize)
		if err != nil {
			return nil, errors.New("its import table is invalid")
		}
		nameAddress := binary.LittleEndian.Uint32(descriptor[nameField:])
		if nameAddress == 0 {
			return dlls, nil
		}
		name, err := stringAtAddress(f, nameAddress)
		if err != nil {
			return nil, err
		}
		// Some linkers write no lookup table. The address table has the same content until the file is loaded.
		lookupTable := cmp.Or(le.Uint32(descriptor), le.Uint32(descriptor[addressTableField:]))
		dlls = append(dlls, importedDLL{name, lookupTable})
	}
	if address != 0 {
		return nil, fmt.Errorf("its import table has no end within %d entries", maxNeeded)
	}
	return nil, nil
}

func stringAtAddress(f *pe.File, address uint32) (string, error) {
	text := atAddress(f, address)
	return readString(text, 0, text.Size())
}

// atAddress returns the rest of the section that holds an address. It is empty if none does.
func atAddress(f *pe.File, address uint32) *io.SectionReader {
	for _, s := range f.Sections {
		if offset := address - s.VirtualAddress; address >= s.VirtualAddress && offset < s.Size {
			return io.NewSectionReader(s, int64(offset), int64(s.Size-offset))
		}
	}
	return io.NewSectionReader(strings.NewReader(""), 0, 0)
}
