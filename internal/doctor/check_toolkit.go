package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

func (e *exam) checkToolkit() Finding {
	if in := e.found.Chosen; in != nil {
		return ok("%s (%s, source: %s)", in, in.Layout, in.Source)
	}
	searchErr, isSearchErr := errors.AsType[*discover.Error](e.notFound)
	if !isSearchErr {
		return failure("%v", e.notFound)
	}
	f := failure("%s", cmp.Or(searchErr.Summary, searchErr.Message))
	switch {
	case e.isMac():
		return f
	case errors.Is(e.notFound, discover.ErrStrict):
		f = f.because(searchErr.Details...)
		return f.fixedBy("cuda-env doctor  # without --strict, it gives each variable's fix")
	case e.Request.Root != "":
		return e.badRoot(f)
	}
	for _, candidate := range e.found.Candidates {
		f = f.because(fmt.Sprintf("%s: %s", candidate.Installation, candidate.Verdict))
	}
	for _, attempt := range e.found.Trace {
		if e.isWorthNaming(attempt) {
			f = f.because(attempt.String())
		}
	}
	f = f.because("cuda-env explain shows each place that was tried")
	return e.unlessOptional("toolkit", e.withToolkit(f, e.fix(resolve.Need{})))
}

// unlessOptional takes the failure f of the check id, about a missing or incomplete toolkit. It turns f into a warning
// if no flag or pin asks for a toolkit, and doctor runs a command or a framework. Those often bring their own
// libraries, and checkProgram or checkPython then says whether they work.
func (e *exam) unlessOptional(id string, f Finding) Finding {
	request := e.Request
	isAskedFor := len(request.Require) > 0 || request.Version != "" || request.Root != "" || request.ForPython || request.File != nil
	if isAskedFor || e.command == nil && len(e.runnableFrameworks()) == 0 {
		return f
	}
	e.blockedBy[id] = "there is no complete toolkit"
	f.Status = Warning
	f.Evidence = slices.Insert(f.Evidence, 0, "that matters only if you compile CUDA code, or if a program has no libraries of its own")
	return f
}

// isWorthNaming reports whether a place where the search found nothing is one where the user may expect a toolkit.
// That is true of any place that a variable names, and of a directory such as /opt/cuda if it exists.
func (e *exam) isWorthNaming(attempt discover.Attempt) bool {
	if attempt.Place == "" || len(attempt.Installations) > 0 {
		return false
	}
	isGuess := attempt.Source == ldso.SourceUsual || attempt.Source == discover.SourceStore
	return !isGuess || attempt.Place != "/usr" && host.Exists(e.machine, attempt.Place)
}

// badRoot explains why the directory of --root was refused. That directory is the first place in the search's trace.
func (e *exam) badRoot(f Finding) Finding {
	f = f.fixedBy("cuda-env list  # then pass one of these as --root")
	if len(e.found.Trace) == 0 {
		return f
	}
	root := e.found.Trace[0]
	f = f.because(root.String())
	versions, _ := version.ParseRange(e.Request.Version) // It is valid, or Examine would have returned an error.
	for _, in := range root.Installations {
		if lacking := in.Check(e.required()...); len(lacking) > 0 && versions.Contains(in.Version) {
			return f.fixedBy(e.add(in, lacking...))
		}
	}
	return f
}

func (e *exam) required() []component.Name {
	components, _ := component.Parse(e.Request.Require) // They are valid, or Examine would have returned an error.
	return components
}
