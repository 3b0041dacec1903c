// Package component describes the parts of CUDA in one table: their files, their dependencies and
// the packages that ship them. To add a component, add a row in table.go.
package component

import (
	"slices"
	"strings"
	"sync"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// Name is a component as users type it, such as "cublas". Each Row of Table has one.
//
// A library with headers has a second name that ends in "-dev", which this package calls its "twin". "cublas-dev"
// asks for the library and its headers. The name of an add-on may also end in a version, as in "cudnn-dev=9.10".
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
	GXX          Name = "gxx"
)

const devSuffix = "-dev"

// Plain returns the name without its version: "cudnn-dev" for "cudnn-dev=9.10".
func (n Name) Plain() Name {
	plain, _, _ := strings.Cut(string(n), "=")
	return Name(plain)
}

// Version returns the "9.10" of "cudnn=9.10", or "" if the name asks for no version.
func (n Name) Version() string {
	_, wanted, _ := strings.Cut(string(n), "=")
	return wanted
}

// WithVersion returns the name with another version, or with none if that is "".
func (n Name) WithVersion(wanted string) Name {
	if wanted == "" {
		return n.Plain()
	}
	return n.Plain() + Name("="+wanted)
}

// Accepts reports whether an installed version of an add-on satisfies the version in the name. The numbers that both
// have must be equal. If the name has a major and a minor, installed must have them too.
//
// So "cudnn=9.10" accepts "9.10.2.21", but neither "9.1.0" nor "9". "cudnn=9.10.2" accepts "9.10".
func (n Name) Accepts(installed string) bool {
	wanted, _ := version.Numbers(n.Version())
	has, _ := version.Numbers(installed)
	return len(has) >= min(2, len(wanted)) && agree(wanted, has)
}

// agree reports whether two versions are equal in the numbers that both have.
func agree(a, b []int) bool {
	common := min(len(a), len(b))
	return slices.Equal(a[:common], b[:common])
}

// Dev returns the name that also asks for a library's headers: "cudnn-dev=9.10" for "cudnn=9.10".
func (n Name) Dev() Name { return (n.Base() + devSuffix).WithVersion(n.Version()) }

// Base returns the name of the row: without "-dev", and without a version.
func (n Name) Base() Name { return Name(strings.TrimSuffix(string(n.Plain()), devSuffix)) }

// IsDev reports whether the name asks for a library's headers.
func (n Name) IsDev() bool { return strings.HasSuffix(string(n.Plain()), devSuffix) }

// Row returns the component's row in Table, or nil if there is none. "cublas" and "cublas-dev" have the same row.
func (n Name) Row() *Row {
	row := rowsByName()[n.Base()]
	if row == nil || n.IsDev() && !row.HasTwin() {
		return nil
	}
	return row
}

var rowsByName = sync.OnceValue(func() map[Name]*Row {
	rows := make(map[Name]*Row, len(Table))
	for i := range Table {
		rows[Table[i].Name] = &Table[i]
	}
	return rows
})

// Names returns every component in the order of reports: the rows, and then their twins. Do not change the result.
func Names() []Name { return names() }

var names = sync.OnceValue(func() []Name {
	var rows, twins []Name
	for i := range Table {
		rows = append(rows, Table[i].Name)
		if Table[i].HasTwin() {
			twins = append(twins, Table[i].Name.Dev())
		}
	}
	return slices.Clip(append(rows, twins...))
})

// WithNeeds returns the components and all that they depend on, each once. A "-dev" twin brings its library, the
// toolkit's headers, and the twins of its dependencies: cusolver's headers include cublas's. An add-on's version,
// wherever it is given, applies to every mention of that add-on in the result.
func WithNeeds(names ...Name) []Name {
	var all []Name
	for pending := slices.Clone(names); len(pending) > 0; pending = pending[1:] {
		name, row := withVersionFrom(names, pending[0]), pending[0].Row()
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

// IsCore reports whether a component is needed to compile or run any CUDA program.
// Every search verifies these, each with code of its own in package discover.
func IsCore(name Name) bool {
	return slices.Contains([]Name{CUDART, Headers, CRT, CCCL, NVRTC, NVCC, Libdevice}, name)
}
