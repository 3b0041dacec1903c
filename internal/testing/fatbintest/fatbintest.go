// Package fatbintest makes fatbins with real headers and dummy images, for tests that need no nvcc.
package fatbintest

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
)

// Fatbin returns one fatbin for each module, concatenated. A module is a list of targets, separated by spaces. A PTX
// target ends in a colon and its ISA version. For example, "sm_80 compute_80:8.4" has a cubin and PTX of ISA 8.4.
func Fatbin(modules ...string) (data []byte) {
	const headerSize, payload = 64, "an image"
	le := binary.LittleEndian
	for _, module := range modules {
		targets := strings.Fields(module)
		data = le.AppendUint64(append(data, "\x50\xed\x55\xba\x01\x00\x10\x00"...), uint64(len(targets)*(headerSize+len(payload))))
		for _, target := range targets {
			name, isaText, _ := strings.Cut(target, ":")
			code, _ := compat.ParseCode(name)
			header := make([]byte, headerSize)
			header[0], header[4], header[8], header[28] = 2, headerSize, byte(len(payload)), byte(code.Capability.Number())
			if isa, ok := version.Numbers(isaText); ok {
				header[0], header[26], header[24] = 1, byte(isa[0]), byte(isa[1])
			}
			header[42] = map[compat.Suffix]byte{compat.ArchSpecific: 0x10, compat.FamilyWide: 0x20}[code.Suffix]
			data = append(append(data, header...), payload...)
		}
	}
	return data
}

// Source returns C source that puts the modules where nvcc does, in an ELF or a PE file.
func Source(modules ...string) string {
	if len(modules) == 0 {
		return ""
	}
	numbers := strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", Fatbin(modules...)), "[]"), " ", ",")
	return `__attribute__((used, aligned(8), section(".nv_fatbin"))) static const unsigned char fatbin[] = {` + numbers + "};\n"
}
