package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
)

func (e *exam) checkToolkit() Finding {
	if in := e.found.Chosen; in != nil {
		return ok("%s (%s, source: %s)", in, in.Layout, in.Source)
	}
	lines := strings.Split(e.notFound.Error(), "\n")
	f := failure("%s", strings.TrimSuffix(lines[0], ":"))
	switch {
	case e.isMac():
		return f
	case errors.Is(e.notFound, discover.ErrStrict):
		return f.because(trimmed(lines[1:])...).fixedBy("cuda-env doctor  # without --strict, it gives each variable's fix")
	case e.Query.Root != "":
		return e.badRoot(f)
	}
	for _, candidate := range e.found.Candidates {
		f = f.because(fmt.Sprintf("%s: %s", candidate.Installation, candidate.Verdict))
	}
	for _, attempt := range e.found.Trace {
		// A usual place is worth naming only if it exists and was made for a toolkit.
		isRelevant := attempt.Source != ldso.SourceUsual && attempt.Source != discover.SourceStore || attempt.Place != "/usr" && host.Exists(e.machine, attempt.Place)
		if attempt.Place != "" && len(attempt.Installations) == 0 && isRelevant {
			f = f.because(attempt.String())
		}
	}
	var installed []*discover.Installation
	for _, candidate := range e.found.Candidates {
		installed = append(installed, candidate.Installation)
	}
	return f.because("cuda-env explain shows each place that was tried").fixedBy(cmp.Or(e.addRequired(installed), e.installAskedFor()))
}

// badRoot reports only on --root, which is the first place that a search tries.
func (e *exam) badRoot(f Finding) Finding {
	const list = "cuda-env list  # then pass one of these as --root"
	if len(e.found.Trace) == 0 {
		return f.fixedBy(list)
	}
	root := e.found.Trace[0]
	return f.because(root.String()).fixedBy(cmp.Or(e.addRequired(root.Installations), list))
}

func (e *exam) askedFor() version.Range {
	versions, _ := version.ParseRange(e.Query.Version) // The search has checked it.
	return versions
}

func (e *exam) required() []component.Name {
	components, _ := component.Parse(e.Query.Require) // The search has checked them.
	return components
}

// addRequired returns the command that gives the first installation of the right version what --require names, or "".
func (e *exam) addRequired(installed []*discover.Installation) string {
	for _, in := range installed {
		if !e.askedFor().Contains(in.Version) {
			continue
		}
		if lacking := in.Check(e.required()...); len(lacking) > 0 {
			return e.add(in, lacking...)
		}
	}
	return ""
}

func (e *exam) installAskedFor() string {
	return e.follow(e.system().Toolkit(e.Query.Version, e.required()...))
}

func trimmed(lines []string) []string {
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}
