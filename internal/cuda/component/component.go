// Package component describes the parts of CUDA.
package component

import (
	"fmt"
	"slices"
	"strings"
)

// Name is a part of a toolkit that may or may not be installed.
type Name string

// The components. One that is a library has the library's stem as its name.
const (
	CUDART    Name = "cudart"
	Headers   Name = "headers"
	CRT       Name = "crt"
	CCCL      Name = "cccl"
	NVRTC     Name = "nvrtc"
	NVCC      Name = "nvcc"
	Libdevice Name = "libdevice"
	CuBLAS    Name = "cublas"
	CuFFT     Name = "cufft"
	CuRAND    Name = "curand"
	CuSOLVER  Name = "cusolver"
	CuSPARSE  Name = "cusparse"
	CUPTI     Name = "cupti"
	NVJitLink Name = "nvjitlink"
	CuDNN     Name = "cudnn"
	NCCL      Name = "nccl"
)

// All is every component, in the order in which they are reported.
var All = []Name{
	CUDART, Headers, CRT, CCCL, NVRTC, NVCC, Libdevice,
	CuBLAS, CuFFT, CuRAND, CuSOLVER, CuSPARSE, CUPTI, NVJitLink, CuDNN, NCCL,
}

// Parse checks names as people type them, in any letter case.
func Parse(names []Name) ([]Name, error) {
	var parsed []Name
	for _, name := range names {
		component := Name(strings.ToLower(strings.Trim(string(name), " \t\r\n\"'")))
		if !slices.Contains(All, component) {
			return nil, fmt.Errorf("unknown component %.64q: the components are %s", name, Join(All))
		}
		if !slices.Contains(parsed, component) {
			parsed = append(parsed, component)
		}
	}
	return parsed, nil
}

// Join lists components for people to read.
func Join(components []Name) string {
	names := make([]string, len(components))
	for i, component := range components {
		names[i] = string(component)
	}
	return strings.Join(names, ", ")
}
