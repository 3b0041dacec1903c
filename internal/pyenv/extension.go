package pyenv

import "github.com/cudaenv/cudaenv/internal/cuda/component"

// ExtensionHeaders returns the components whose headers a compiled extension of the framework needs, besides nvcc's own.
// PyTorch's ATen/cuda/CUDAContext.h, which nearly every extension includes, includes those of three libraries.
func (f Framework) ExtensionHeaders() []component.Name {
	if f.Name != PyTorch {
		return nil
	}
	return []component.Name{component.CuBLAS.Dev(), component.CuSPARSE.Dev(), component.CuSOLVER.Dev()}
}
