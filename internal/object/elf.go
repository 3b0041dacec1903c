package object

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/object/fatbin"
)

func readELF(r io.ReaderAt, size int64) (*File, error) {
	head, err := readAt(r, 0, 52) // The size of the smaller, 32-bit header.
	if err != nil {
		return nil, err
	}
	if elf.Machine(binary.LittleEndian.Uint16(head[18:])) == elf.EM_CUDA {
		// ReadCubin notices a truncated file, because the section and program headers are at a cubin's end.
		module, err := fatbin.ReadCubin(r)
		return &File{Kind: Cubin, Modules: []fatbin.Module{module}}, err
	}
	f, err := elf.NewFile(r)
	if err != nil {
		return nil, err
	}
	file := &File{Kind: Object, OS: "linux", Arch: elfArch(f)}
	switch f.Type {
	case elf.ET_EXEC:
		file.Kind = Program
	case elf.ET_DYN:
		file.Kind = Library
	case elf.ET_REL:
	default:
		return nil, ErrUnknownFormat // A core dump.
	}
	if err := file.readSegments(f, r, size); err != nil {
		return nil, err
	}
	for _, s := range f.Sections {
		relocatable := s.Name == "__nv_relfatbin"
		holdsFatbins := s.Name == ".nv_fatbin" || relocatable
		switch {
		case s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL:
		case file.Kind.Loadable() && !holdsFatbins: // The loader ignores sections, and patchelf can leave invalid ones.
		case !fits(s.Offset, s.FileSize, size):
			return nil, errCut
		case holdsFatbins:
			if err := file.addSection(r, s.Name, int64(s.Offset), int64(s.FileSize), int64(min(s.Addralign, 1<<16)), relocatable); err != nil {
				return nil, err
			}
		}
	}
	// Search the whole file if its sections do not show the fatbins. That happens after sstrip has removed the section
	// table, or when a linker script has merged .nv_fatbin into another section. Such a file still runs.
	wrappers := f.Section(".nvFatBinSegment")
	registersFatbins := wrappers != nil && wrappers.Type == elf.SHT_PROGBITS
	foundNone := len(file.Modules)+len(file.Prelinked) == 0
	if len(f.Sections) == 0 || registersFatbins && foundNone {
		file.Modules, err = fatbin.Search(r, size)
	}
	return file, err
}

func elfArch(f *elf.File) string {
	if f.Class == elf.ELFCLASS64 && f.Data == elf.ELFDATA2LSB {
		switch f.Machine {
		case elf.EM_X86_64:
			return "amd64"
		case elf.EM_AARCH64:
			return "arm64"
		case elf.EM_PPC64:
			return "ppc64le"
		}
	}
	return strings.ToLower(strings.TrimPrefix(f.Machine.String(), "EM_"))
}

// readSegments reads what the loader reads. debug/elf would go by the sections instead, and would
// load the whole string table, which is many megabytes in a large C++ library.
func (file *File) readSegments(f *elf.File, r io.ReaderAt, size int64) (err error) {
	// A file from objcopy --only-keep-debug has the program's headers, but none of its code. It cannot be loaded.
	if text := f.Section(".text"); text != nil && text.Type == elf.SHT_NOBITS {
		file.Kind = Object
		return nil
	}
	for _, p := range f.Progs {
		switch {
		case p.Filesz == 0:
		case !fits(p.Off, p.Filesz, size):
			return errCut
		case p.Type == elf.PT_INTERP:
			file.Interpreter, err = readString(r, int64(p.Off), int64(p.Off+p.Filesz))
			if err != nil {
				return err
			}
		}
	}
	entries, err := dynamicEntries(f)
	if len(entries) == 0 {
		return err
	}
	err = file.readDynamic(f, entries)
	if file.Interpreter != "" && file.Soname == "" {
		// It is a position-independent program, from an old linker that does not set the flag DF_1_PIE.
		file.Kind = Program
	}
	return err
}

// dynamicEntries returns the dynamic section. It is empty for a static program, and for a 32-bit file, which cannot use CUDA.
func dynamicEntries(f *elf.File) ([]elf.Dyn64, error) {
	index := slices.IndexFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC && p.Filesz > 0 })
	if index < 0 || f.Class != elf.ELFCLASS64 {
		return nil, nil
	}
	const entrySize = 16
	dynamic := f.Progs[index]
	entries := make([]elf.Dyn64, min(dynamic.Filesz/entrySize, 2*maxNeeded))
	if err := binary.Read(dynamic.Open(), f.ByteOrder, entries); err != nil {
		return nil, err
	}
	end := slices.IndexFunc(entries, func(e elf.Dyn64) bool { return elf.DynTag(e.Tag) == elf.DT_NULL })
	if end < 0 || end > maxNeeded {
		return nil, fmt.Errorf("its dynamic section has no end within %d entries", maxNeeded)
	}
	return entries[:end], nil
}

func (file *File) readDynamic(f *elf.File, entries []elf.Dyn64) error {
	index := slices.IndexFunc(entries, func(e elf.Dyn64) bool { return elf.DynTag(e.Tag) == elf.DT_STRTAB })
	if index < 0 {
		return errors.New("its dynamic section has no string table")
	}
	table := atVirtualAddress(f, entries[index].Val)
	for _, e := range entries {
		tag := elf.DynTag(e.Tag)
		if tag == elf.DT_FLAGS_1 {
			file.NoDefaultDirs = elf.DynFlag1(e.Val)&elf.DF_1_NODEFLIB != 0
			if elf.DynFlag1(e.Val)&elf.DF_1_PIE != 0 {
				file.Kind = Program
			}
		}
		if tag != elf.DT_NEEDED && tag != elf.DT_SONAME && tag != elf.DT_RPATH && tag != elf.DT_RUNPATH {
			continue
		}
		text, err := readString(table, int64(e.Val), table.Size())
		switch {
		case err != nil:
			return err
		case tag == elf.DT_NEEDED:
			file.Needed = append(file.Needed, text)
		case tag == elf.DT_SONAME:
			file.Soname = text
		case tag == elf.DT_RPATH:
			file.RPath = splitSearchPath(text)
		default:
			file.RunPath = splitSearchPath(text)
		}
	}
	if file.RunPath != nil {
		file.RPath = nil
	}
	return nil
}

// splitSearchPath never returns nil. An empty element means the working directory, but a wholly empty path does not.
func splitSearchPath(text string) []string {
	if text == "" {
		return []string{}
	}
	return strings.Split(text, ":")
}

// atVirtualAddress returns the rest of the segment that holds an address. It is empty if none does.
func atVirtualAddress(f *elf.File, address uint64) *io.SectionReader {
	for _, p := range f.Progs {
		offset := address - p.Vaddr
		if p.Type == elf.PT_LOAD && address >= p.Vaddr && offset < p.Filesz {
			return io.NewSectionReader(p, int64(offset), int64(p.Filesz-offset))
		}
	}
	return io.NewSectionReader(strings.NewReader(""), 0, 0)
}
