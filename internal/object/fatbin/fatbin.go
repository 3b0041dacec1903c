// Package fatbin lists the GPU code in fatbins, cubins and PTX files. It reads only their headers.
//
// NVIDIA does not document the fatbin or cubin formats. The offsets here were read off the output of
// nvcc 12.4, 12.9 and 13.0, and the tests compare the result with cuobjdump's.
package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
)

// Magic is how a fatbin starts.
const Magic = "\x50\xed\x55\xba"

// MaxImages limits how many headers are read from one fatbin section, counting those of images and of modules together.
// More is an error. For comparison, cuBLAS has some thousands.
const MaxImages = 1 << 20

// Image is the code of a module for one target.
type Image struct {
	compat.Code
	LTO bool // LTO IR, which a linker compiles. It suits the same GPUs as PTX, so Code.PTX is set too.
}

// String gives nvcc's name for the target: "sm_90a", "compute_90" or "lto_90".
func (i Image) String() string {
	if i.LTO {
		return strings.Replace(i.Code.String(), "compute", "lto", 1)
	}
	return i.Code.String()
}

// Module is the GPU code of one source file. The driver loads one of its images: the best for the GPU.
type Module struct {
	Images    []Image
	NoKernels bool // It has no functions, like the module that nvcc adds to every program that it links.
	CUDAMajor int  // The major of the toolkit that built it, or 0 if the headers do not tell.
}

const (
	containerHeaderSize = 16
	entryHeaderSize     = 64 // The fixed part. The compiler's options may follow it.
	payloadStart        = 64 // How much of an image is read, to see its ELF header.

	kindPTX, kindCubin, kindLTO = 1, 2, 8

	flagsCompressed  = 0xf000
	flagLZ4          = 0x2000
	flagZstd         = 0x8000 // nvcc can compress with Zstandard from CUDA 12.4 on.
	flagArchSpecific = 0x100000
	flagFamilyWide   = 0x200000

	// maxEmptyCubin is above the size of any cubin that has no functions. Larger ones need not be opened.
	maxEmptyCubin = 16 << 10
)

// Read lists the modules in a fatbin file, or in a section that holds many fatbins.
// A linker may put up to maxPadding zeros after each. More than that means that a fatbin was overwritten.
func Read(r io.ReaderAt, size, maxPadding int64) ([]Module, error) {
	s := scanner{r: r, size: size}
	for offset := int64(0); ; {
		start, err := s.skipPadding(offset, maxPadding)
		if err != nil || start == size {
			return s.modules, err
		}
		offset, err = s.container(start)
		if err != nil {
			return nil, fmt.Errorf("the fatbin at offset %d: %w", start, err)
		}
	}
}

// Search lists the modules anywhere in a file. It reads every byte, so it is only for a file whose sections do not show them.
func Search(r io.ReaderAt, size int64) ([]Module, error) {
	const signature = Magic + "\x01\x00\x10\x00" // The magic number, then version 1 and a header size of 16.
	s, buffer := scanner{r: r, size: size}, make([]byte, min(size, 64<<10))
	for offset := int64(0); size-offset >= containerHeaderSize; {
		data := buffer[:min(int64(len(buffer)), size-offset)]
		n, err := r.ReadAt(data, offset)
		if n < len(data) {
			return nil, err
		}
		at := bytes.Index(data, []byte(signature))
		if at < 0 {
			offset += int64(len(data) - len(signature)) // The next read overlaps, for a signature that spans both.
			continue
		}
		offset, err = s.container(offset + int64(at))
		if err != nil {
			return nil, fmt.Errorf("a fatbin: %w", err)
		}
	}
	return s.modules, nil
}

// scanner reads headers through a small window, so that neighbouring ones cost one read.
type scanner struct {
	r       io.ReaderAt
	size    int64
	buffer  [512]byte
	window  []byte
	start   int64
	headers int

	modules []Module
}

