package compat

import (
	"slices"
	"strconv"
	"strings"
)

// Targets returns the code that the toolkit must compile so that every GPU runs it, in the GPUs' order and with no repeats.
// The error is that of Check.
func (t Toolkit) Targets(hardware Hardware) ([]Code, error) {
	if err := t.Check(hardware, GPUOnlyPTX); err != nil {
		return nil, err
	}
	var codes []Code
	for _, gpu := range hardware.GPUs {
		if code := t.FitGPU(gpu.Capability).Code(); !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes, nil
}

// CMakeArchitectures writes targets for CUDAARCHS and CMAKE_CUDA_ARCHITECTURES: "86;90".
// To CMake a plain number means both the cubin and the PTX.
func CMakeArchitectures(targets []Code) string {
	return joinTargets(targets, func(c Capability, cubin, _ bool) string {
		if cubin {
			return strconv.Itoa(c.Number())
		}
		return strconv.Itoa(c.Number()) + "-virtual"
	})
}

// TorchArchList writes targets for TORCH_CUDA_ARCH_LIST: "8.6;9.0+PTX".
func TorchArchList(targets []Code) string {
	return joinTargets(targets, func(c Capability, _, ptx bool) string {
		if ptx {
			return c.String() + "+PTX"
		}
		return c.String()
	})
}

// joinTargets writes one entry for each capability, given the forms in which it is wanted.
func joinTargets(targets []Code, entry func(c Capability, cubin, ptx bool) string) string {
	var entries []string
	for _, target := range targets {
		c := target.Capability
		text := entry(c, slices.Contains(targets, Code{Capability: c}), slices.Contains(targets, Code{Capability: c, PTX: true}))
		if !slices.Contains(entries, text) {
			entries = append(entries, text)
		}
	}
	return strings.Join(entries, ";")
}
