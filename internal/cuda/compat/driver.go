package compat

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
)

// release is one row of NVIDIA's release notes: a CUDA release, its PTX ISA, and the first drivers that support it.
type release struct {
	cuda, isa      [2]int
	linux, windows string
}

// releases is in rising order. Where the exact number of a driver is not known, a row has only its first number, the
// "branch", such as "615". Those branches are unconfirmed for Windows from CUDA 13.1 on.
//
// The drivers are from https://docs.nvidia.com/cuda/cuda-toolkit-release-notes/, and the PTX ISA versions from
// compatibility.jl in JuliaGPU/CUDA.jl.
var releases = [...]release{
	{[2]int{11, 0}, [2]int{7, 0}, "450.51.05", "451.48"},
	{[2]int{11, 1}, [2]int{7, 1}, "455.23", "456.38"},
	{[2]int{11, 2}, [2]int{7, 2}, "460.27.03", "460.82"},
	{[2]int{11, 3}, [2]int{7, 3}, "465.19.01", "465.89"},
	{[2]int{11, 4}, [2]int{7, 4}, "470.42.01", "471.11"},
	{[2]int{11, 5}, [2]int{7, 5}, "495.29.05", "496.04"},
	{[2]int{11, 6}, [2]int{7, 6}, "510.39.01", "511.23"},
	{[2]int{11, 7}, [2]int{7, 7}, "515.43.04", "516.01"},
	{[2]int{11, 8}, [2]int{7, 8}, "520.61.05", "520.06"},
	{[2]int{12, 0}, [2]int{8, 0}, "525.60.13", "527.41"},
	{[2]int{12, 1}, [2]int{8, 1}, "530.30.02", "531.14"},
	{[2]int{12, 2}, [2]int{8, 2}, "535.54.03", "536.25"},
	{[2]int{12, 3}, [2]int{8, 3}, "545.23.06", "545.84"},
	{[2]int{12, 4}, [2]int{8, 4}, "550.54.14", "551.61"},
	{[2]int{12, 5}, [2]int{8, 5}, "555.42.02", "555.85"},
	{[2]int{12, 6}, [2]int{8, 5}, "560.28.03", "560.76"},
	{[2]int{12, 7}, [2]int{8, 6}, "565", "565"}, // Drivers report 12.7, but no such toolkit exists.
	{[2]int{12, 8}, [2]int{8, 7}, "570.26", "570.65"},
	{[2]int{12, 9}, [2]int{8, 8}, "575.51.03", "576.02"},
	{[2]int{13, 0}, [2]int{9, 0}, "580.65.06", "580"},
	{[2]int{13, 1}, [2]int{9, 1}, "590.44.01", "590"},
	{[2]int{13, 2}, [2]int{9, 2}, "595.45.04", "595"},
	{[2]int{13, 3}, [2]int{9, 3}, "610.43.02", "610"},
	{[2]int{13, 4}, [2]int{9, 4}, "615", "615"},
	{[2]int{13, 5}, [2]int{9, 5}, "620.70.06", "620"},
}

// isaOffset is the CUDA major minus the PTX ISA's major: CUDA 13.2 writes PTX 9.2.
// We assume that releases after the table keep to that pattern.
const isaOffset = 4

func asVersion(pair [2]int) version.Version { return version.Version{Major: pair[0], Minor: pair[1]} }

// Releases returns the toolkit releases in the table, oldest first.
func Releases() []version.Version {
	var toolkits []version.Version
	for _, r := range releases {
		if r.cuda != [2]int{12, 7} {
			toolkits = append(toolkits, asVersion(r.cuda))
		}
	}
	return toolkits
}

// ISAOf returns the PTX ISA version that a CUDA release writes, which is also the newest that its driver reads.
func ISAOf(cuda version.Version) version.Version {
	for _, r := range releases {
		if asVersion(r.cuda) == cuda {
			return asVersion(r.isa)
		}
	}
	switch {
	case !cuda.Exact():
		return version.Unknown()
	// CUDA 9.0 to 9.2 write PTX 6.0 to 6.2, and CUDA 10.0 to 10.2 write PTX 6.3 to 6.5.
	case cuda.Major == 10:
		return version.Version{Major: 6, Minor: cuda.Minor + 3}
	case cuda.Major == 9:
		return version.Version{Major: 6, Minor: cuda.Minor}
	}
	return version.Version{Major: cuda.Major - isaOffset, Minor: cuda.Minor}
}

