// Package version holds CUDA release numbers and ranges of them.
package version

import (
	"cmp"
	"strconv"
	"strings"
)

// UnknownMinor is the Minor of a version of which only the major is known.
const UnknownMinor = -1

// UnknownPatch is the patch number of a release that states none.
const UnknownPatch = -1

const (
	maxMajor = 99
	// maxPatch is the largest third number that counts as a patch number, as in the release 12.4.1. A larger one is
	// the build number of a component, as in nvcc 12.4.131. In NVIDIA's manifests from 11.4 to 13.0, no patch number
	// is above 4, and no build number of nvcc or cudart is below 20.
	maxPatch = 19
)

// Version is a CUDA release. With a Major of 0 it is unknown.
type Version struct{ Major, Minor int }

// Unknown returns the version for files that do not state one.
func Unknown() Version { return Version{Minor: UnknownMinor} }

// Decode reads the number that cuda.h and the driver use: 12090 is 12.9.
func Decode(number int) Version { return Version{Major: number / 1000, Minor: number % 1000 / 10} }

// Known reports whether at least the major is known.
func (v Version) Known() bool { return v.Major > 0 }

// Exact reports whether the minor is known too.
func (v Version) Exact() bool { return v.Known() && v.Minor >= 0 }

// String gives "12.9", "12" or "".
func (v Version) String() string {
	switch {
	case v.Exact():
		return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor)
	case v.Known():
		return strconv.Itoa(v.Major)
	}
	return ""
}

// Compare orders versions by number. An unknown minor is the oldest of its major.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Major, other.Major), cmp.Compare(v.Minor, other.Minor))
}

// Agrees reports whether two versions can be the same release. 12 agrees with 12.4, and 12.4 does not agree with
// 12.9. An unknown version agrees with every version.
func (v Version) Agrees(other Version) bool {
	if !v.Known() || !other.Known() {
		return true
	}
	minorsAgree := !v.Exact() || !other.Exact() || v.Minor == other.Minor
	return v.Major == other.Major && minorsAgree
}

// Numbers reads numbers with dots between them, such as "12.9.79".
func Numbers(text string) (numbers []int, ok bool) {
	for field := range strings.SplitSeq(text, ".") {
		number, err := strconv.ParseUint(field, 10, 24)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, int(number))
	}
	return numbers, true
}

// Trim removes the white space and quotes that shells and configuration files leave around a value.
func Trim(text string) string { return strings.Trim(text, " \t\r\n\"'") }

// Normalize rewrites the spelling of Python wheels: "cu124" gives "12.4", and "cu12" gives "12".
// Other text is only trimmed and put in lower case.
func Normalize(text string) string {
	text = strings.ToLower(Trim(text))
	digits, found := strings.CutPrefix(text, "cu")
	if !found || strings.Trim(digits, "0123456789") != "" || len(digits) < 2 || len(digits) > 4 {
		return text
	}
	majorLength := 2
	if digits[0] >= '7' { // cu92 is 9.2.
		majorLength = 1
	}
	return strings.TrimSuffix(digits[:majorLength]+"."+digits[majorLength:], ".")
}

// Parse reads one version: "12", "12.4", "cu124", or "12.4.1", whose patch number it drops (see PatchOf).
// It refuses a bare "124": an error helps more than "CUDA 124 is not installed".
func Parse(text string) (Version, bool) {
	numbers, ok := Numbers(Normalize(text))
	if !ok || len(numbers) > 3 || numbers[0] == 0 || numbers[0] > maxMajor {
		return Unknown(), false
	}
	if len(numbers) == 1 {
		return Version{Major: numbers[0], Minor: UnknownMinor}, true
	}
	return Version{Major: numbers[0], Minor: numbers[1]}, true
}

// PatchOf returns the 1 of "12.4.1". It returns UnknownPatch for "12.4", and for a build number such as "12.4.131".
func PatchOf(text string) int {
	numbers, _ := Numbers(Normalize(text))
	if len(numbers) != 3 || numbers[2] > maxPatch {
		return UnknownPatch
	}
	return numbers[2]
}
