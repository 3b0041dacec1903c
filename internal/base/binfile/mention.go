package binfile

import (
	"bytes"
	"debug/elf"
	"debug/pe"
	"errors"
	"fmt"
	"io"
	"slices"
)

// MaxMentionBytes is how much of one section Mention reads. NVIDIA's largest has 8 MB.
const MaxMentionBytes = 32 << 20

// Mention returns the first text in a library's constants that is one of the prefixes and then a
// number, such as "libcublasLt.so.13", or "". It reads only the sections that hold such text: a
// library of hundreds of megabytes is nearly all GPU code.
func Mention(file io.ReaderAt, prefixes []string) (text string, err error) {
	defer func() { // The standard library's parsers are not hardened against damaged files.
		if problem := recover(); problem != nil {
			text, err = "", fmt.Errorf("%w: %v", ErrNotBinary, problem)
		}
	}()
	for _, section := range textSections(file) {
		if text, err := scan(io.LimitReader(section, MaxMentionBytes), prefixes); text != "" || err != nil {
			return text, err
		}
	}
	return "", nil
}

// textSections returns the sections to search. The section with the names of the linked libraries (.dynstr or .idata)
// comes first, because it is small, and because a library that is named there is certainly used.
func textSections(file io.ReaderAt) (sections []io.Reader) {
	if parsed, err := elf.NewFile(file); err == nil {
		for _, name := range []string{".dynstr", ".rodata"} {
			if section := parsed.Section(name); section != nil && section.Type != elf.SHT_NOBITS {
				sections = append(sections, section.Open())
			}
		}
	} else if parsed, err := pe.NewFile(file); err == nil {
		for _, name := range []string{".idata", ".rdata"} {
			if section := parsed.Section(name); section != nil {
				sections = append(sections, section.Open())
			}
		}
	}
	return sections
}

func scan(section io.Reader, prefixes []string) (string, error) {
	const block, overlap = 64 << 10, 64
	buffer := make([]byte, 0, overlap+block)
	for {
		n, err := io.ReadFull(section, buffer[len(buffer):len(buffer)+block])
		buffer = buffer[:len(buffer)+n]
		atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !atEnd {
			return "", err
		}
		if text := FirstMention(buffer, prefixes, atEnd); text != "" || atEnd {
			return text, nil
		}
		buffer = append(buffer[:0], buffer[len(buffer)-overlap:]...)
	}
}

// FirstMention returns the first text in data that is one of the prefixes followed by a number, or "". If complete is
// false, more data follows. A number at the very end of data is then ignored, because it may be cut short: "1" could be
// the start of "13".
func FirstMention(data []byte, prefixes []string, complete bool) string {
	for _, prefix := range prefixes {
		for rest := data; ; {
			_, after, found := bytes.Cut(rest, []byte(prefix))
			if !found {
				break
			}
			end := slices.IndexFunc(after, func(b byte) bool { return b != '.' && (b < '0' || b > '9') })
			if end < 0 && complete {
				end = len(after)
			}
			if end > 0 && after[0] != '.' {
				return prefix + string(bytes.TrimRight(after[:min(end, 16)], "."))
			}
			rest = after
		}
	}
	return ""
}