// ReleaseForISA returns the oldest CUDA version whose driver reads PTX of an ISA version.
// It is unknown for an ISA from before CUDA 11, which every driver in use reads.
func ReleaseForISA(isa version.Version) version.Version {
	if isa.Compare(asVersion(releases[0].isa)) < 0 {
		return version.Unknown()
	}
	for _, r := range releases {
		if asVersion(r.isa).Compare(isa) >= 0 {
			return asVersion(r.cuda)
		}
	}
	return version.Version{Major: isa.Major + isaOffset, Minor: isa.Minor}
}

// DriverFor returns the number of the first driver that fully supports a CUDA release, PTX included,
// such as "550.54.14". It is "" for a release that is not in our table.
func DriverFor(cuda version.Version, windows bool) string {
	for _, r := range releases {
		if asVersion(r.cuda) == cuda {
			return r.driver(windows)
		}
	}
	return ""
}

// DriverForMajor returns the number of the oldest driver that runs the cubins and libraries of every release of
// a CUDA major, by NVIDIA's minor-version compatibility. It is "" for a major that is not in our table.
// The figures are from https://docs.nvidia.com/deploy/cuda-compatibility/.
func DriverForMajor(major int, windows bool) string {
	floors := map[int]release{
		11: {linux: "450.80.02", windows: "452.39"},
		12: {linux: "525.60.13", windows: "528.33"},
		13: {linux: "580", windows: "580"},
	}
	return floors[major].driver(windows)
}

func (r release) driver(windows bool) string {
	if windows {
		return r.windows
	}
	return r.linux
}

// ParseDriver reads the CUDA version that a driver supports ("12.4"), or the driver's own number ("550.54.14", "550").
func ParseDriver(text string) (version.Version, error) {
	const oldestMajor, firstBranch, lastBranch = 9, 100, 9999
	numbers, ok := version.Numbers(version.Trim(text))
	switch {
	case !ok || len(numbers) > 3 || numbers[0] < oldestMajor || numbers[0] > lastBranch:
	case numbers[0] < firstBranch && len(numbers) == 1:
		return version.Version{Major: numbers[0]}, nil
	case numbers[0] < firstBranch:
		return version.Version{Major: numbers[0], Minor: numbers[1]}, nil
	default:
		if supported := releaseOfBranch(numbers[0]); supported.Known() {
			return supported, nil
		}
	}
	return version.Unknown(), fmt.Errorf("unknown driver version %.40q: write the CUDA version that nvidia-smi shows, such as 12.4", text)
}

// releaseOfBranch returns the CUDA version of the drivers whose number starts with branch. It is unknown before CUDA 11.
func releaseOfBranch(branch int) version.Version {
	// Windows drivers run a few numbers ahead of their Linux branch: 551 and 552 belong to 550.
	const branchWidth = 5
	newest := releases[len(releases)-1]
	if branch >= newest.branch()+branchWidth {
		return estimateRelease(branch)
	}
	for _, r := range slices.Backward(releases[:]) {
		if r.branch() <= branch {
			return asVersion(r.cuda)
		}
	}
	return version.Unknown()
}

// estimateRelease is for a driver that is newer than our table. The result has no minor, so it admits every
// release of its major. That major is a guess from the past: CUDA 11, 12 and 13 began at branches 450, 525 and 580.
func estimateRelease(branch int) version.Version {
	// The real gaps were 75 and 55. A smaller number guesses a newer major, so a doubtful toolkit is accepted.
	const branchesPerMajor = 50
	major := releases[len(releases)-1].cuda[0]
	first := slices.IndexFunc(releases[:], func(r release) bool { return r.cuda[0] == major })
	major += (branch - releases[first].branch()) / branchesPerMajor
	return version.Version{Major: major, Minor: version.UnknownMinor}
}

// branch returns the 550 of 550.54.14.
func (r release) branch() int {
	numbers, _ := version.Numbers(r.linux)
	return numbers[0]
}

// DriverFit says how much of a toolkit's output a driver runs.
type DriverFit uint8

// The verdicts, from best to worst.
const (
	DriverFine       DriverFit = iota
	DriverCubinsOnly           // The toolkit is a later release of the driver's major, and the driver rejects its PTX.
	DriverTooOld
)

// FitDriver compares a toolkit's version with a driver.
func FitDriver(toolkit, driver version.Version) DriverFit {
	switch {
	case driver.Known() && toolkit.Major > driver.Major:
		return DriverTooOld
	case !(Code{PTX: true, ISA: ISAOf(toolkit)}).LoadsWith(driver):
		return DriverCubinsOnly
	}
	return DriverFine
}
