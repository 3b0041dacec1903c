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
	header := make([]byte, 64)
	if _, err := r.ReadAt(header, 0); err != nil {
		return Module{}, err
	}
	flags := binary.LittleEndian.Uint32(header[48:])
	module.CUDAMajor = majorInHeader(header)
	if f.Class != elf.ELFCLASS64 || len(f.Sections) == 0 {
		return Module{}, errors.New("it is not a 64-bit cubin")
	}
	architecture, archSpecific := flags>>8&0xff, flags&0x8 != 0
	if f.ABIVersion < blackwellABI {
		architecture, archSpecific = flags&0xff, flags&0x800 != 0
	}
	if architecture < 10 {
		return Module{}, fmt.Errorf("its flags %#x name no GPU architecture", flags)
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

// majorInHeader returns the CUDA major that the start of a cubin tells, or 0. Before blackwellABI, e_version is 124 for CUDA 12.4.
func majorInHeader(header []byte) int {
	if len(header) < 24 || !bytes.HasPrefix(header, []byte(elf.ELFMAG)) || header[elf.EI_ABIVERSION] >= blackwellABI || header[20] >= 130 {
		return 0
	}
	return int(header[20]) / 10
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
