package bundle

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/bundlefile"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/env/exports"
	"github.com/cudaenv/cudaenv/internal/needs"
)

// carriedHeaders are the headers that an application may carry for use with NVRTC.
// Source: Attachment A of the CUDA Toolkit's licence of 2025-01-12, which conda-forge's cuda-nvrtc 13.0 ships.
var carriedHeaders = []string{
	"nvrtc.h", "cuda.h", "cuda_runtime_api.h", "cuda_occupancy.h", "cuComplex.h",
	"vector_types.h", "vector_functions.h", "device_types.h", "crt/host_defines.h",
	"cuda_fp16.h", "cuda_fp16.hpp", "cuda_bf16.h", "cuda_bf16.hpp",
	"cuda_fp8.h", "cuda_fp8.hpp", "cuda_fp6.h", "cuda_fp6.hpp", "cuda_fp4.h", "cuda_fp4.hpp",
	"cuda_awbarrier.h", "cuda_awbarrier_helpers.h", "cuda_awbarrier_primitives.h",
	"cuda_pipeline.h", "cuda_pipeline_helpers.h", "cuda_pipeline_primitives.h",
}

// headerComponents are useful only together: cuda_fp16.h includes crt/host_defines.h, and CCCL's nv/target.
var headerComponents = []component.Name{component.Headers, component.CRT, component.CCCL}

// ccclDirs are the directories of CCCL, which is open source: CUB, libcu++ and Thrust.
var ccclDirs = []string{"cub", "cuda", "nv", "thrust"}

// addHeaders puts the headers of all include directories into one, so that a single -I option is enough.
// Where two have the same name, the first wins, as it does for the compiler.
func (p *plan) addHeaders(all bool) error {
	for _, dir := range p.toolkit.IncludePaths {
		names := slices.Concat(carriedHeaders, ccclDirs)
		if all {
			var err error
			names, err = p.allHeadersIn(dir)
			if err != nil {
				return err
			}
		}
		for _, name := range names {
			if err := p.addHeaderTree(dir, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// allHeadersIn returns the entries of an include directory that are CUDA's.
func (p *plan) allHeadersIn(dir string) ([]string, error) {
	// Take every entry only from a directory that holds nothing but the toolkit. /usr/include, or the directory of an
	// add-on outside the toolkit, may have the headers of other software too.
	isToolkitsOwn := !p.toolkit.Traits.SharedRoot && needs.IsWithin(dir, p.toolkit.Root)
	return p.toolkit.Machine.List(dir, func(name string) bool {
		if slices.Contains(p.toolkit.IncludePaths, filepath.Join(dir, name)) {
			// This entry is itself one of IncludePaths, such as include/cccl, so addHeaders copies it separately.
			return false
		}
		return isToolkitsOwn || exports.IsCUDAHeader(name)
	})
}

// addHeaderTree adds the header or the directory of headers that #include would call name. It follows links.
func (p *plan) addHeaderTree(includeDir, name string) error {
	const maxDepth = 32
	source := filepath.Join(includeDir, name)
	if strings.Count(name, "/") > maxDepth {
		return fmt.Errorf("%s is more than %d directories deep: does a link there lead to its own parent?", source, maxDepth)
	}
	if path.Ext(name) == ".py" || path.Base(name) == "__pycache__" {
		return nil // Wheels have an __init__.py in every directory of headers.
	}
	info, err := os.Stat(source)
	switch {
	case os.IsNotExist(err):
		return nil // Older releases lack some, such as cuda_fp4.h.
	case err != nil:
		return err
	case info.Mode().IsRegular():
		row := component.Headers.Row()
		if top, _, _ := strings.Cut(name, "/"); slices.Contains(ccclDirs, top) {
			row = component.CCCL.Row()
		}
		p.add(item{path: path.Join(bundlefile.Dir, "include", name), source: source, part: string(row.Name), row: row})
		return nil
	case !info.IsDir():
		return nil
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := p.addHeaderTree(includeDir, name+"/"+entry.Name()); err != nil {
			return err
		}
	}
	return nil
}
