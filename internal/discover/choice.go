package discover

import (
	"fmt"
	"slices"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// rank is how good a candidate is. The lowest wins, and among equals the one that was found first.
type rank int

const (
	rankRoot rank = iota
	rankNamed
	rankComplete
	rankHeaders
	rankAny
	rankDropped
)

// rank is the rule of choice.
func (c Candidate) rank() rank {
	switch {
	case !c.Eligible:
		return rankDropped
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

func (s *search) consider(in *Installation, incidental bool) {
	objection := s.objection(in)
	candidate := Candidate{Installation: in, Eligible: objection == "", Verdict: objection, step: s.step, incidental: incidental}
	s.result.Candidates = append(s.result.Candidates, candidate)
	// Steps come in order, and a complete installation that a variable names has rankNamed: nothing later can beat these.
	s.certain = s.certain || candidate.rank() <= rankComplete
}

// objection says why the query drops an installation, or is "".
func (s *search) objection(in *Installation) string {
	if s.query.Root != "" && s.step != stepRoot {
		return "another root was asked for"
	}
	if !s.versions.Contains(in.Version) {
		if !in.Version.Exact() {
			return "it is not known to be " + s.query.Version
		}
		return "it is not " + s.query.Version
	}
	if lacking := in.Lacks(s.query.Require...); len(lacking) > 0 {
		return fmt.Sprintf("it lacks %s (to add: %s)", component.Join(lacking), in.InstallCommand(lacking...))
	}
	if s.query.Accept != nil {
		if err := s.query.Accept(in); err != nil {
			s.refusals = append(s.refusals, err)
			return "refused: " + err.Error()
		}
	}
	return ""
}

// conclude makes the choice, and gives each candidate its verdict.
func (s *search) conclude() error {
	candidates := s.result.Candidates
	best := -1
	for i, candidate := range candidates {
		if candidate.Eligible && (best < 0 || candidate.rank() < candidates[best].rank()) {
			best = i
		}
	}
	if best < 0 {
		if err := s.strictError(s.variableWarnings(nil)); err != nil {
			return err
		}
		return s.notFound()
	}
	winner := candidates[best]
	for i := range candidates {
		if candidate := &candidates[i]; i != best && candidate.Eligible {
			candidate.Verdict = whyItLost(*candidate, winner)
		}
	}
	winner.Verdict = whyItWon(winner)
	s.result.Candidates = slices.Insert(slices.Delete(candidates, best, best+1), 0, winner)
	s.result.Chosen = winner.Installation
	warnings := s.variableWarnings(winner.Installation)
	winner.Warnings = slices.Concat(warnings, s.pathWarning(winner.Installation), winner.Warnings)
	return s.strictError(warnings)
}

func whyItWon(winner Candidate) string {
	switch winner.rank() {
	case rankRoot:
		return "it is the root that was asked for"
	case rankNamed:
		return winner.Source + " names it, and it has headers"
	case rankComplete:
		return "it is the first that can compile a kernel"
	case rankHeaders:
		return "none can compile a kernel, and it is the first with headers"
	default:
		return "none has headers, and it is the first"
	}
}

func whyItLost(loser, winner Candidate) string {
	switch {
	case winner.rank() == rankNamed && loser.Has(component.Headers):
		return winner.Source + " comes first, and names another"
	case loser.rank() > winner.rank() && !loser.Complete():
		return "it lacks " + component.Join(loser.Missing())
	}
	return "the chosen one comes before it"
}
