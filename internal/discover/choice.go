package discover

import (
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/internal/cuda/component"
)

// Candidate is an installation, and why it won or lost.
type Candidate struct {
	*Installation
	Eligible bool // It meets the query.
	Verdict  string

	// verified is the pointer that the catalog has for this installation. The embedded Installation is a copy, with
	// the query's requirements added. Compare verified with finding.installations to see whether a path led here.
	verified *Installation
	step     int
	// incidental is true for wheels that were found through a variable such as CUDA_HOME=$CONDA_PREFIX.
	// The user chose the environment and not the wheels in it, so incomplete wheels get no priority.
	incidental bool
	lacking    []component.Name // The required components that it lacks. Empty if its version is wrong.
	preference int              // From Query.Prefer.
}

// rank says how good a candidate is. The lowest rank wins. Of two candidates with one rank, the earlier wins.
type rank int

const (
	rankRoot       rank = iota // It is Query.Root or Query.Locked.
	rankBundle                 // It is the bundle beside the running program.
	rankNamed                  // A variable such as CUDA_HOME names it, and it has headers.
	rankComplete               // It can compile a kernel.
	rankBrokenNVCC             // It can compile with NVRTC, but it also has an nvcc that does not work.
	rankHeaders                // It has headers.
	rankAny
)

func (c Candidate) rank() rank {
	isWhole := c.Complete() && !c.hasBrokenNVCC
	switch {
	case c.step == stepRoot:
		return rankRoot
	case c.Source == SourceBundle:
		return rankBundle
	case c.step == stepVariables && c.Has(component.Headers) && (isWhole || !c.incidental):
		return rankNamed
	case isWhole:
		return rankComplete
	case c.Complete():
		return rankBrokenNVCC
	case c.Has(component.Headers):
		return rankHeaders
	}
	return rankAny
}

// isInactive reports whether the candidate is in a conda environment that is not active. That environment probably
// belongs to another project, so even an incomplete installation from any other source is preferred to it.
func (c Candidate) isInactive() bool { return c.Source == sourceInactive }

// beats reports whether c is a better choice than other. This is the whole rule by which the search chooses.
func (c Candidate) beats(other Candidate) bool {
	if c.preference != other.preference {
		return c.preference < other.preference
	}
	if c.isInactive() != other.isInactive() {
		return other.isInactive()
	}
	return c.rank() < other.rank()
}

// isUnbeatable reports whether the search can stop, because no later candidate can beat this one. The sources of
// rankRoot, rankBundle and rankNamed run first, so a later candidate has rankComplete at best, and loses a tie.
func (c Candidate) isUnbeatable() bool {
	return c.Eligible && c.preference == 0 && !c.isInactive() && c.rank() <= rankComplete
}

// best returns the index of the winner among the candidates that pass keep, or -1.
func (s *search) best(keep func(Candidate) bool) int {
	best := -1
	for i, candidate := range s.candidates {
		if keep(candidate) && (best < 0 || candidate.beats(s.candidates[best])) {
			best = i
		}
	}
	return best
}

// consider tests an installation against the query, and adds it to the candidates.
func (s *search) consider(verified *Installation, source string, incidental bool) {
	in := verified.clone()
	in.Source = source
	in.gpus = s.query.GPUs
	in.inLibrary = s.query.InLibrary
	in.lockedCompilers = s.query.LockedCompilers
	c := Candidate{Installation: in, verified: verified, step: s.step, incidental: incidental}
	c.Verdict = s.objectionToRelease(in)
	if c.Verdict == "" {
		var short shortfall
		c.Installation, short = in.requiring(s.query.Require)
		c.lacking = short.lacking
		c.Verdict = s.objectionToContent(c.Installation, short)
	}
	c.Eligible = c.Verdict == ""
	if c.Eligible && s.query.Prefer != nil && s.step != stepRoot {
		c.preference = s.query.Prefer(c.Installation)
	}
	s.candidates = append(s.candidates, c)
	s.certain = s.certain || c.isUnbeatable()
}

