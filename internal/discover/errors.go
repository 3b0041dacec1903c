package discover

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
)

// The errors of a search. Package toolkit documents them.
var (
	ErrNotFound = errors.New("CUDA not found")
	ErrInvalid  = errors.New("invalid request")
	ErrStrict   = errors.New("a variable is at fault")
)

// Error is a message that errors.Is matches with each of its causes, without showing them.
type Error struct {
	Message string
	Causes  []error
}

func (e *Error) Error() string   { return e.Message }
func (e *Error) Unwrap() []error { return e.Causes }

// NotFound returns an error that matches ErrNotFound.
func NotFound(format string, args ...any) error {
	return &Error{fmt.Sprintf(format, args...), []error{ErrNotFound}}
}

func checkSystem(machine host.Machine) error {
	if machine.OS() == "darwin" {
		return NotFound("macOS has no CUDA: NVIDIA's last toolkit for it was 10.2. Use a Linux or Windows machine")
	}
	return nil
}

func (s *search) strictError(warnings []Warning) error {
	if !s.query.Strict || len(warnings) == 0 {
		return nil
	}
	s.result.Chosen = nil
	message := "a strict search refuses what would be a warning:"
	for _, warning := range warnings {
		message += "\n  " + warning.Text
	}
	return &Error{message, []error{ErrStrict, ErrNotFound}}
}

func (s *search) notFound() error {
	var text strings.Builder
	wanted := s.wanted()
	fmt.Fprintf(&text, "no CUDA installation%s was found", wanted)
	var installed []Candidate
	for _, candidate := range s.result.Candidates {
		if s.query.Root == "" || candidate.step == stepRoot {
			installed = append(installed, candidate)
		}
	}
	if len(installed) > 0 {
		text.WriteString("\nInstalled:")
		for _, candidate := range installed {
			fmt.Fprintf(&text, "\n  %s: %s", candidate.Installation, candidate.Verdict)
		}
	}
	text.WriteString("\nTried:")
	s.writeFailures(&text)
	text.WriteString("\n" + s.remedies())
	return &Error{text.String(), append([]error{ErrNotFound}, s.refusals...)}
}

func (s *search) wanted() string {
	var wanted string
	if len(s.versions) > 0 {
		wanted += " of version " + strings.TrimSpace(s.query.Version)
	}
	if len(s.query.Require) > 0 {
		wanted += " with " + component.Join(s.query.Require)
	}
	if s.query.Root != "" {
		wanted += " at " + quote(s.query.Root)
	}
	if len(s.refusals) > 0 {
		wanted += " that is acceptable"
	}
	return wanted
}

func (s *search) writeFailures(text *strings.Builder) {
	for _, attempt := range Condense(s.result.Trace) {
		if s.query.Root == "" || attempt.Step == stepRoot {
			fmt.Fprintf(text, "\n  %s", attempt)
		}
	}
}

// Condense merges neighbours that had no place to offer for the same reason, such as unset variables.
func Condense(trace []Attempt) []Attempt {
	var merged []Attempt
	for _, attempt := range trace {
		if last := len(merged) - 1; last >= 0 && attempt.Place == "" && merged[last].Place == "" &&
			merged[last].Step == attempt.Step && merged[last].Problem == attempt.Problem {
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
		outcome = describeAll(a.Installations)
	}
	if a.Place == "" {
		return a.Source + ": " + outcome
	}
	return a.Source + ": " + quote(a.Place) + ": " + outcome
}

func describeAll(installations []*Installation) string {
	names := make([]string, len(installations))
	for i, in := range installations {
		names[i] = in.String()
	}
	return strings.Join(names, ", ")
}

// quote shows a user's value as it is, unless it has characters that cannot be seen.
func quote(value string) string {
	const longest = 4096
	if len(value) > longest {
		return fmt.Sprintf("%.200q... (%d bytes)", value, len(value))
	}
	if value != strings.TrimSpace(value) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return fmt.Sprintf("%q", value)
	}
	return value
}

func (s *search) remedies() string {
	if s.query.Root != "" {
		return "Give the directory that holds the toolkit's bin and include, or give no root to search the whole machine."
	}
	loader := "put libcudart's directory on LD_LIBRARY_PATH"
	if s.Windows {
		loader = "put the directory of cudart64_*.dll on PATH"
	}
	install := cmp.Or(InstallWanted(s.versions, s.query.Require), ArchivePage)
	return "To fix this, do one of these:" +
		"\n  set CUDA_BIN_PATH or CUDA_HOME to the toolkit's root" +
		"\n  put its nvcc on PATH" +
		"\n  " + loader +
		"\n  install a toolkit: " + install
}
