// Package component describes the parts of CUDA in one table: their files, their dependencies and
// the packages that ship them. To add a component, add a row in table.go.
package component

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Name is a component as users type it: a row's name, or that name with "-dev".
type Name string

// The components that code refers to. The table has more.
const (
	CUDART       Name = "cudart"
	CUDARTStatic Name = "cudart-static"
	Headers      Name = "headers"
	CRT          Name = "crt"
	CCCL         Name = "cccl"
	NVRTC        Name = "nvrtc"
	NVCC         Name = "nvcc"
	Libdevice    Name = "libdevice"
	CuBLAS       Name = "cublas"
	CuFFT        Name = "cufft"
	CuRAND       Name = "curand"
	CuSOLVER     Name = "cusolver"
	CuSPARSE     Name = "cusparse"
	CUPTI        Name = "cupti"
	NVJitLink    Name = "nvjitlink"
	CuDNN        Name = "cudnn"
	NCCL         Name = "nccl"
)

const devSuffix = "-dev"

// Dev returns the twin that also asks for a library's headers.
func (n Name) Dev() Name { return n.Base() + devSuffix }

// Base returns the name without "-dev".
func (n Name) Base() Name { return Name(strings.TrimSuffix(string(n), devSuffix)) }

// IsDev reports whether n is a library's "-dev" twin.
func (n Name) IsDev() bool { return n != n.Base() }

// Row returns the row of a component or of its twin, or nil if there is no such component.
func (n Name) Row() *Row {
	for i := range Table {
		if row := &Table[i]; row.Name == n.Base() && (!n.IsDev() || row.HasTwin()) {
			return row
		}
	}
	return nil
}

// Names returns every component in the order of reports: the rows, and then their twins. Do not change the result.
func Names() []Name { return names() }

var names = sync.OnceValue(func() []Name {
	var rows, twins []Name
	for i := range Table {
		if rows = append(rows, Table[i].Name); Table[i].HasTwin() {
			twins = append(twins, Table[i].Name.Dev())
		}
	}
	return slices.Clip(append(rows, twins...))
})

// Parse checks names as people type them, in any letter case, and drops repeats.
func Parse(names []Name) ([]Name, error) {
	var parsed []Name
	for _, typed := range names {
		name := Name(strings.ToLower(strings.Trim(string(typed), " \t\r\n\"'")))
		if name.Row() == nil {
			return nil, fmt.Errorf(`unknown component %.64q: the components are %s. Add "-dev" to a library to ask for its headers too`,
				typed, Join(Names()[:len(Table)]))
		}
		if !slices.Contains(parsed, name) {
			parsed = append(parsed, name)
		}
	}
	return parsed, nil
}

// WithNeeds returns the components and all that they depend on, each once. A "-dev" twin brings its
// library, the toolkit's headers, and the twins of its dependencies, whose headers its own include.
func WithNeeds(names ...Name) []Name {
	var all []Name
	for pending := slices.Clone(names); len(pending) > 0; pending = pending[1:] {
		name, row := pending[0], pending[0].Row()
		if row == nil || slices.Contains(all, name) {
			continue
		}
		all = append(all, name)
		for _, need := range row.Needs {
			if name.IsDev() && need.Dev().Row() != nil {
				need = need.Dev()
			}
			pending = append(pending, need)
		}
		if name.IsDev() {
			pending = append(pending, name.Base(), Headers, CRT)
		}
	}
	return all
}

// Join lists components for people to read.
func Join(names []Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// IsCore reports whether a component is one of those that make a toolkit, which every search verifies by rules of their own.
func IsCore(name Name) bool {
	return slices.Contains([]Name{CUDART, Headers, CRT, CCCL, NVRTC, NVCC, Libdevice}, name)
}
