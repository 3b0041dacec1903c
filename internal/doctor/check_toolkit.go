package doctor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/discover"
)

func (e *exam) checkToolkit() Finding {
	if in := e.found.Chosen; in != nil {
		return ok("%s (%s, by %s)", in, in.Layout, in.Source)
	}
	lines := strings.Split(e.notFound.Error(), "\n")
	f := failure("%s", strings.TrimSuffix(lines[0], ":"))
	if errors.Is(e.notFound, discover.ErrStrict) {
		return f.because(trimmed(lines[1:])...).fixedBy("cuda-env doctor  # without --strict, it gives each variable's fix")
	}
	for _, candidate := range e.found.Candidates {
		f = f.because(fmt.Sprintf("%s: %s", candidate.Installation, candidate.Verdict))
	}
	for _, attempt := range e.found.Trace {
		if attempt.Place != "" && len(attempt.Installations) == 0 && attempt.Source != discover.SourceUsual {
			f = f.because(attempt.String())
		}
	}
	return f.because("cuda-env explain shows each place that was tried").fixedBy(discover.InstallAnywhere)
}

func trimmed(lines []string) []string {
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}

func (e *exam) checkComponents() Finding {
	in := e.found.Chosen
	var damage []string
	for _, w := range in.Warnings {
		if w.Kind == discover.Damaged {
			damage = append(damage, w.Text)
		}
	}
	if missing := in.Missing(); len(missing) > 0 {
		return failure("it cannot compile kernels: it lacks %s", discover.JoinComponents(missing)).
			because(damage...).fixedBy(in.InstallCommand(missing...))
	}
	if len(damage) > 0 {
		return warning("it can compile kernels, but some of its files are at fault").because(damage...).fixedBy(in.InstallCommand(in.Damaged...))
	}
	return ok("%s", discover.JoinComponents(in.Components))
}

func (e *exam) checkVariables() Finding {
	f := warning("the environment does not agree on one installation")
	var unsets []string
	for _, w := range e.found.Chosen.Warnings {
		if w.Variable != "" || w.Kind == discover.PathDisagrees {
			f = f.because(w.Text)
		}
		if w.Kind == discover.VariableStale {
			unsets = append(unsets, e.unset(w.Variable))
		}
	}
	switch len(f.Evidence) {
	case 0:
		return ok("none is stale, and none disagrees")
	case len(unsets):
		f.Summary = "a variable leads to no installation"
		return f.fixedBy(strings.Join(unsets, "; "))
	}
	return f.fixedBy(e.setUp(e.found.Chosen))
}

func (e *exam) checkLibraries() Finding {
	in := e.found.Chosen
	shadows := discover.NewSurvey(e.machine).Shadows(in)
	if len(shadows) == 0 {
		return ok("the loader takes no other version's first")
	}
	f := warning("the loader would take another version's library first")
	for _, shadow := range shadows {
		f = f.because(fmt.Sprintf("%s, by %s, is of %s", shadow.File, shadow.Source, shadow.Owner))
	}
	if first := shadows[0]; first.Source != discover.SourceCache {
		return f.fixedBy(e.keepLoaderFrom(first.File, first.Source))
	}
	return f.fixedBy(e.setUp(in))
}
