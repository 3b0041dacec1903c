package toolkit

import (
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// Version is a CUDA release. Minor is -1 where the files tell only the
// major, and Major is 0 for a compiler that is installed alone.
type Version struct{ Major, Minor int }

// String gives "12.9"; or "12", or "", for what is unknown.
func (v Version) String() string { return version.Version(v).String() }

// Compare returns -1, 0 or +1 as v is older than other, the same, or newer.
// 12.10 is newer than 12.9, and an unknown minor is the oldest of its major.
func (v Version) Compare(other Version) int {
	return version.Version(v).Compare(version.Version(other))
}

// Layout is the way in which an installation's files are arranged. Later releases may add others.
type Layout string

// The layouts.
const (
	// That of NVIDIA's installers, and of Arch, Gentoo, Spack, Jetson and containers.
	LayoutInstaller    Layout = "installer"
	LayoutConda        Layout = "conda"        // A conda environment.
	LayoutWheels       Layout = "wheels"       // NVIDIA's pip packages.
	LayoutDistribution Layout = "distribution" // Debian's, Ubuntu's or Fedora's packages, in /usr.
	LayoutNix          Layout = "nix"          // A Nix store, merged or split.
	LayoutHPCSDK       Layout = "hpc-sdk"      // A toolkit in the NVIDIA HPC SDK, with its math_libs.
	LayoutBundle       Layout = "bundle"       // The files that "cuda-env bundle" put beside a program.
	LayoutLibraries    Layout = "libraries"    // One directory of libraries.
)

// Component is a part of a toolkit that may or may not be installed. The constants are those that programs commonly
// need. Any other name in docs/components.md works as a string, such as "cudss" or "cuobjdump".
type Component string

// The parts of the toolkit itself.
const (
	CUDART    Component = "cudart"    // The shared run-time library.
	Headers   Component = "headers"   // cuda.h and cuda_runtime_api.h.
	CRT       Component = "crt"       // crt/host_config.h, which the other headers include.
	CCCL      Component = "cccl"      // CUB, Thrust and libcu++.
	NVRTC     Component = "nvrtc"     // The run-time compiler, with libnvrtc-builtins.
	NVCC      Component = "nvcc"      // The compiler, with its helpers cicc and ptxas.
	Libdevice Component = "libdevice" // The bitcode of the device's math functions.
	CuBLAS    Component = "cublas"
	CuFFT     Component = "cufft"
	CuRAND    Component = "curand"
	CuSOLVER  Component = "cusolver"
	CuSPARSE  Component = "cusparse"
	CUPTI     Component = "cupti"
	NVJitLink Component = "nvjitlink"
	NVVM      Component = "nvvm"
	NVJPEG    Component = "nvjpeg"
	NPP       Component = "npp" // All of NPP's eleven libraries.
	CuFile    Component = "cufile"
	NVTX      Component = "nvtx"
	NVML      Component = "nvml" // The library comes with the driver, and its header with the toolkit.
)

// The add-ons. Each has its own version, may be installed outside the toolkit, and must be for its CUDA major.
const (
	CuDNN    Component = "cudnn"
	NCCL     Component = "nccl"
	CuTENSOR Component = "cutensor"
	TensorRT Component = "tensorrt"
)

// Dev returns the component that asks for a library and its headers: CuBLAS.Dev() is "cublas-dev".
// CuBLAS alone asks only for a library that can be loaded.
func (c Component) Dev() Component { return Component(component.Name(c).Dev()) }
