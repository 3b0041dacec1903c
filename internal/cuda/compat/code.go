// Package compat holds the rules that say which toolkits, drivers, GPUs and compiled code work together.
//
// A driver is described by the newest CUDA version that it supports, which is what cuDriverGetVersion and nvidia-smi
// report. Every rule passes if a version that it needs is unknown.
package compat

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
)

// Capability is a compute capability. It converts to and from driver.Capability.
type Capability struct{ Major, Minor int }

// FromNumber reads the number that nvcc, NVRTC and fatbins use: 86 is 8.6.
func FromNumber(number int) Capability { return Capability{number / 10, number % 10} }

// Number gives 86 for 8.6.
func (c Capability) Number() int { return 10*c.Major + c.Minor }

// String gives "8.6".
func (c Capability) String() string { return fmt.Sprintf("%d.%d", c.Major, c.Minor) }

// Compare orders capabilities by number.
func (c Capability) Compare(other Capability) int { return cmp.Compare(c.Number(), other.Number()) }

// FirstRelease returns the first CUDA release that compiles for c. It is unknown if c is not in our table.
func (c Capability) FirstRelease() version.Version { return c.architecture().First.Version() }

// LastRelease returns the last CUDA release that compiles for c. It is unknown while current releases do.
func (c Capability) LastRelease() version.Version { return c.architecture().Last.Version() }

func (c Capability) architecture() gpuarch.Architecture {
	architecture, _ := gpuarch.Lookup(c.Major, c.Minor)
	return architecture
}

// Suffix narrows the GPUs that code runs on, in exchange for extra instructions.
type Suffix string

// The suffixes of a target's name.
const (
	NoSuffix     Suffix = ""
	ArchSpecific Suffix = "a" // Only this capability.
	FamilyWide   Suffix = "f" // This capability and the later ones of its family.
)

// Code is the target that a cubin or a piece of PTX was compiled for.
type Code struct {
	Capability Capability
	Suffix     Suffix
	PTX        bool
	ISA        version.Version // The PTX ISA version, if it is PTX and the version is known.
}

// ParseCode reads nvcc's name for a target: "sm_90a" is a cubin, and "compute_90" is PTX.
func ParseCode(name string) (code Code, ok bool) {
	kind, digits, _ := strings.Cut(name, "_")
	digits, code.Suffix = cutSuffix(digits)
	number, err := strconv.ParseUint(digits, 10, 10)
	if err != nil || number < 10 || kind != "sm" && kind != "compute" {
		return Code{}, false
	}
	code.Capability, code.PTX = FromNumber(int(number)), kind == "compute"
	return code, true
}

// String gives nvcc's name for the target: "sm_90a" or "compute_90".
func (c Code) String() string {
	kind := "sm_"
	if c.PTX {
		kind = "compute_"
	}
	return kind + strconv.Itoa(c.Capability.Number()) + string(c.Suffix)
}

// Gencode returns the option that makes nvcc produce this code.
func (c Code) Gencode() string {
	virtual := c
	virtual.PTX = true
	return "-gencode=arch=" + virtual.String() + ",code=" + c.String()
}

// RunsOn reports whether a GPU can run the code. PTX also needs a driver that can read it: see LoadsWith.
//
// The source of this rule is what the real nvlink and ptxas accept, and the tests compare it with them.
func (c Code) RunsOn(gpu Capability) bool {
	switch {
	case c.Capability == gpu:
		return true
	case c.Suffix == ArchSpecific || c.Capability.Compare(gpu) > 0:
		return false
	case c.PTX && c.Suffix == NoSuffix:
		return true
	}
	return c.Capability.Major == gpu.Major && !c.Capability.architecture().Tegra && !gpu.architecture().Tegra
}

// LoadsWith reports whether a driver can read the code. A driver rejects PTX of a newer ISA than its own,
// even within one CUDA major.
func (c Code) LoadsWith(driver version.Version) bool {
	return !c.PTX || !driver.Exact() || c.ISA.Compare(ISAOf(driver)) <= 0
}
