// Package cudalib knows how CUDA's libraries are named, and what each needs loaded first.
package cudalib

import (
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// Stems that have rules of their own.
const (
	Driver   = "cuda"
	Runtime  = "cudart"
	NVRTC    = "nvrtc"
	Builtins = "nvrtc-builtins"
)

// Name is the file name of a shared library, taken apart.
type Name struct {
	Stem    string // In lower case: "cublaslt" for libcublasLt.so.12 and cublasLt64_12.dll.
	Numbers []int  // None for a bare ".so".
}

// Parse takes apart a Linux or a Windows file name.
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
		stem, suffix, ok = strings.Cut(base, "_") // nvJitLink_120_0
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
		numbers = unpack(digits)
	}
	return Name{Stem: stem, Numbers: numbers}, true
}

// unpack parts a release that is written without its dot: 92, 12, 128, 1210.
func unpack(digits string) []int {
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

// Release is the CUDA version that the name of cudart, NVRTC or its builtins proves. From CUDA 11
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

// Fits reports whether a library of this name can belong to a CUDA major. What our table
// does not know may belong.
func (n Name) Fits(major int) bool {
	if len(n.Numbers) == 0 || major == 0 {
		return true
	}
	number := n.Numbers[0]
	switch n.Stem {
	case Runtime, NVRTC, Builtins, "nvjitlink":
		return number == major
	}
	if major < 11 || major > 13 {
		return true
	}
	switch n.Stem {
	case "cublas", "cublaslt":
		return number == major
	case "cupti":
		return number == major || number > 2000 // Dated, in DLLs and in the real files' names.
	case "cufft":
		return number == major-1
	case "cusparse":
		return number == min(major, 12)
	case "cusolver":
		return number == major-1 || major == 11 && number == 11
	}
	return true
}

// RuntimeNames returns the names under which a loader may know cudart, newest first.
func RuntimeNames(windows bool) []string {
	if windows {
		return []string{"cudart64_13.dll", "cudart64_12.dll", "cudart64_110.dll"}
	}
	return []string{"libcudart.so", "libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0"}
}

// DriverName returns the name under which programs load the driver.
func DriverName(windows bool) string {
	if windows {
		return "nvcuda.dll"
	}
	return "libcuda.so.1"
}
