package discover

import (
	"fmt"
	"slices"
	"strings"
)

// Component is a part of a toolkit that may or may not be installed.
type Component string

// The components. One that is a library has the library's stem as its name.
const (
	CUDART    Component = "cudart"
	Headers   Component = "headers"
	CRT       Component = "crt"
	CCCL      Component = "cccl"
	NVRTC     Component = "nvrtc"
	NVCC      Component = "nvcc"
	Libdevice Component = "libdevice"
	CuBLAS    Component = "cublas"
	CuFFT     Component = "cufft"
	CuRAND    Component = "curand"
	CuSOLVER  Component = "cusolver"
	CuSPARSE  Component = "cusparse"
	CUPTI     Component = "cupti"
	NVJitLink Component = "nvjitlink"
	CuDNN     Component = "cudnn"
	NCCL      Component = "nccl"
)

// AllComponents is every component, in the order in which they are reported.
var AllComponents = []Component{
	CUDART, Headers, CRT, CCCL, NVRTC, NVCC, Libdevice,
	CuBLAS, CuFFT, CuRAND, CuSOLVER, CuSPARSE, CUPTI, NVJitLink, CuDNN, NCCL,
}

// ParseComponents checks names as people type them, in any letter case.
func ParseComponents(names []Component) ([]Component, error) {
	var parsed []Component
	for _, name := range names {
		component := Component(strings.ToLower(unquote(string(name))))
		if !slices.Contains(AllComponents, component) {
			return nil, fmt.Errorf("%w: %.64q is no component: the components are %s", ErrInvalid, name, JoinComponents(AllComponents))
		}
		if !slices.Contains(parsed, component) {
			parsed = append(parsed, component)
		}
	}
	return parsed, nil
}

// JoinComponents lists components for people to read.
func JoinComponents(components []Component) string {
	names := make([]string, len(components))
	for i, component := range components {
		names[i] = string(component)
	}
	return strings.Join(names, ", ")
}
