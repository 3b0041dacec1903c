package discover

import "strings"

// Attempt is one place that a search tried.
type Attempt struct {
	Step          int // As numbered in docs/search.md.
	Source        string
	Place         string // Empty if the source had no place to offer, as when a variable is unset.
	Installations []*Installation
	Problem       string // Why Installations is empty.

	problemKind problemKind
}

// isNotable reports whether a failed attempt deserves a line in the not-found error:
// either the user named the place, or there is something broken in it.
func (a Attempt) isNotable() bool {
	switch {
	case len(a.Installations) > 0:
		return false
	case a.Place != "" && a.Step <= stepPath:
		return true
	}
	return a.problemKind != nothingThere
}

// Condense merges neighbouring attempts that had no place to offer for the same reason, such as unset variables.
func Condense(trace []Attempt) []Attempt {
	alike := func(a, b Attempt) bool {
		return a.Place == "" && b.Place == "" && a.Step == b.Step && a.Problem == b.Problem && a.Problem != ""
	}
	var merged []Attempt
	for _, attempt := range trace {
		if last := len(merged) - 1; last >= 0 && alike(merged[last], attempt) {
			merged[last].Source += ", " + attempt.Source
		} else {
			merged = append(merged, attempt)
		}
	}
	return merged
}

// String gives the source, the place, and what was there.
func (a Attempt) String() string {
	outcome := a.Problem
	if len(a.Installations) > 0 {
		names := make([]string, len(a.Installations))
		for i, in := range a.Installations {
			names[i] = in.String()
		}
		outcome = strings.Join(names, ", ")
	}
	if a.Place == "" {
		return a.Source + ": " + outcome
	}
	return a.Source + ": " + quote(a.Place) + ": " + outcome
}
