package fatbin

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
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
	code, major, ok := parseHeader(header)
	if !ok || f.Class != elf.ELFCLASS64 || len(f.Sections) == 0 {
		return Module{}, errors.New("it is not a 64-bit cubin for a known kind of GPU")
	}
	module.CUDAMajor = major
	// From CUDA 13, the suffix of sm_90a is no longer in e_flags. The section .note.nv.tkinfo has the
	// release and the command line of ptxas, so take it from the "-arch" there.
	tool := sectionStart(f, ".note.nv.tkinfo")
	if named, ok := compat.ParseCode(wordAfter(tool, "-arch ")); ok && named.Capability == code.Capability {
		code.Suffix = cmp.Or(code.Suffix, named.Suffix)
	}
	if hasAcceleratorAttribute(sectionStart(f, ".nv.compat")) {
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

// parseHeader returns the target that a cubin's ELF header names, and its CUDA major or 0.
func parseHeader(header []byte) (code compat.Code, cudaMajor int, ok bool) {
	const versionField, flagsField = 20, 48
	if len(header) < flagsField+4 || !bytes.HasPrefix(header, []byte(elf.ELFMAG)) {
		return compat.Code{}, 0, false
	}
	flags := binary.LittleEndian.Uint32(header[flagsField:])
	architecture, archSpecific := flags>>8&0xff, flags&0x8 != 0
	if header[elf.EI_ABIVERSION] < blackwellABI {
		architecture, archSpecific = flags&0xff, flags&0x800 != 0
		cudaMajor = min(int(header[versionField])/10, 12) // 124 for CUDA 12.4.
	}
	code.Capability = compat.FromNumber(int(architecture))
	if archSpecific {
		code.Suffix = compat.ArchSpecific
	}
	return code, cudaMajor, architecture >= 10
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

// hasAcceleratorAttribute reports whether a cubin's attributes mark it as specific to one architecture, as the "a" in
// sm_90a does. It checks only the first attribute, because that is where ptxas writes this one.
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