// at returns at least the given number of bytes from an offset. They are valid until the next call.
func (s *scanner) at(offset, least int64) ([]byte, error) {
	if least > s.size-offset {
		return nil, errors.New("a header is cut short")
	}
	if offset < s.start || offset+least > s.start+int64(len(s.window)) {
		s.start, s.window = offset, s.buffer[:min(int64(len(s.buffer)), s.size-offset)]
		if n, err := s.r.ReadAt(s.window, offset); n < len(s.window) {
			return nil, fmt.Errorf("cannot read offset %d: %w", offset, err)
		}
	}
	return s.window[offset-s.start:], nil
}

// skipPadding passes the zeros with which a linker aligns each fatbin.
func (s *scanner) skipPadding(start, maxPadding int64) (int64, error) {
	for offset := start; offset-start <= maxPadding; {
		if offset == s.size {
			return offset, nil
		}
		data, err := s.at(offset, 1)
		if err != nil {
			return 0, err
		}
		zeros := len(data) - len(bytes.TrimLeft(data, "\x00"))
		offset += int64(zeros)
		if zeros < len(data) && offset-start <= maxPadding {
			return offset, nil
		}
	}
	return 0, fmt.Errorf("only zeros at offset %d, where a fatbin should be", start)
}

func (s *scanner) header(offset, size int64) ([]byte, error) {
	s.headers++
	if s.headers > MaxImages {
		return nil, fmt.Errorf("more than %d images, which is the limit", MaxImages)
	}
	return s.at(offset, size)
}

// container adds the module of the fatbin at an offset.
func (s *scanner) container(start int64) (end int64, err error) {
	le := binary.LittleEndian
	header, err := s.header(start, containerHeaderSize)
	if err != nil {
		return 0, err
	}
	first, length := start+int64(le.Uint16(header[6:])), le.Uint64(header[8:])
	switch {
	case string(header[:4]) != Magic || first < start+containerHeaderSize:
		return 0, errors.New("its header is invalid")
	case first > s.size || length > uint64(s.size-first):
		return 0, errors.New("it is cut short")
	}
	end = first + int64(length)
	var module Module
	var cubins []entry
	onlyEmptyPTX := true
	for offset := first; offset < end; {
		e, err := s.entry(offset, end)
		if err != nil {
			return 0, err
		}
		offset = e.payload + e.size
		if e.kind == kindCubin {
			cubins = append(cubins, e)
		}
		if e.kind == kindCubin || e.kind == kindPTX || e.kind == kindLTO {
			onlyEmptyPTX = onlyEmptyPTX && e.isEmptyPTX()
			module.Images = append(module.Images, e.image)
			module.CUDAMajor = max(module.CUDAMajor, e.cudaMajor)
		}
	}
	hasFunctions := func(cubin entry) bool { return !s.isEmptyCubin(cubin) }
	module.NoKernels = onlyEmptyPTX || len(cubins) > 0 && !slices.ContainsFunc(cubins, hasFunctions)
	if len(module.Images) > 0 {
		s.modules = append(s.modules, module)
	}
	return end, nil
}

// entry is the header of one image.
type entry struct {
	kind          uint16
	image         Image
	payload, size int64
	compressed    bool
	expandedSize  uint64
	cudaMajor     int
}

