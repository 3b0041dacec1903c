package binfile

import (
	"bytes"
	"encoding/binary"
)

func inspectELF(head []byte, size uint64) Info {
	const (
		headerSize, segmentSize = 64, 56
		class64, littleEndian   = 2, 1
		loadable                = 1
	)
	info := Info{Format: ELF, Truncated: len(head) < 20}
	if info.Truncated {
		return info
	}
	le := binary.LittleEndian
	info.Arch = elfArch(le.Uint16(head[18:]), head[4] == class64)
	if head[4] != class64 || head[5] != littleEndian {
		return info // CUDA has no 32-bit or big-endian libraries, so the segments do not matter.
	}
	if len(head) < headerSize {
		info.Truncated = true
		return info
	}
	table, count := le.Uint64(head[32:]), uint64(le.Uint16(head[56:]))
	sections, sectionsSize := le.Uint64(head[40:]), uint64(le.Uint16(head[58:]))*uint64(le.Uint16(head[60:]))
	if !fits(table, count*segmentSize, size) {
		info.Truncated = true
		return info
	}
	if !fits(table, count*segmentSize, uint64(len(head))) {
		// patchelf can move the table far into the file. The section table then tells the end.
		info.Truncated = !fits(sections, sectionsSize, size)
		return info
	}
	for i := range count {
		segment := head[table+i*segmentSize:]
		if le.Uint32(segment) == loadable && !fits(le.Uint64(segment[8:]), le.Uint64(segment[32:]), size) {
			info.Truncated = true
		}
	}
	return info
}

func elfArch(machine uint16, wide bool) string {
	switch {
	case machine == 62 && wide:
		return "amd64"
	case machine == 183 && wide:
		return "arm64"
	case machine == 21 && wide:
		return "ppc64le"
	case machine == 3 || machine == 62:
		return "386"
	case machine == 40 || machine == 183:
		return "arm"
	}
	return "other"
}

func inspectPE(head []byte, size uint64) Info {
	const dosHeaderSize, headerSize, sectionSize = 64, 24, 40
	info := Info{Format: PE, Truncated: true}
	if len(head) < dosHeaderSize {
		return info
	}
	le := binary.LittleEndian
	start := uint64(le.Uint32(head[60:]))
	if !fits(start, headerSize, size) {
		return info
	}
	if !fits(start, headerSize, uint64(len(head))) || !bytes.HasPrefix(head[start:], []byte("PE\x00\x00")) {
		return Info{Format: Other}
	}
	header := head[start:]
	info.Arch = peArch(le.Uint16(header[4:]))
	table, count := start+headerSize+uint64(le.Uint16(header[20:])), uint64(le.Uint16(header[6:]))
	info.Truncated = !fits(table, count*sectionSize, size)
	for i := uint64(0); i < count && fits(table, (i+1)*sectionSize, uint64(len(head))); i++ {
		section := head[table+i*sectionSize:]
		if !fits(uint64(le.Uint32(section[20:])), uint64(le.Uint32(section[16:])), size) {
			info.Truncated = true
		}
	}
	return info
}

func peArch(machine uint16) string {
	switch machine {
	case 0x8664:
		return "amd64"
	case 0xaa64:
		return "arm64"
	case 0x14c:
		return "386"
	}
	return "other"
}

// fits reports whether offset+length <= size, without overflow.
func fits(offset, length, size uint64) bool {
	return offset <= size && length <= size-offset
}
