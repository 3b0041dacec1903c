package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// Status is the outcome of a check.
type Status string

// The values of Status. They appear in the JSON report.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
	Skipped Status = "skipped"
)

// Finding is the result of one check.
type Finding struct {
	ID       string   `json:"id"`
	Status   Status   `json:"status"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Fix      string   `json:"fix"` // A command to paste, for a warning or a failure.

	alternatives []string // The commands that Fix joins.

	// wait is set by a check whose result is not ready yet, such as the build, which runs in the background. Examine
	// calls it after starting all the checks, and its result replaces this Finding.
	wait func() Finding
}

// Report holds every check: first the failures, root cause first, then the rest in their order.
type Report struct {
	OK     bool      `json:"ok"` // No check failed.
	Checks []Finding `json:"checks"`
}

func newReport(findings []Finding) Report {
	var failures, others []Finding
	for _, f := range findings {
		f.Evidence = append([]string{}, f.Evidence...) // JSON has a list, never null.
		if f.Status == Failure {
			failures = append(failures, f)
		} else {
			others = append(others, f)
		}
	}
	return Report{OK: len(failures) == 0, Checks: slices.Concat(failures, others)}
}

func finding(status Status, format string, args []any) Finding {
	return Finding{Status: status, Summary: fmt.Sprintf(format, args...)}
}

func ok(format string, args ...any) Finding      { return finding(OK, format, args) }
func warning(format string, args ...any) Finding { return finding(Warning, format, args) }
func failure(format string, args ...any) Finding { return finding(Failure, format, args) }
func skipped(format string, args ...any) Finding { return finding(Skipped, format, args) }

func (f Finding) isProblem() bool { return f.Status == Warning || f.Status == Failure }

// because returns the finding with more lines of evidence.
func (f Finding) because(evidence ...string) Finding {
	f.Evidence = slices.Concat(f.Evidence, evidence)
	return f
}

// fixedBy sets the fix. Where only the user can choose, it takes several commands, the likeliest first.
// The later ones go inside a comment, so pasting Fix runs only the first.
func (f Finding) fixedBy(alternatives ...string) Finding {
	f.alternatives = slices.DeleteFunc(slices.Clone(alternatives), func(command string) bool { return command == "" })
	f.Fix = strings.Join(f.alternatives, "  # or: ")
	return f
}

// commented adds a comment that both a POSIX shell and PowerShell understand.
func commented(command, format string, args ...any) string {
	return command + "  # " + fmt.Sprintf(format, args...)
}

// worst merges the problems that one check found. The first failure, or else the first warning, gives the
// summary and the fix, and the others are named in its evidence. With no problem, it returns the zero Finding.
func worst(findings []Finding) Finding {
	problems := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.isProblem() })
	if len(problems) == 0 {
		return Finding{}
	}
	firstFailure := slices.IndexFunc(problems, func(f Finding) bool { return f.Status == Failure })
	first := max(0, firstFailure)
	merged := problems[first]
	for i, other := range problems {
		if i != first {
			merged = merged.because("also: " + other.Summary)
		}
	}
	return merged
}
