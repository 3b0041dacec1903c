package version

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MaxRangeLength is the longest range that is read.
const MaxRangeLength = 256

// ErrSyntax is matched by the error for text that is not a range.
var ErrSyntax = errors.New(`write a major ("12"), a release ("12.4" or "cu124"), or comparisons joined by commas (">=12.2,<13") with >=, >, <=, <, == or !=`)

// Range is a set of versions. The zero value holds all of them.
type Range []comparison

// comparison is an operator and the first and last versions of its operand: 12 stands for all of 12.x.
type comparison struct {
	operator    string
	first, last Version
}

// ParseRange reads "12", "12.4", "cu124" or ">=12.2,<13". Empty text matches every version. A patch number
// is ignored, because the parts of one toolkit have different ones.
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
	v, ok := Parse(strings.TrimSuffix(strings.TrimSuffix(operand, ".x"), ".*"))
	if !ok {
		return comparison{}, false
	}
	first, last := span(v)
	return comparison{operator, first, last}, true
}

func span(v Version) (first, last Version) {
	if v.Exact() {
		return v, v
	}
	return Version{Major: v.Major}, Version{Major: v.Major, Minor: math.MaxInt32}
}

// Contains reports whether v is certainly in the range: a 12 of unknown minor is in "12", but not in "12.4".
func (r Range) Contains(v Version) bool {
	first, last := span(v)
	for _, c := range r {
		if !v.Known() || !c.holds(first, last) {
			return false
		}
	}
	return true
}

func (c comparison) holds(first, last Version) bool {
	below, above := last.Compare(c.first) < 0, first.Compare(c.last) > 0
	atLeast, atMost := first.Compare(c.first) >= 0, last.Compare(c.last) <= 0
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
			return c.first.Compare(Version{Major: major}) <= 0
		}
		return (c.operator == "<=" || c.operator == "==") && c.last.Major < major
	})
}

// Conda writes the range as a conda match specification, to follow a package's name.
func (r Range) Conda() string {
	specifications := make([]string, len(r))
	for i, c := range r {
		operator, operand := c.operator, c.first.String()
		if major := c.first.Major; c.first != c.last { // A whole major, which conda would read as its .0 alone.
			switch operand = strconv.Itoa(major); operator {
			case ">":
				operator, operand = ">=", strconv.Itoa(major+1)
			case "<=":
				operator, operand = "<", strconv.Itoa(major+1)
			case "==", "!=":
				operand += ".*"
			}
		}
		specifications[i] = operator + operand
	}
	return strings.Join(specifications, ",")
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