// objectionToRelease says why an installation's place or version rules it out, or returns "".
func (s *search) objectionToRelease(in *Installation) string {
	switch {
	case s.query.Root != "" && s.step != stepRoot:
		return "another root was asked for"
	case s.query.Locked != "" && s.step != stepRoot:
		return "it is not the locked toolkit"
	case !s.versions.Contains(in.Version) && !in.Version.Exact():
		return "it is not known to be " + s.query.Version
	case !s.versions.Contains(in.Version):
		return "it is not " + s.query.Version
	}
	if s.versions.HasPatch() {
		if release := in.release(s.disk); !s.versions.Allows(release) {
			return "it is " + release + ", not " + s.query.Version
		}
	}
	return ""
}

// objectionToContent says which required components an installation lacks, or why Query.Accept refuses it, or returns "".
func (s *search) objectionToContent(in *Installation, short shortfall) string {
	if len(short.lacking) > 0 {
		verdict := "it lacks " + component.Join(short.lacking)
		if len(short.rejections) > 0 {
			verdict += " (" + strings.Join(short.rejections, "; ") + ")"
		}
		return verdict
	}
	if s.query.Accept == nil {
		return ""
	}
	if err := s.query.Accept(in); err != nil {
		s.refusals = append(s.refusals, err)
		return "refused: " + err.Error()
	}
	return ""
}

// conclude makes the choice, and gives each candidate its verdict.
func (s *search) conclude() (*Result, error) {
	result := &Result{Trace: s.trace}
	best := s.best(func(c Candidate) bool { return c.Eligible })
	for i, c := range s.candidates {
		if i == best {
			continue
		}
		if s.exhaustive {
			c.Installation = c.withoutForeignAddOns().withWarnings(c.Warnings)
		}
		if c.Eligible {
			c.Verdict = whyItLost(c, s.candidates[best])
		}
		result.Candidates = append(result.Candidates, c)
	}
	if best < 0 {
		if err := s.strictError(s.variableWarnings(nil)); err != nil {
			return result, err
		}
		return result, s.notFound()
	}

	winner := s.candidates[best]
	winner.Verdict = s.whyItWon(winner)
	var ofVariables, ofPath []Warning
	// A program with a bundle does not use CUDA_HOME or PATH, so its user gets no warnings about them.
	if winner.rank() != rankBundle {
		ofVariables = s.variableWarnings(winner.verified)
		ofPath = slices.Concat(s.strayQuoteWarning(), s.pathWarning(winner.verified))
	}
	warnings := slices.Concat(ofVariables, ofPath, winner.Warnings)
	if s.query.RunsOnly {
		warnings = slices.DeleteFunc(warnings, func(w Warning) bool { return w.Kind == Incomplete })
	}
	if s.query.Review != nil {
		warnings = append(warnings, s.query.Review(winner.Installation)...)
	}
	winner.Installation = winner.withoutForeignAddOns().withWarnings(warnings)
	result.Candidates = slices.Insert(result.Candidates, 0, winner)
	if err := s.strictError(ofVariables); err != nil {
		return result, err
	}
	result.Chosen = winner.Installation
	return result, nil
}

func (s *search) whyItWon(winner Candidate) string {
	switch {
	case winner.rank() == rankRoot && s.query.Root == "":
		return "it is the locked toolkit"
	case winner.rank() == rankRoot:
		return "it is the root that was asked for"
	case winner.rank() == rankBundle:
		return "it is the bundle beside this program"
	case s.query.Prefer != nil:
		return "it is the best match for the request"
	case winner.rank() == rankNamed:
		return winner.Source + " names it, and it has headers"
	case winner.Complete():
		return "it is the first that can compile a kernel"
	case winner.rank() == rankHeaders:
		return "it is the first with headers; no active installation can compile a kernel"
	}
	return "it was found first; no active installation has headers"
}

func whyItLost(loser, winner Candidate) string {
	switch {
	case loser.preference > winner.preference:
		return "the chosen one matches the request better"
	case loser.isInactive() && !winner.isInactive():
		return "its environment is not active"
	case winner.rank() == rankBundle:
		return "the bundle beside this program takes precedence"
	case winner.rank() == rankNamed && loser.Has(component.Headers):
		return winner.Source + " names another installation, and takes precedence"
	case loser.rank() > winner.rank() && !loser.Complete():
		return "it lacks " + component.Join(loser.Missing())
	case loser.rank() > winner.rank() && loser.hasBrokenNVCC:
		return "its nvcc cannot compile"
	}
	return "the chosen one comes before it in the search"
}
