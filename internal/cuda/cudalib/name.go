// Package cudalib parses the file names of CUDA's shared libraries. The names of each release are in the
// catalog of NVIDIA/cuda-python, in cuda_pathfinder/cuda/pathfinder/_dynamic_libs.
package cudalib

import (
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// The stems of the libraries that other packages refer to. A stem is a library's name without "lib", its version and
// its extension: see Name.
const (
	Driver   = "cuda"
	Runtime  = "cudart"
	NVRTC    = "nvrtc"
	Builtins = "nvrtc-builtins"
)

// Name is the parsed file name of a shared library.
type Name struct {
	Stem    string // In lower case: "cublaslt" for libcublasLt.so.12 and cublasLt64_12.dll.
	Numbers []int  // The version in the name: [12, 4, 127] for libcudart.so.12.4.127. Empty for libcudart.so.
}

// Parse parses a Linux or a Windows file name.
func Parse(file string) (Name, bool) {
	if len(file) > 4 && strings.EqualFold(file[len(file)-4:], ".dll") {
		return parseDLL(strings.ToLower(file[:len(file)-4]))
	}
	rest, isLibrary := strings.CutPrefix(file, "lib")
	stem, suffix, shared := strings.Cut(rest, ".so")
	if !isLibrary || !shared {
		return Name{}, false
	}
	name := Name{Stem: strings.ToLower(stem)}
	if suffix == "" {
		return name, true
	}
	numbers, dotted := strings.CutPrefix(suffix, ".")
	var ok bool
	name.Numbers, ok = version.Numbers(numbers)
	return name, ok && dotted
}

func parseDLL(base string) (Name, bool) {
	stem, suffix, ok := strings.Cut(base, "64_")
	if !ok {
		stem, suffix, ok = cutBeforeNumber(base) // nvJitLink_120_0, nvinfer_plugin_10
	}
	if !ok {
		return Name{Stem: base}, true
	}
	digits, _, _ := strings.Cut(suffix, "_")
	numbers, ok := version.Numbers(digits)
	if !ok || strings.HasSuffix(suffix, ".alt") {
		return Name{Stem: base}, true
	}
	if stem == Runtime || stem == NVRTC || stem == Builtins || stem == "nvjitlink" {
		numbers = splitRelease(digits)
	}
	return Name{Stem: stem, Numbers: numbers}, true
}

// cutBeforeNumber cuts at the first "_" that a digit follows.
func cutBeforeNumber(base string) (before, after string, found bool) {
	for i := range len(base) - 1 {
		if base[i] == '_' && '0' <= base[i+1] && base[i+1] <= '9' {
			return base[:i], base[i+1:], true
		}
	}
	return base, "", false
}

// splitRelease reads a CUDA release that is written without its dot. "92" is 9.2, "12" is 12, "128" is 12.8 and
// "1210" is 12.10.
func splitRelease(digits string) []int {
	split := 2
	if digits[0] >= '6' {
		split = 1
	}
	split = min(split, len(digits))
	major, _ := strconv.Atoi(digits[:split])
	if minor, err := strconv.Atoi(digits[split:]); err == nil {
		return []int{major, minor}
	}
	return []int{major}
}

// Release is the CUDA version that the name of cudart, NVRTC or its builtins shows. From CUDA 11
// on, a soname does not follow the minor: 11.8 ships libcudart.so.11.0 and libnvrtc.so.11.2.
func (n Name) Release() version.Version {
	switch {
	case len(n.Numbers) == 0 || n.Stem != Runtime && n.Stem != NVRTC && n.Stem != Builtins:
		return version.Unknown()
	case len(n.Numbers) > 2, len(n.Numbers) == 2 && (n.Stem == Builtins || n.Numbers[0] < 11):
		return version.Version{Major: n.Numbers[0], Minor: n.Numbers[1]}
	}
	return version.Version{Major: n.Numbers[0], Minor: version.UnknownMinor}
}

// RuntimeNames returns the names under which a loader may know cudart, newest first.
// They include the next major's, so that the search works on the day that it is released.
func RuntimeNames(windows bool) []string {
	if windows {
		return []string{"cudart64_14.dll", "cudart64_13.dll", "cudart64_12.dll", "cudart64_110.dll"}
	}
	return []string{"libcudart.so", "libcudart.so.14", "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"}
}

// DriverName returns the name under which programs load the driver.
func DriverName(windows bool) string {
	if windows {
		return "nvcuda.dll"
	}
	return "libcuda.so.1"
}
