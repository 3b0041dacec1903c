package doctor

import (
	"fmt"
	"strings"
)

// maxEvidence keeps a report to one screen. JSON has all of it.
const maxEvidence = 4

// Text lays a report out for people, with ANSI colours if asked.
func (r Report) Text(colour bool) string {
	var text strings.Builder
	indent := strings.Repeat(" ", 9)
	for _, f := range r.Checks {
		status := fmt.Sprintf("%-8s", f.Status)
		if colour {
			status = "\x1b[" + f.Status.ansi() + "m" + status + "\x1b[0m"
		}
		fmt.Fprintf(&text, "%s %-16s %s\n", status, f.ID, f.Summary)
		for _, line := range f.Evidence[:min(len(f.Evidence), maxEvidence)] {
			text.WriteString(indent + line + "\n")
		}
		if more := len(f.Evidence) - maxEvidence; more > 0 {
			fmt.Fprintf(&text, "%s(%d more with --json)\n", indent, more)
		}
		if f.Fix != "" {
			text.WriteString(indent + "fix: " + f.Fix + "\n")
		}
	}
	return text.String()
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
