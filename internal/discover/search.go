// Package discover finds, verifies and chooses a CUDA installation. Package toolkit is its public
// interface. The command also uses parts that are not public, such as the trace of a search.
//
// The files, in the order in which a search uses them:
//
//	search.go    the query, the result and the order of the sources
//	source_*.go  each source offers paths: a variable's value, an nvcc on PATH, a usual place
//	catalog*.go  from a path up to the roots that it belongs to; package layout says where a root keeps its files
//	verify*.go   which of those files are really there, and of one CUDA version
//	require.go   the components that the query asks for
//	addon*.go    cuDNN, NCCL and the other libraries that may lie outside a toolkit
//	choice.go    the choice among the candidates
//	lookup*.go   finding a header, library or program in an Installation
package discover

import (
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Query is what is wanted, and on which machine.
type Query struct {
	Machine host.Machine
	Root    string
	Version string
	Require []component.Name
	Strict  bool

	// Origin names what asked for Version and Require, such as a pin file, for the error.
	Origin string
	// Accept drops the installations for which it returns an error.
	Accept func(*Installation) error
	// Prefer comes before the usual rule of choice: the lowest number wins. Only 0 lets the search stop early.
	Prefer func(*Installation) int
	// Review returns more warnings about the chosen installation. Strict does not make errors of them.
	Review func(*Installation) []Warning
}

// Result is what a search saw.
type Result struct {
	Chosen     *Installation
	Candidates []Candidate // Each installation once, the chosen one first.
	Trace      []Attempt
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

// sources is the whole order of the search. To add a source, add a line here: at the
// end, so that it does not change what an earlier release chose.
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
	{stepUsualPlaces, (*search).offerInactiveEnvironments},
	{stepUsualPlaces, (*search).offerStore},
}

type search struct {
	disk       *disk.Disk
	catalog    *catalog
	query      Query
	versions   version.Range
	exhaustive bool

	step      int
	root      finding
	variables []rootVariable
	pathNVCC  string // The first nvcc on PATH that leads to an installation.
	result    Result
	seen      map[*Installation]bool
	certain   bool            // No later place can change the choice.
	listed    map[string]bool // The names of cudart that the loader's lists showed.
	refusals  []error         // From Accept.
}

// Find stops as soon as the choice is certain. There is a Result even with an error, unless the query is invalid.
func Find(query Query) (*Result, error) { return run(query, false) }

// FindAll tries every place, and makes the same choice as Find.
func FindAll(query Query) (*Result, error) { return run(query, true) }

func run(query Query, exhaustive bool) (*Result, error) {
	versions, err := version.ParseRange(query.Version)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if query.Require, err = component.Parse(query.Require); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	d := layout.NewDisk(query.Machine)
	s := &search{
		disk: d, catalog: newCatalog(d), query: query, versions: versions, exhaustive: exhaustive,
		seen: map[*Installation]bool{}, listed: map[string]bool{},
	}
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

// readSettings reads what the user has set. The warnings need all of it, however early the choice is certain.
func (s *search) readSettings() {
	if s.query.Root != "" {
		s.root, _ = s.catalog.Interpret(s.query.Root)
	}
	s.variables = s.readVariables()
	for nvcc := range s.disk.OnPath().All("nvcc") {
		if len(s.catalog.FollowNVCC(nvcc.File).Installations) > 0 {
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
	if len(found.Installations) > 0 {
		found.Problem = ""
	}
	s.result.Trace = append(s.result.Trace, Attempt{s.step, source, place, found.Installations, found.Problem})
	for _, in := range found.Installations {
		if !s.seen[in] && !s.done() {
			s.seen[in], in.Source = true, source
			s.consider(in, found.Environment && in.Traits.InEnvironment)
		}
	}
	return !s.done()
}

// offerNothing records why a source had no place to offer.
func (s *search) offerNothing(source, problem string) {
	s.offer(source, "", finding{Problem: problem})
}

func (s *search) offerEach(source string, paths []string) {
	for _, path := range paths {
		if !s.offer(source, path, s.catalog.Identify(path)) {
			return
		}
	}
}

const nothingThere = "nothing is there"

// offerNewest offers the paths that make up one place, the newest version first.
func (s *search) offerNewest(source, place string, paths []string) bool {
	var all []*Installation
	for _, path := range paths {
		found := s.catalog.Identify(path)
		if all = append(all, found.Installations...); len(found.Installations) == 0 && path != place {
			s.offer(source, path, found)
		} else if path == place {
			return s.offer(source, place, found)
		}
	}
	if len(paths) == 0 {
		return s.offer(source, place, finding{Problem: nothingThere})
	}
	return len(all) == 0 || s.offer(source, place, finding{Installations: newestFirst(disk.Unique(all))})
}
