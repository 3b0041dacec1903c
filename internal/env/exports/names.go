package exports

import (
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/cuda/cudalib"
)

// fileNames recognises the entries of an include or library directory that belong to some components.
type fileNames struct {
	prefixes []string // Beginnings of file names, in lower case. For a library, they follow the "lib".
	headers  []string // Whole names of headers, or of their top directories.
}

func namesOf(rows ...*component.Row) *fileNames {
	names := new(fileNames)
	for _, row := range rows {
		names.addPrefixes(row.Prefixes...)
		names.addPrefixes(row.Static...)
		for _, library := range row.Libraries {
			if !row.FromDriver {
				names.addPrefixes(library.Name)
			}
		}
		for _, header := range row.Headers {
			top, _, _ := strings.Cut(header, "/")
			names.headers = append(names.headers, top)
		}
	}
	return names
}

// cudaNames recognises the files of every component.
var cudaNames = sync.OnceValue(func() *fileNames {
	rows := make([]*component.Row, len(component.Table))
	for i := range rows {
		rows[i] = &component.Table[i]
	}
	names := namesOf(rows...)
	// The toolkit's headers and libraries that no component lists. These are from the packages of CUDA 11.8 to 13.0.
	names.addPrefixes("builtin_types.h", "cccl", "channel_descriptor.h", "common_functions.h", "cuComplex.h", "cuda",
		"device_atomic_functions.h", "device_double_functions.h", "device_functions.h", "device_types.h", "fatbinary_section.h",
		"host_config.h", "host_defines.h", "library_types.h", "math_constants.h", "math_functions.h", "nv_decode.h",
		"nvfunctional", "nvperf_", "nvPTXCompiler", "sm_2", "sm_3", "sm_6", "surface_functions.h", "surface_indirect_functions.h",
		"surface_types.h", "texture_fetch_functions.h", "texture_indirect_functions.h", "texture_types.h")
	return names
})

// IsCUDAHeader reports whether an entry of a general directory, such as /usr/include, belongs to CUDA or an add-on.
func IsCUDAHeader(name string) bool { return cudaNames().isHeader(name) }

func (n *fileNames) addPrefixes(prefixes ...string) {
	for _, prefix := range prefixes {
		n.prefixes = append(n.prefixes, strings.ToLower(prefix))
	}
}

func (n *fileNames) hasPrefix(name string) bool {
	return startsWithAny(strings.ToLower(name), n.prefixes...)
}

func (n *fileNames) isHeader(name string) bool {
	return n.hasPrefix(name) || slices.Contains(n.headers, name)
}

// isLibrary also accepts plug-ins and device code, as in nvshmem_bootstrap_uid.so.3 and libnccl_device.bc.
// It leaves out the driver, which a view must never put in front of the system's.
func (n *fileNames) isLibrary(name string) bool {
	return n.hasPrefix(strings.TrimPrefix(name, "lib")) && !strings.HasPrefix(name, "libcuda.") && isLibraryName(name)
}

func isLibraryName(name string) bool {
	return strings.Contains(name, ".so") || strings.HasSuffix(name, ".a") || strings.HasSuffix(name, ".bc")
}

// isPackageFile accepts cudart-12.9.pc and nccl.pc.
func (n *fileNames) isPackageFile(name string) bool {
	return strings.HasSuffix(name, ".pc") && (n.hasPrefix(name) || strings.HasPrefix(name, "nvidia-ml"))
}

// fitsMajor rejects another major's library: the wheels of CUDA 11 and 12 share their directories.
func fitsMajor(file string, major int) bool {
	name, ok := cudalib.Parse(file)
	return !ok || component.Fits(name, major)
}

// missingBareNames finds the shared libraries among files that lack the name which -l looks for. It maps
// each such name to the newest file of that library, as in "libcudart.so" to "libcudart.so.12".
func missingBareNames(files []string) map[string]string {
	targets := map[string]string{}
	for _, file := range files {
		name, ok := cudalib.Parse(file)
		stem, _, _ := strings.Cut(file, ".so.")
		bare := stem + ".so"
		if !ok || len(name.Numbers) == 0 || slices.Contains(files, bare) {
			continue
		}
		newestSoFar, _ := cudalib.Parse(targets[bare])
		if slices.Compare(name.Numbers, newestSoFar.Numbers) > 0 {
			targets[bare] = file
		}
	}
	return targets
}
