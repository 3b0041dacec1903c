package flags

import (
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/envvar"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/host"
)

// cmake gives the root and the compiler together: with either alone, CMake takes the other from
// the environment.
func cmake(r Request) ([]string, error) {
	if err := r.require(component.NVCC, "by which CMake finds a toolkit"); err != nil {
		return nil, err
	}
	flags := []string{"-DCUDAToolkit_ROOT=" + r.path(r.Root), "-DCMAKE_CUDA_COMPILER=" + r.path(r.NVCC)}
	if paths := host.Paths(r.Machine); !paths.Windows {
		// With the CUDA language on, CMake takes this directory for the system's, and writes no rpath for it.
		if cudart, err := r.Library("cudart"); err == nil && len(exports.NotSystem(r.Machine, []string{paths.Dir(cudart)})) > 0 {
			if err := exports.CheckLoaderDir(paths.Dir(cudart), ":"); err != nil {
				return nil, fmt.Errorf("a directory %w in an rpath: %w", envvar.ErrInexpressible, err)
			}
			flags = append(flags, "-DCMAKE_BUILD_RPATH="+paths.Dir(cudart))
		}
		if r.Layout == discover.Wheels {
			flags = append(flags, wheelLibraries(r)...)
		}
	}
	for _, flag := range flags {
		if strings.ContainsAny(flag, `;\`) {
			return nil, fmt.Errorf("%q %w for CMake, to which ; and \\ are separators", flag, envvar.ErrInexpressible)
		}
	}
	return flags, nil
}

// wheelLibraries names each file, because CMake looks only for bare .so names, and would find another toolkit's.
func wheelLibraries(r Request) []string {
	var flags []string
	for _, name := range []string{ // As FindCUDAToolkit spells them.
		"cudart", "nvrtc", "nvrtc_builtins", "nvJitLink", "nvfatbin", "cublas", "cublasLt", "cufft", "cufftw",
		"curand", "cusolver", "cusparse", "cupti", "cuFile", "nvjpeg",
		"nppc", "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu", "nppitc", "npps",
	} {
		file, err := r.Library(strings.ReplaceAll(name, "_", "-"))
		if err != nil {
			continue
		}
		if name == "cudart" {
			flags = append(flags, "-DCUDA_CUDART="+file)
		}
		flags = append(flags, "-DCUDA_"+name+"_LIBRARY="+file)
	}
	return flags
}
