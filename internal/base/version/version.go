// Package version holds CUDA release numbers and ranges of them.
package version

import (
	"cmp"
	"strconv"
	"strings"
)

// UnknownMinor is the Minor of a version whose files tell only the major.
const UnknownMinor = -1

// Version is a CUDA release. With a Major of 0 it is unknown.
type Version struct{ Major, Minor int }

// Unknown is the version of files that do not tell theirs.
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

// Agrees reports whether nothing that is known of the two differs.
func (v Version) Agrees(other Version) bool {
	return !v.Known() || !other.Known() || v.Major == other.Major && (!v.Exact() || !other.Exact() || v.Minor == other.Minor)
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
