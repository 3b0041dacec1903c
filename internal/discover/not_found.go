package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/manager"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

func checkSystem(machine host.Machine) error {
	if machine.OS() == "darwin" {
		return NotFound("macOS has no CUDA: NVIDIA's last toolkit for it was 10.2. Use a Linux or Windows machine")
	}
	return nil
}

// strictError ignores the variables that our own earlier exports set: the next exports replace them.
func (s *search) strictError(warnings []Warning) error {
	if !s.query.Strict {
		return nil
	}
	var message string
	for _, warning := range warnings {
		if machine := s.disk.Machine; !undo.Wrote(host.Lists(machine), s.exportedEnviron(warning.Variable), warning.Variable) {
			message += "\n  " + warning.Text
		}
	}
	if message == "" {
		return nil
	}
	s.result.Chosen = nil
	return &Error{Message: "the search is strict, so these warnings are errors:" + message, Causes: []error{ErrStrict, ErrNotFound}}
}

// exportedEnviron asks for variables by name, so that a snapshot records them.
func (s *search) exportedEnviron(name string) []string {
	return []string{name + "=" + s.disk.Machine.Getenv(name), undo.Variable + "=" + s.disk.Machine.Getenv(undo.Variable)}
}

// maxListed limits each list in the not-found message. The explain command has the rest.
const maxListed = 4

// notFound says what was wanted, then how to get it, and then what was seen.
func (s *search) notFound() error {
	lines := append([]string{"no CUDA installation" + s.wanted()}, s.fixes()...)
	list := func(label string, items []string) {
		for i, item := range items {
			if i == maxListed {
				lines = append(lines, fmt.Sprintf("%s %d more", label, len(items)-i))
				break
			}
			lines = append(lines, label+" "+item)
		}
	}
	var installed, ignored []string
	for _, candidate := range s.result.Candidates {
		if s.query.Root == "" || candidate.step == stepRoot {
			installed = append(installed, candidate.String()+": "+candidate.Verdict)
		}
	}
	for _, attempt := range s.result.Trace {
		if (s.query.Root == "" || attempt.Step == stepRoot) && attempt.isNotable() {
			ignored = append(ignored, attempt.String())
		}
	}
	for _, warning := range s.strayQuoteWarning() {
		lines = append(lines, "Note: "+warning.Text)
	}
	list("Found", installed)
	list("Ignored", ignored)
	if s.query.Root == "" {
		places := "LD_LIBRARY_PATH, ld.so.cache, /usr/local/cuda*, /opt/cuda*, /usr"
		if s.disk.Windows {
			places = "the registry, Program Files"
		}
		lines = append(lines, "Searched the CUDA variables, PATH, Python and conda environments, "+places+
			` and cuda-env's store. "cuda-env explain" lists each place.`)
	}
	return &Error{Message: strings.Join(lines, "\n"), Causes: append([]error{ErrNotFound}, s.refusals...)}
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
	if wanted += " was found"; s.query.Origin != "" {
		wanted += " (asked for by " + s.query.Origin + ")"
	}
	return wanted
}

// fixes prefers completing an installation that is there to installing another.
func (s *search) fixes() []string {
	if at := s.best(func(c Candidate) bool { return len(c.lacking) > 0 }); at >= 0 {
		nearest := s.result.Candidates[at]
		return []string{nearest.Fix(disk.Unique(slices.Concat(nearest.lacking, nearest.missingBeside()))...)}
	}
	if s.query.Root != "" {
		return []string{"Give the directory that holds the toolkit's bin and include, or give no root to search the whole machine."}
	}
	loader := "libcudart's directory on LD_LIBRARY_PATH"
	if s.disk.Windows {
		loader = "the directory of cudart64_*.dll on PATH"
	}
	existing := "If it is installed, set CUDA_BIN_PATH or CUDA_HOME to its root, put its nvcc on PATH, or put " + loader + "."
	if len(s.refusals) > 0 { // We do not know what would be accepted.
		return []string{existing}
	}
	return []string{advice.Toolkit(manager.System(s.disk), s.query.Version, s.query.Require...).Sentence(), existing}
}

// missingBeside returns what else must be added for the lacking components to be of use: nvcc cannot build without headers.
func (c Candidate) missingBeside() []component.Name {
	needs := component.WithNeeds(c.lacking...)
	return slices.DeleteFunc(c.Missing(), func(name component.Name) bool { return !slices.Contains(needs, name) })
}

// isNotable reports whether a place failed in a way that the user would want to hear of: they set it, or something is broken there.
func (a Attempt) isNotable() bool {
	if len(a.Installations) > 0 || a.Place == "" && a.Source != SourceStore {
		return false
	}
	return a.Step <= stepPath || !slices.Contains([]string{disk.Absent, nothingThere, noToolkit}, a.Problem)
}

// Condense merges neighbouring attempts that had no place to offer for the same reason, such as unset variables.
func Condense(trace []Attempt) []Attempt {
	var merged []Attempt
	for _, attempt := range trace {
		if last := len(merged) - 1; last >= 0 && attempt.Place == "" && merged[last].Place == "" &&
			merged[last].Step == attempt.Step && merged[last].Problem == attempt.Problem && attempt.Problem != "" {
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
