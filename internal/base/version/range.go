package version

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// MaxRangeLength is the longest range that is read.
const MaxRangeLength = 256

// ErrSyntax is matched by the error for text that is not a range.
var ErrSyntax = errors.New(`write a major ("12"), a release ("12.4" or "cu124"), or comparisons joined by commas (">=12.2,<13") with >=, >, <=, <, == or !=`)

// Range is a set of versions. The zero value holds all of them.
type Range []comparison

// comparison is an operator and the span of releases that its operand stands for: 12.4 stands for every 12.4.x.
type comparison struct {
	operator string
	operand  span
}

// span is the releases from first to last, each as major, minor and patch.
type span struct{ first, last [3]int }

// spanOf returns the releases that a version can be. patch may be UnknownPatch.
func spanOf(v Version, patch int) span {
	switch {
	case !v.Exact():
		return span{[3]int{v.Major, 0, 0}, [3]int{v.Major, math.MaxInt32, math.MaxInt32}}
	case patch == UnknownPatch:
		return span{[3]int{v.Major, v.Minor, 0}, [3]int{v.Major, v.Minor, math.MaxInt32}}
	}
	return span{[3]int{v.Major, v.Minor, patch}, [3]int{v.Major, v.Minor, patch}}
}

func (s span) isOnePatch() bool { return s.first == s.last }

func compare(a, b [3]int) int { return slices.Compare(a[:], b[:]) }

// ParseRange reads "12", "12.4", "cu124", "12.4.1" or ">=12.2,<13". Empty text matches every version.
func ParseRange(text string) (Range, error) {
	if len(text) > MaxRangeLength {
		return nil, fmt.Errorf("a version range of %d bytes is too long: %w", len(text), ErrSyntax)
	}
	bare := Trim(text)
	if bare == "" {
		return nil, nil
	}
	var parsed Range
	for field := range strings.SplitSeq(bare, ",") {
		c, ok := parseComparison(strings.TrimSpace(field))
		if !ok {
			return nil, fmt.Errorf("%q is not a CUDA version: %w", text, ErrSyntax)
		}
		parsed = append(parsed, c)
	}
	return parsed, nil
}

func parseComparison(text string) (comparison, bool) {
	operand := strings.TrimLeft(text, "<>=!")
	operator := text[:len(text)-len(operand)]
	switch operator {
	case "", "=":
		operator = "=="
	case "==", "!=", "<", "<=", ">", ">=":
	default:
		return comparison{}, false
	}
	operand = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(operand)), "v")
	operand = strings.TrimSuffix(strings.TrimSuffix(operand, ".x"), ".*")
	v, ok := Parse(operand)
	return comparison{operator, spanOf(v, PatchOf(operand))}, ok
}

// Contains reports whether v is in the range. If v has no minor, the range must hold the whole major: 12 is in "12",
// but not in "12.4". A Version has no patch number, so it is enough that one of its patches is in the range: 12.4 is
// in "12.4.1".
func (r Range) Contains(v Version) bool {
	if !r.HasPatch() || !v.Exact() {
		return r.holds(v, UnknownPatch)
	}
	for patch := range maxPatch + 1 {
		if r.holds(v, patch) {
			return true
		}
	}
	return false
}

// Allows reports whether a release, such as "12.4.1" or "12.4", is in the range. Unlike Contains, it compares patch
// numbers: the range "12.4.0" allows "12.4.0" and "12.4", but not "12.4.1".
func (r Range) Allows(release string) bool {
	v, _ := Parse(release)
	if patch := PatchOf(release); patch != UnknownPatch {
		return r.holds(v, patch)
	}
	return r.Contains(v)
}

// HasPatch reports whether the range names a patch number, so that Allows can be stricter than Contains.
func (r Range) HasPatch() bool {
	return slices.ContainsFunc(r, func(c comparison) bool { return c.operand.isOnePatch() })
}

// holds reports whether the range has every release that v and patch may stand for. For example, 12.4 with
// UnknownPatch stands for every 12.4.x.
func (r Range) holds(v Version, patch int) bool {
	for _, c := range r {
		if !v.Known() || !c.holds(spanOf(v, patch)) {
			return false
		}
	}
	return true
}

func (c comparison) holds(s span) bool {
	below := compare(s.last, c.operand.first) < 0
	above := compare(s.first, c.operand.last) > 0
	atLeast := compare(s.first, c.operand.first) >= 0
	atMost := compare(s.last, c.operand.last) <= 0
	switch c.operator {
	case "<":
		return below
	case ">":
		return above
	case "<=":
		return atMost
	case ">=":
		return atLeast
	case "!=":
		return below || above
	}
	return atLeast && atMost
}

// EndsBefore reports whether the range holds no release of a major, or of a later one.
func (r Range) EndsBefore(major int) bool {
	return slices.ContainsFunc(r, func(c comparison) bool {
		if c.operator == "<" {
			return compare(c.operand.first, [3]int{major, 0, 0}) <= 0
		}
		return (c.operator == "<=" || c.operator == "==") && c.operand.last[0] < major
	})
}

// IsEmpty reports whether the comparisons contradict each other, as in ">=13,<12".
func (r Range) IsEmpty() bool {
	for major := maxMajor; major > 0; major-- {
		if r.Overlaps(major) {
			return false
		}
	}
	return true
}

// Overlaps reports whether the range holds any release of a major.
func (r Range) Overlaps(major int) bool {
	const lastMinor = 99
	if r.EndsBefore(major) {
		return false
	}
	for minor := range lastMinor + 1 {
		if r.Contains(Version{Major: major, Minor: minor}) {
			return true
		}
	}
	return false
}
