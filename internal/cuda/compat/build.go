package compat

import (
	"slices"
	"strconv"
	"strings"
)

// Targets returns the code that the toolkit must compile so that every GPU runs it, in the GPUs' order and with no
// repeats. It fails, with the error of Toolkit.Check, if the toolkit cannot serve the driver or one of the GPUs.
func (t Toolkit) Targets(hardware Hardware) ([]Code, error) {
	if err := t.Check(hardware, GPUOnlyPTX); err != nil {
		return nil, err
	}
	var codes []Code
	add := func(code Code) {
		if !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	for _, gpu := range hardware.GPUs {
		code := t.FitGPU(gpu.Capability).Code()
		code.Suffix = gpu.Suffix
		add(code)
		if gpu.WithPTX {
			code.PTX = true
			add(code)
		}
	}
	return codes, nil
}

// CMakeArchitectures writes targets for CUDAARCHS and CMAKE_CUDA_ARCHITECTURES: "86;90a". To CMake, a name without
// "-real" or "-virtual" means both the cubin and the PTX. Source: CMake's documentation of the target property
// CUDA_ARCHITECTURES.
func CMakeArchitectures(targets []Code) string {
	return joinTargets(targets, func(target Code, cubin, _ bool) string {
		name := strconv.Itoa(target.Capability.Number()) + string(target.Suffix)
		if cubin {
			return name
		}
		return name + "-virtual"
	})
}

// TorchArchList writes targets for TORCH_CUDA_ARCH_LIST: "8.6+PTX;9.0a". PyTorch reads that variable in
// torch/utils/cpp_extension.py.
func TorchArchList(targets []Code) string {
	return joinTargets(targets, func(target Code, _, ptx bool) string {
		name := target.Capability.String() + string(target.Suffix)
		if ptx {
			return name + "+PTX"
		}
		return name
	})
}

// joinTargets joins one entry for each capability and suffix with ";". The function entry writes an entry. Its
// arguments cubin and ptx say which of the two forms are among the targets.
func joinTargets(targets []Code, entry func(target Code, cubin, ptx bool) string) string {
	var entries []string
	for _, target := range targets {
		asCubin := Code{Capability: target.Capability, Suffix: target.Suffix}
		asPTX := Code{Capability: target.Capability, Suffix: target.Suffix, PTX: true}
		text := entry(target, slices.Contains(targets, asCubin), slices.Contains(targets, asPTX))
		if !slices.Contains(entries, text) {
			entries = append(entries, text)
		}
	}
	return strings.Join(entries, ";")
}
