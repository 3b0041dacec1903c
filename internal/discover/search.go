// Package discover finds, verifies and chooses a CUDA installation. Package toolkit is its
// public face; the command also uses what only it needs, such as the trace of a search.
//
// Sources (source_*.go) offer paths in the order of the search. The catalog takes each path to
// the shapes that layouts (layout_*.go) see in it, and verifies those (verify_*.go). The choice
// among the results is in choice.go.
package discover

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Query is what is wanted, and of which machine.
type Query struct {
	Machine host.Machine
	Root    string
	Version string
	Require []component.Name
	Accept  func(*Installation) error
	Strict  bool
}

// Result is what a search saw.
type Result struct {
	Chosen     *Installation
	Candidates []Candidate // Each installation once, the chosen one first.
	Trace      []Attempt
}

// Candidate is an installation, and why it won or lost.
type Candidate struct {
	*Installation
	Eligible bool // It passes the query's tests.
	Verdict  string

	step       int
	incidental bool // Wheels that lie in an environment: to name that is not to name them.
}

// Attempt is one place that was tried.
type Attempt struct {
	Step          int
	Source        string
	Place         string // Empty when the source had none to offer.
	Installations []*Installation
	Problem       string // Why there are none.
}

// The steps of the search.
const (
	stepRoot = iota + 1
	stepVariables
	stepPath
	stepProcess
	stepLoader
	stepUsualPlaces
)

// sources is the whole order of the search. To add a source, add a line here.
var sources = []struct {
	step  int
	offer func(*search)
}{
	{stepRoot, (*search).offerRoot},
	{stepVariables, (*search).offerVariables},
	{stepPath, (*search).offerPathCompilers},
	{stepPath, (*search).offerDisplaced},
	{stepProcess, (*search).offerLoaded},
	{stepProcess, (*search).offerEnvironments},
	{stepLoader, (*search).offerLoaderLists},
	{stepLoader, (*search).offerLoaderAnswers},
	{stepLoader, (*search).offerDriverDirectory},
	{stepUsualPlaces, (*search).offerUsualPlaces},
	{stepUsualPlaces, (*search).offerSitePackages},
}

type search struct {
	*catalog
	query      Query
	versions   version.Range
	exhaustive bool

	step      int
	root      finding
	variables []rootVariable
	pathNVCC  string // The first nvcc on PATH that leads to an installation.
	result    Result
	seen      map[*Installation]bool
	certain   bool
	listed    map[string]bool // The names of cudart that the loader's lists showed.
	refusals  []error         // From Accept.
}

// Find stops as soon as the choice is certain. The Result is there even with an error,
// unless the query itself is at fault.
func Find(query Query) (*Result, error) { return run(query, false) }

// FindAll tries everything, and makes the same choice as Find.
func FindAll(query Query) (*Result, error) { return run(query, true) }

func run(query Query, exhaustive bool) (*Result, error) {
	versions, err := version.ParseRange(query.Version)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if query.Require, err = component.Parse(query.Require); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	s := &search{catalog: newCatalog(query.Machine), query: query, versions: versions, exhaustive: exhaustive, seen: map[*Installation]bool{}, listed: map[string]bool{}}
	if err := checkSystem(query.Machine); err != nil {
		return &s.result, err
	}
	s.readSettings()
	for _, source := range sources {
		if s.step = source.step; s.done() {
			break
		}
		source.offer(s)
	}
	return &s.result, s.conclude()
}

// readSettings looks at what the user has set. Warnings need all of it, however soon the choice is certain.
func (s *search) readSettings() {
	if s.query.Root != "" {
		s.root, _ = s.interpret(s.query.Root)
	}
	s.variables = s.readVariables()
	for nvcc := range s.pathCompilers() {
		if len(s.followNVCC(nvcc.File).installations) > 0 {
			s.pathNVCC = nvcc.File
			break
		}
	}
}

func (s *search) done() bool {
	return !s.exhaustive && (s.certain || s.query.Root != "" && s.step > stepRoot)
}

// offer records what a place led to, and reports whether the source should go on.
func (s *search) offer(source, place string, found finding) bool {
	if len(found.installations) > 0 {
		found.problem = ""
	}
	s.result.Trace = append(s.result.Trace, Attempt{s.step, source, place, found.installations, found.problem})
	for _, in := range found.installations {
		if !s.seen[in] && !s.done() {
			s.seen[in], in.Source = true, source
			s.consider(in, found.environment && in.Layout == Wheels)
		}
	}
	return !s.done()
}

// offerNothing records why a source had no place to offer.
func (s *search) offerNothing(source, problem string) { s.offer(source, "", finding{problem: problem}) }

func (s *search) offerEach(source string, paths []string) {
	for _, path := range paths {
		if !s.offer(source, path, s.identify(path)) {
			return
		}
	}
}

// offerNewest offers the paths that make up one place, the newest version first.
func (s *search) offerNewest(source, place string, paths []string) bool {
	var all []*Installation
	for _, path := range paths {
		found := s.identify(path)
		if all = append(all, found.installations...); len(found.installations) == 0 && path != place {
			s.offer(source, path, found)
		} else if path == place {
			return s.offer(source, place, found)
		}
	}
	if len(paths) == 0 {
		return s.offer(source, place, finding{problem: "nothing is there"})
	}
	return len(all) == 0 || s.offer(source, place, finding{installations: newestFirst(unique(all))})
}

func unique[T comparable](values []T) []T {
	var kept []T
	seen := map[T]bool{}
	for _, value := range values {
		if !seen[value] {
			seen[value], kept = true, append(kept, value)
		}
	}
	return kept
}
