package object

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	archiveMagic     = "!<arch>\n"
	thinArchiveMagic = "!<thin>\n"
)

// readArchive reads a static library, of Linux or Windows, as the sum of its objects.
func readArchive(r io.ReaderAt, size int64) (*File, error) {
	const headerSize = 60
	magic, err := readAt(r, 0, int64(len(archiveMagic)))
	if err != nil {
		return nil, err
	}
	if string(magic) == thinArchiveMagic {
		return nil, Unsupported("is a thin archive, which only names its objects: inspect those")
	}
	archive := &File{Kind: Archive}
	for offset := int64(len(magic)); offset < size; {
		header, err := readAt(r, offset, headerSize)
		if err != nil {
			return nil, err
		}
		name := strings.TrimSpace(string(header[:16]))
		length, err := strconv.ParseUint(strings.TrimSpace(string(header[48:58])), 10, 63)
		switch {
		case err != nil || string(header[58:]) != "`\n":
			return nil, fmt.Errorf("the member header at offset %d is invalid", offset)
		case !fits(uint64(offset+headerSize), length, size):
			return nil, errCut
		}
		member := io.NewSectionReader(r, offset+headerSize, int64(length))
		switch {
		case name == "/" && offset == int64(len(magic)):
			err = checkSymbolIndex(member, size)
		case name != "/" && name != "//" && name != "/SYM64/":
			err = archive.addMember(member)
			if err != nil {
				err = fmt.Errorf("member %q: %w", strings.TrimSuffix(name, "/"), err)
			}
		}
		if err != nil {
			return nil, err
		}
		offset += headerSize + int64(length+length%2)
	}
	return archive, nil
}

// checkSymbolIndex notices an archive that was cut exactly between two members: its index then points past the end.
func checkSymbolIndex(index *io.SectionReader, archiveSize int64) error {
	count, err := readAt(index, 0, 4)
	if err != nil || binary.BigEndian.Uint32(count) == 0 {
		return err
	}
	last, err := readAt(index, 4*int64(binary.BigEndian.Uint32(count)), 4)
	if err == nil && int64(binary.BigEndian.Uint32(last)) >= archiveSize {
		return errCut
	}
	return err
}

// addMember reads objects only. A linker does not look into a nested archive either.
func (archive *File) addMember(member *io.SectionReader) error {
	head, err := readAt(member, 0, min(member.Size(), HeadSize))
	if err != nil {
		return err
	}
	var object *File
	switch {
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		object, err = readELF(member, member.Size())
	case isCOFF(head):
		object, err = readPE(member, member.Size())
	default:
		return nil
	}
	if err == nil {
		archive.Modules = append(archive.Modules, object.Modules...)
	}
	return err
}
