package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// Candidate is an installation, and why it won or lost.
type Candidate struct {
	*Installation
	Eligible bool // It passes the query's tests.
	Verdict  string

	step       int
	incidental bool             // Wheels in an environment that a variable names: that does not name the wheels.
	lacking    []component.Name // The required components that it lacks, if its version is right.
	preference int              // From Query.Prefer.
}

// rank is how good a candidate is. The lowest wins, and among equals the one that was found first.
type rank int

const (
	rankRoot rank = iota
	rankNamed
	rankComplete
	rankHeaders
	rankAny
)

// rank is the rule of choice.
func (c Candidate) rank() rank {
	switch {
	case c.step == stepRoot:
		return rankRoot
	case c.step == stepVariables && c.Has(component.Headers) && (c.Complete() || !c.incidental):
		return rankNamed
	case c.Complete():
		return rankComplete
	case c.Has(component.Headers):
		return rankHeaders
	}
	return rankAny
}

// inactive is 1 for a toolkit in another project's environment, which must not displace even an incomplete one that is in use.
func (c Candidate) inactive() int {
	if c.Source == sourceInactive {
		return 1
	}
	return 0
}

func compareCandidates(a, b Candidate) int {
	return cmp.Or(a.preference-b.preference, a.inactive()-b.inactive(), int(a.rank()-b.rank()))
}

// best returns the index of the first of the best candidates that pass keep, or -1.
func (s *search) best(keep func(Candidate) bool) int {
	best := -1
	for i, candidate := range s.result.Candidates {
		if keep(candidate) && (best < 0 || compareCandidates(candidate, s.result.Candidates[best]) < 0) {
			best = i
		}
	}
	return best
}

func (s *search) consider(in *Installation, incidental bool) {
	candidate := Candidate{Installation: in, step: s.step, incidental: incidental}
	candidate.Verdict = s.objection(&candidate)
	if candidate.Eligible = candidate.Verdict == ""; candidate.Eligible && s.query.Prefer != nil && s.step != stepRoot {
		candidate.preference = s.query.Prefer(in)
	}
	s.result.Candidates = append(s.result.Candidates, candidate)
	// Steps come in order, and a complete installation that a variable names has rankNamed, so nothing later can beat these.
	s.certain = s.certain || candidate.Eligible && candidate.preference+candidate.inactive() == 0 && candidate.rank() <= rankComplete
}

// objection says why the query drops a candidate, or returns "".
func (s *search) objection(c *Candidate) string {
	if s.query.Root != "" && s.step != stepRoot {
		return "another root was asked for"
	}
	if !s.versions.Contains(c.Version) {
		if !c.Version.Exact() {
			return "it is not known to be " + s.query.Version
		}
		return "it is not " + s.query.Version
	}
	var rejections []string
	if c.lacking, rejections = c.Require(s.query.Require); len(c.lacking) > 0 {
		verdict := "it lacks " + component.Join(c.lacking)
		if len(rejections) > 0 {
			verdict += " (" + strings.Join(rejections, "; ") + ")"
		}
		return verdict
	}
	if s.query.Accept != nil {
		if err := s.query.Accept(c.Installation); err != nil {
			s.refusals = append(s.refusals, err)
			return "refused: " + err.Error()
		}
	}
	return ""
}

// conclude makes the choice, and gives each candidate its verdict.
func (s *search) conclude() error {
	candidates := s.result.Candidates
	best := s.best(func(c Candidate) bool { return c.Eligible })
	for i := range candidates {
		if i == best || s.exhaustive {
			addAdvice(candidates[i].Installation)
		}
	}
	if best < 0 {
		return cmp.Or(s.strictError(s.variableWarnings(nil)), s.notFound())
	}
	winner := candidates[best]
	for i := range candidates {
		if candidate := &candidates[i]; i != best && candidate.Eligible {
			candidate.Verdict = whyItLost(*candidate, winner)
		}
	}
	winner.Verdict = s.whyItWon(winner)
	s.result.Candidates = slices.Insert(slices.Delete(candidates, best, best+1), 0, winner)
	s.result.Chosen = winner.Installation
	warnings := s.variableWarnings(winner.Installation)
	winner.Warnings = slices.Concat(warnings, s.strayQuoteWarning(), s.pathWarning(winner.Installation), winner.Warnings)
	if s.query.Review != nil {
		winner.Warnings = append(winner.Warnings, s.query.Review(winner.Installation)...)
	}
	return s.strictError(warnings)
}

// addAdvice is done last, because finding the package manager reads files.
func addAdvice(in *Installation) {
	for i, warning := range in.Warnings {
		if len(warning.Add) > 0 {
			in.Warnings[i].Text += ". " + in.Fix(warning.Add...)
		}
	}
}

func (s *search) whyItWon(winner Candidate) string {
	switch {
	case winner.rank() == rankRoot:
		return "it is the root that was asked for"
	case s.query.Prefer != nil:
		return "it is the best match for the request"
	case winner.rank() == rankNamed:
		return winner.Source + " names it, and it has headers"
	case winner.Complete():
		return "it is the first that can compile a kernel"
	case winner.rank() == rankHeaders:
		return "none in use can compile a kernel, and it is the first with headers"
	}
	return "none in use has headers, and it is the first"
}

func whyItLost(loser, winner Candidate) string {
	switch {
	case loser.preference > winner.preference:
		return "the chosen one matches the request better"
	case loser.inactive() > winner.inactive():
		return "its environment is not active"
	case winner.rank() == rankNamed && loser.Has(component.Headers):
		return winner.Source + " comes first, and names another"
	case loser.rank() > winner.rank() && !loser.Complete():
		return "it lacks " + component.Join(loser.Missing())
	}
	return "the chosen one comes before it"
}
