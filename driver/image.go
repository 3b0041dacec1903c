package driver

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// checkImage refuses a module that is cut short. The driver takes no length: it trusts the image's headers,
// and would read on past the end.
func checkImage(image []byte) error {
	complete := len(image) > 0
	switch {
	case bytes.HasPrefix(image, []byte("\x7fELF")):
		complete = isWholeELF(image)
	case bytes.HasPrefix(image, []byte(fatbinMagic)):
		complete = isWholeFatbin(image)
	}
	if !complete {
		return refuse(ErrArgument, "the module's image is empty or cut short, at %d bytes", len(image))
	}
	return nil
}

const fatbinMagic = "\x50\xed\x55\xba"

// isWholeFatbin reads a fatbin's header: the magic number, a 16-bit version, the
// 16-bit size of the header, and the 64-bit size of all that follows.
func isWholeFatbin(image []byte) bool {
	if len(image) < 16 {
		return false
	}
	headerSize := binary.LittleEndian.Uint16(image[6:])
	bodySize := binary.LittleEndian.Uint64(image[8:])
	return holds(image, uint64(headerSize), bodySize)
}

// holds reports whether image has size bytes at offset.
func holds(image []byte, offset, size uint64) bool {
	return offset <= uint64(len(image)) && size <= uint64(len(image))-offset
}

// isWholeELF looks for the tables of segments and of sections, which come last in a cubin.
func isWholeELF(image []byte) bool {
	const headerSize = 64
	if len(image) < headerSize {
		return false
	}
	hasTable := func(offsetAt, entrySizeAt int) bool {
		entrySize, entries := binary.LittleEndian.Uint16(image[entrySizeAt:]), binary.LittleEndian.Uint16(image[entrySizeAt+2:])
		return holds(image, binary.LittleEndian.Uint64(image[offsetAt:]), uint64(entrySize)*uint64(entries))
	}
	// The offsets of e_phoff and e_phentsize, and of e_shoff and e_shentsize, in Elf64_Ehdr: see elf(5).
	return hasTable(32, 54) && hasTable(40, 58)
}

// unlinkedCode describes a relocatable cubin, which was compiled with -rdc and not linked. With lazy loading, the driver
// loads such a cubin without an error. Looking up one of its kernels then fails with "not found" or "invalid image",
// although the kernel exists. We keep the cubin's symbols to explain that error.
type unlinkedCode struct {
	undefined []string
	defined   map[string]bool
}

func findUnlinkedCode(image []byte) *unlinkedCode {
	if !bytes.HasPrefix(image, []byte(elf.ELFMAG)) || elf.Type(binary.LittleEndian.Uint16(image[16:])) != elf.ET_REL {
		return nil
	}
	image = slices.Clone(image)
	// Before CUDA 13, a cubin has the toolkit's version in e_version, and debug/elf refuses any value but 1.
	binary.LittleEndian.PutUint32(image[20:], uint32(elf.EV_CURRENT))
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil
	}
	symbols, _ := file.Symbols() // If the file is damaged, the driver will report that.
	code := &unlinkedCode{defined: map[string]bool{}}
	for _, symbol := range symbols {
		// An "extern __shared__" array is an undefined symbol too, but needs no linking. This bit of st_other marks it.
		const inSharedMemory = 0x40
		isFromDriver := slices.Contains([]string{"vprintf", "malloc", "free", "__assertfail"}, symbol.Name)
		if symbol.Section != elf.SHN_UNDEF {
			code.defined[symbol.Name] = true
		} else if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL && symbol.Other&inSharedMemory == 0 && !isFromDriver {
			code.undefined = append(code.undefined, symbol.Name)
		}
	}
	return code
}

func (u *unlinkedCode) cause() string {
	const link = "link the code first, with nvrtc's Compiler.Link or nvcc -dlink"
	if len(u.undefined) == 0 {
		return "the module is relocatable code: compile it without -rdc, or " + link
	}
	return "the module is relocatable code with unresolved symbols (" + strings.Join(u.undefined, ", ") +
		"): define them in the same source and compile it without -rdc, or " + link
}
