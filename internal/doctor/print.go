package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// maxEvidence keeps a report to one screen. JSON has all of the evidence.
const maxEvidence = 4

// indent lines a finding's details up with its id.
const indent = "         "

// Text formats a report for people, with ANSI colours if asked.
func (r Report) Text(colour bool) string {
	var text strings.Builder
	for _, f := range r.Checks {
		if f.Status == Skipped {
			continue
		}
		fmt.Fprintf(&text, "%s %-16s %s\n", f.Status.label(colour), f.ID, f.Summary)
		for _, line := range f.Evidence[:min(len(f.Evidence), maxEvidence)] {
			text.WriteString(indent + line + "\n")
		}
		if more := len(f.Evidence) - maxEvidence; more > 0 {
			fmt.Fprintf(&text, "%s(%d more with --json)\n", indent, more)
		}
		label := "fix: "
		for _, command := range f.alternatives {
			text.WriteString(indent + label + command + "\n")
			label = "or:  "
		}
	}
	if line := r.skippedLine(); line != "" {
		fmt.Fprintf(&text, "%s %s\n", Skipped.label(colour), line)
	}
	return text.String()
}

// skippedLine lists the skipped checks, grouped by their reason.
func (r Report) skippedLine() string {
	const maxNamed = 3 // A larger group is shown as a count, such as "5 checks".
	var reasons, groups []string
	ids := map[string][]string{}
	for _, f := range r.Checks {
		if f.Status == Skipped {
			ids[f.Summary] = append(ids[f.Summary], f.ID)
			if !slices.Contains(reasons, f.Summary) {
				reasons = append(reasons, f.Summary)
			}
		}
	}
	for _, reason := range reasons {
		names := strings.Join(ids[reason], ", ")
		if len(ids[reason]) > maxNamed {
			names = fmt.Sprintf("%d checks", len(ids[reason]))
		}
		groups = append(groups, fmt.Sprintf("%s (%s)", names, reason))
	}
	return strings.Join(groups, "; ")
}

func (s Status) label(colour bool) string {
	padded := fmt.Sprintf("%-8s", s)
	if colour {
		return "\x1b[" + s.ansi() + "m" + padded + "\x1b[0m"
	}
	return padded
}

func (s Status) ansi() string {
	switch s {
	case OK:
		return "32"
	case Warning:
		return "33"
	case Failure:
		return "1;31"
	default:
		return "2"
	}
}
