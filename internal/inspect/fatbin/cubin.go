package fatbin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
)

// blackwellABI is the cubin format that came with Blackwell, and moved the fields of e_flags. CUDA 13 uses it for every GPU.
const blackwellABI = 8

// ReadCubin reads the headers of a cubin, which is an ELF file for the machine EM_CUDA.
func ReadCubin(r io.ReaderAt) (module Module, err error) {
	defer func() {
		if recover() != nil { // debug/elf documents that it may panic on malformed input.
			module, err = Module{}, errors.New("its ELF headers are invalid")
		}
	}()
	f, err := elf.NewFile(withoutELFVersion{r})
	if err != nil {
		return Module{}, err
	}
	var header elf.Header64
	if err := binary.Read(io.NewSectionReader(r, 0, 64), binary.LittleEndian, &header); err != nil {
		return Module{}, err
	}
	if f.Class != elf.ELFCLASS64 || len(f.Sections) == 0 {
		return Module{}, errors.New("it is not a 64-bit cubin")
	}
	architecture, archSpecific := header.Flags>>8&0xff, header.Flags&0x8 != 0
	if f.ABIVersion < blackwellABI {
		architecture, archSpecific = header.Flags&0xff, header.Flags&0x800 != 0
		module.CUDAMajor = int(header.Version) / 10 // 124 for CUDA 12.4.
	}
	if architecture < 10 {
		return Module{}, fmt.Errorf("its flags %#x name no GPU architecture", header.Flags)
	}
	code := compat.Code{Capability: compat.FromNumber(int(architecture))}
	// From CUDA 13, the suffix is no longer in e_flags. The note that names the tool has its options.
	tool := sectionStart(f, ".note.nv.tkinfo")
	if named, ok := compat.ParseCode(wordAfter(tool, "-arch ")); ok && named.Capability == code.Capability {
		code.Suffix = named.Suffix
	}
	if archSpecific || hasAcceleratorAttribute(sectionStart(f, ".nv.compat")) {
		code.Suffix = compat.ArchSpecific
	}
	if major, err := strconv.ParseUint(wordAfter(tool, "release "), 10, 8); err == nil {
		module.CUDAMajor = int(major)
	}
	module.Images, module.NoKernels = []Image{{Code: code}}, true
	for _, section := range f.Sections {
		module.NoKernels = module.NoKernels && !strings.HasPrefix(section.Name, ".text")
	}
	return module, nil
}

// withoutELFVersion shows e_version as 1, which debug/elf demands. Older cubins keep the CUDA release there.
type withoutELFVersion struct{ io.ReaderAt }

func (w withoutELFVersion) ReadAt(data []byte, offset int64) (int, error) {
	const field, value = 20, "\x01\x00\x00\x00"
	n, err := w.ReaderAt.ReadAt(data, offset)
	for i := range int64(len(value)) {
		if at := field + i - offset; at >= 0 && at < int64(n) {
			data[at] = value[i]
		}
	}
	return n, err
}

// hasAcceleratorAttribute looks for the attribute that marks the suffix "a". ptxas writes it first.
func hasAcceleratorAttribute(attributes []byte) bool {
	return bytes.HasPrefix(attributes, []byte{2, 9, 1})
}

func sectionStart(f *elf.File, name string) []byte {
	section := f.Section(name)
	if section == nil {
		return nil
	}
	data := make([]byte, min(section.Size, 1024))
	n, _ := io.ReadFull(section.Open(), data)
	return data[:n]
}

func wordAfter(text []byte, marker string) string {
	_, rest, _ := bytes.Cut(text, []byte(marker))
	if end := bytes.IndexAny(rest, " .\x00"); end >= 0 {
		rest = rest[:end]
	}
	return string(rest)
}