func (s *scanner) entry(offset, end int64) (entry, error) {
	le := binary.LittleEndian
	header, err := s.header(offset, entryHeaderSize)
	if err != nil {
		return entry{}, err
	}
	size, flags, architecture := le.Uint64(header[8:]), le.Uint64(header[40:]), le.Uint32(header[28:])
	e := entry{
		kind: le.Uint16(header), payload: offset + int64(le.Uint32(header[4:])), size: int64(size),
		compressed: flags&flagsCompressed != 0, expandedSize: le.Uint64(header[56:]),
	}
	if e.payload < offset+entryHeaderSize || e.payload > end || size > uint64(end-e.payload) {
		return entry{}, fmt.Errorf("the image at offset %d does not fit in it", offset)
	}
	if e.kind != kindCubin && e.kind != kindPTX && e.kind != kindLTO {
		return e, nil
	}
	if architecture < 10 || architecture > 999 || size == 0 {
		return entry{}, fmt.Errorf("the image at offset %d has an invalid header", offset)
	}
	e.image = Image{Code: compat.Code{Capability: compat.FromNumber(int(architecture)), PTX: e.kind != kindCubin}, LTO: e.kind == kindLTO}
	format := version.Version{Major: int(le.Uint16(header[26:])), Minor: int(le.Uint16(header[24:]))}
	switch {
	case e.kind == kindPTX:
		e.image.ISA, e.cudaMajor = format, compat.ReleaseForISA(format).Major
	case e.kind != kindCubin || format.Minor < blackwellABI:
	case architecture < 100:
		// Only CUDA 13 writes the blackwellABI format for GPUs older than Blackwell.
		e.cudaMajor = 13
	default:
		e.cudaMajor = 12
	}
	switch {
	case flags&flagArchSpecific != 0:
		e.image.Suffix = compat.ArchSpecific
	case flags&flagFamilyWide != 0:
		e.image.Suffix = compat.FamilyWide
	}
	// No image starts with zeros. A download that stopped, or a disk that filled up, leaves them.
	payload, err := s.at(e.payload, min(e.size, payloadStart))
	if err != nil {
		return entry{}, err
	}
	payload = payload[:min(e.size, payloadStart)]
	switch {
	case len(bytes.TrimLeft(payload, "\x00")) == 0:
		return entry{}, fmt.Errorf("the image at offset %d holds only zeros", offset)
	case flags&flagZstd != 0:
		e.cudaMajor = max(e.cudaMajor, 12)
	case flags&flagLZ4 != 0:
		payload = lz4Start(payload)
	}
	if _, major, ok := parseHeader(payload); ok && e.kind == kindCubin {
		e.cudaMajor = max(e.cudaMajor, major)
	}
	return e, nil
}

// isEmptyPTX reports whether an image is PTX with no functions. nvcc compresses PTX, so only its size is known.
// PTX with only the three opening directives has 68 bytes from nvcc 12.4, and 56 bytes from nvcc 13.0. An empty kernel
// adds about 35 bytes, so anything below 80 has no kernel.
func (e entry) isEmptyPTX() bool {
	const leastWithKernel = 80
	return e.kind == kindPTX && e.compressed && e.expandedSize > 0 && e.expandedSize < leastWithKernel
}

// isEmptyCubin reports whether a cubin has no functions.
func (s *scanner) isEmptyCubin(e entry) bool {
	if e.compressed || e.size > maxEmptyCubin {
		return e.compressed && e.expandedSize > 0 && e.expandedSize < e.leastWithKernel()
	}
	// A cubin in a format that we cannot read counts as having functions. Its target is known from the entry's header.
	cubin, err := ReadCubin(io.NewSectionReader(s.r, e.payload, e.size))
	return err == nil && cubin.NoKernels
}

// leastWithKernel returns the size below which a compressed cubin is taken to have no functions. The comment on each case
// gives the sizes of a cubin with no functions and of one with an empty kernel, as ptxas and nvlink 12.9 and 13.0 write them.
func (e entry) leastWithKernel() uint64 {
	switch major := e.image.Capability.Major; {
	case major >= 10:
		return 3800 // 2248 and 4840.
	case major == 9 || e.cudaMajor >= 13:
		return 2400 // 1880 and 2688.
	case major >= 7:
		return 1700 // 960 and 2176.
	}
	return 1400 // 872 and 1568.
}

// lz4Start decompresses the first bytes of an LZ4 block, which is enough to see a cubin's ELF header. LZ4 libraries
// need the whole block, which can be many megabytes. The format is in doc/lz4_Block_format.md of lz4/lz4.
func lz4Start(block []byte) (data []byte) {
	const extended, leastMatch = 15, 4
	for len(block) > 1 {
		literals, match := int(block[0]>>4), int(block[0]&15)
		block = block[1:]
		if literals == extended {
			literals, block = literals+int(block[0]), block[1:]
		}
		data = append(data, block[:min(literals, len(block))]...)
		if len(block) < literals+2 || match == extended {
			break
		}
		distance := int(binary.LittleEndian.Uint16(block[literals:]))
		block = block[literals+2:]
		if distance == 0 || distance > len(data) {
			break
		}
		for range match + leastMatch {
			data = append(data, data[len(data)-distance])
		}
	}
	return data
}
