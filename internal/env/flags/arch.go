package flags

import "github.com/cudaenv/cudaenv/internal/cuda/compat"

// The formats of `flags arch`.
const (
	FormatNVCC  = "nvcc"  // -gencode options.
	FormatCMake = "cmake" // The value of CUDAARCHS and CMAKE_CUDA_ARCHITECTURES.
	FormatTorch = "torch" // The value of TORCH_CUDA_ARCH_LIST.
)

func arch(r *Request) ([]string, error) {
	switch r.Format {
	case FormatCMake:
		return []string{compat.CMakeArchitectures(r.Targets)}, nil
	case FormatTorch:
		return []string{compat.TorchArchList(r.Targets)}, nil
	}
	var options []string
	for _, code := range r.Targets {
		options = append(options, code.Gencode())
	}
	return options, nil
}
