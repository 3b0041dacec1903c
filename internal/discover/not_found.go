package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/undo"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/advice"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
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

// strictError makes an error of the warnings about root variables, if the query is strict. It ignores
// the variables that our own earlier exports set, because the next exports replace them.
func (s *search) strictError(warnings []Warning) error {
	if !s.query.Strict {
		return nil
	}
	var details []string
	for _, warning := range warnings {
		if !s.isExported(warning.Variable) {
			details = append(details, warning.String())
		}
	}
	if len(details) == 0 {
		return nil
	}
	const summary = "the search is strict, so these warnings are errors"
	message := summary + ":\n  " + strings.Join(details, "\n  ")
	return &Error{Message: message, Causes: []error{ErrStrict, ErrNotFound}, Summary: summary, Details: details}
}

// isExported reports whether a variable still has the value that our own exports gave it.
func (s *search) isExported(name string) bool {
	machine := s.disk.Machine
	// A snapshot records the variables that are asked for by name, and not those in Environ.
	environ := []string{
		name + "=" + machine.Getenv(name),
		undo.Variable + "=" + machine.Getenv(undo.Variable),
	}
	return undo.Wrote(host.Lists(machine), environ, name)
}

// notFound says what was wanted, then how to get it, and then what was seen.
func (s *search) notFound() error {
	// With Root or Locked, FindAll still searches the other places. Leave those out, because none could be chosen.
	isRelevant := func(step int) bool { return !s.query.namesOne() || step == stepRoot }
	var installed, ignored []string
	for _, candidate := range s.candidates {
		if isRelevant(candidate.step) {
			installed = append(installed, candidate.String()+": "+candidate.Verdict)
		}
	}
	for _, attempt := range s.trace {
		if isRelevant(attempt.Step) && attempt.isNotable() {
			ignored = append(ignored, attempt.String())
		}
	}

	lines := append([]string{s.wanted()}, s.fixes()...)
	for _, warning := range s.strayQuoteWarning() {
		lines = append(lines, "Note: "+warning.Text)
	}
	lines = append(lines, shortList("Found", installed)...)
	lines = append(lines, shortList("Ignored", ignored)...)
	if !s.query.namesOne() {
		lines = append(lines, s.searched())
	}
	causes := append([]error{ErrNotFound}, s.refusals...)
	return &Error{Message: strings.Join(lines, "\n"), Causes: causes, Summary: s.wanted()}
}

// shortList gives a line with the label for each of the first few items. The explain command has the rest.
func shortList(label string, items []string) []string {
	const limit = 4
	var lines []string
	for _, item := range items[:min(limit, len(items))] {
		lines = append(lines, label+" "+item)
	}
	if len(items) > limit {
		lines = append(lines, fmt.Sprintf("%s %d more", label, len(items)-limit))
	}
	return lines
}

func (s *search) wanted() string {
	text := "no CUDA installation"
	if len(s.versions) > 0 {
		text += " of version " + strings.TrimSpace(s.query.Version)
	}
	if len(s.query.Require) > 0 {
		text += " with " + component.Join(component.Shorten(s.query.Require))
	}
	if s.query.Root != "" {
		text += " at " + quote(s.query.Root)
	}
	if len(s.refusals) > 0 {
		text += " that is acceptable"
	}
	text += " was found"
	if s.query.Origin != "" {
		text += " (asked for by " + s.query.Origin + ")"
	}
	return text
}

func (s *search) searched() string {
	places := "LD_LIBRARY_PATH, ld.so.cache, /usr/local/cuda*, /opt/cuda*, /usr"
	if s.disk.Windows {
		places = "the registry, Program Files"
	}
	text := "Searched the CUDA variables, PATH, Python and conda environments, " + places
	if s.query.InLibrary {
		return text + "."
	}
	return text + ` and cuda-env's store. "cuda-env explain" lists each place.`
}

// fixes returns the sentences that say what to do. Completing an installation that is there is preferred to installing another.
func (s *search) fixes() []string {
	q := s.query
	for _, name := range q.Require {
		// Installing the version that was asked for would not help.
		if err := compat.CheckAddOn(name, name.Version(), version.Unknown(), q.GPUs); err != nil {
			suitable := compat.SuitableAddOn(name.Plain(), version.Unknown(), q.GPUs)
			return []string{fmt.Sprintf("Ask for %s instead of %s, because %v.", suitable, name, err)}
		}
	}
	var fix string
	if q.Advise != nil && !q.InLibrary {
		fix = q.Advise()
	}
	if q.Locked != "" && q.Root == "" {
		// Name the command even if InLibrary is set. Only it can install from a lock file, and a project that has a
		// lock file already uses it.
		return []string{cmp.Or(fix, "To install the locked toolkit, run: cuda-env install")}
	}
	if at := s.best(func(c Candidate) bool { return len(c.lacking) > 0 }); at >= 0 {
		nearest := s.candidates[at]
		return []string{cmp.Or(fix, nearest.Fix(nearest.toAdd()...))}
	}
	if q.Root != "" {
		return []string{cmp.Or(fix, "Give the directory that holds the toolkit's bin and include, or give no root to search the whole machine.")}
	}
	// If Query.Accept refused an installation, advise none: it might refuse the toolkit that we would name too.
	if fix == "" && len(s.refusals) == 0 {
		fix = s.adviceToInstall().Sentence()
	}
	loader := "libcudart's directory on LD_LIBRARY_PATH"
	if s.disk.Windows {
		loader = "the directory of cudart64_*.dll on PATH"
	}
	existing := "If it is installed, set CUDA_BIN_PATH or CUDA_HOME to its root, put its nvcc on PATH, or put " + loader + "."
	if fix == "" {
		return []string{existing}
	}
	return []string{fix, existing}
}

func (s *search) adviceToInstall() advice.Advice {
	way := advice.Toolkit(manager.System(s.disk), s.query.Version, s.query.Require...)
	if s.query.InLibrary {
		return way.WithoutCUDAEnv()
	}
	return way
}

// toAdd returns the required components that the candidate lacks, and the missing ones that they cannot work
// without. For example, adding only nvcc to an installation that has no headers would build nothing.
func (c Candidate) toAdd() []component.Name {
	needs := component.WithNeeds(c.lacking...)
	needed := filter(c.Missing(), func(name component.Name) bool { return slices.Contains(needs, name) })
	return disk.Unique(slices.Concat(c.lacking, needed))
}
