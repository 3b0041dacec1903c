package driver

import (
	"bytes"
	"encoding/binary"
)

// checkImage refuses a module that is cut short. The driver takes no length: it trusts the image's headers,
// and would read on past the end.
func checkImage(image []byte) error {
	complete := len(image) > 0
	switch {
	case bytes.HasPrefix(image, []byte("\x7fELF")):
		complete = isWholeELF(image)
	case bytes.HasPrefix(image, []byte("\x50\xed\x55\xba")): // A fatbin: the header's size at 6, the body's at 8.
		complete = len(image) >= 16 && holds(image, uint64(binary.LittleEndian.Uint16(image[6:])), binary.LittleEndian.Uint64(image[8:]))
	}
	if !complete {
		return refuse(ErrArgument, "the module's image is empty or cut short, at %d bytes", len(image))
	}
	return nil
}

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
	return hasTable(32, 54) && hasTable(40, 58)
}
