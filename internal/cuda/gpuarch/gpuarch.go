// Package gpuarch holds what is known about each compute capability.
package gpuarch

import "github.com/cudaenv/cudaenv/internal/base/version"

// Release is a CUDA release, counted as cuda.h counts it: 1000 × major + 10 × minor.
type Release int

// Version returns the release as a version. Release 0 gives an unknown one.
func (r Release) Version() version.Version { return version.Decode(int(r)) }

// Architecture describes the GPUs of one compute capability.
type Architecture struct {
	Major, Minor int
	Name         string
	CoresPerSM   int     // FP32 cores in one multiprocessor.
	First        Release // The first release that compiles for it.
	Last         Release // The last one, or 0 while current releases do.
	Tegra        bool    // A Jetson's or another embedded GPU. It shares no cubins with other capabilities.
}

// CompiledBy reports whether a release compiles code for exactly this capability.
func (a Architecture) CompiledBy(release Release) bool {
	return a.First <= release && (a.Last == 0 || release <= a.Last)
}

// Capabilities returns those that a release compiles for, in rising order. The result's type is a parameter,
// because the packages that define a Capability import this one.
func Capabilities[C ~struct{ Major, Minor int }](v version.Version) (capabilities []C) {
	for _, a := range All() {
		if a.CompiledBy(Release(1000*v.Major + 10*v.Minor)) {
			capabilities = append(capabilities, C{Major: a.Major, Minor: a.Minor})
		}
	}
	return capabilities
}

// Lookup returns the architecture of a capability, if it is known.
func Lookup(major, minor int) (Architecture, bool) {
	for _, a := range All() {
		if a.Major == major && a.Minor == minor {
			return a, true
		}
	}
	return Architecture{}, false
}

// All returns every known architecture, in rising order.
//
// The names and the cores are from Common/helper_cuda.h of NVIDIA's cuda-samples. The releases are from CUDA.jl's
// compatibility.jl and CMake's CMakeCUDAArchitecturesAll.cmake, and agree with `nvcc --list-gpu-code` of CUDA 11.8,
// 12.4, 12.9 and 13.0. Those sources differ on the first release for the capabilities 5.2, 5.3 and 7.2, and the table
// has the latest that they name. Tegra is from the cubins that the real nvlink refuses to mix.
func All() []Architecture {
	return []Architecture{
		{3, 5, "Kepler", 192, 5000, 11080, false},
		{3, 7, "Kepler", 192, 6050, 11080, false},
		{5, 0, "Maxwell", 128, 6000, 12090, false},
		{5, 2, "Maxwell", 128, 7050, 12090, false},
		{5, 3, "Maxwell", 128, 7050, 12090, true},
		{6, 0, "Pascal", 64, 8000, 12090, false},
		{6, 1, "Pascal", 128, 8000, 12090, false},
		{6, 2, "Pascal", 128, 8000, 12090, true},
		{7, 0, "Volta", 64, 9000, 12090, false},
		{7, 2, "Volta", 64, 9020, 12090, true},
		{7, 5, "Turing", 64, 10000, 0, false},
		{8, 0, "Ampere", 64, 11000, 0, false},
		{8, 6, "Ampere", 128, 11010, 0, false},
		{8, 7, "Ampere", 128, 11040, 0, true},
		// Unconfirmed: the name and the cores of 8.8 are copied from 8.7. It counts as Tegra because nvlink refuses
		// to mix it with 8.6 or 8.9.
		{8, 8, "Ampere", 128, 13000, 0, true},
		{8, 9, "Ada", 128, 11080, 0, false},
		{9, 0, "Hopper", 128, 11080, 0, false},
		{10, 0, "Blackwell", 128, 12080, 0, false},
		{10, 1, "Blackwell", 128, 12080, 12090, true},
		{10, 3, "Blackwell", 128, 12090, 0, false},
		{10, 7, "Rubin", 128, 13040, 0, false},
		{11, 0, "Blackwell", 128, 13000, 0, true},
		{12, 0, "Blackwell", 128, 12080, 0, false},
		{12, 1, "Blackwell", 128, 12090, 0, false},
	}
}
