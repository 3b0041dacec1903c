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
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
)

// Query is what is wanted, and on which machine.
type Query struct {
	Machine host.Machine
	Root    string // If set, only the installation in this directory can be chosen.
	Version string // A range, as version.ParseRange reads it.
	Require []component.Name
	Strict  bool // Warnings about RootVariables become errors.

	// GPUs are those that the code must run on, if they are known. A required add-on must support them.
	GPUs []compat.GPU
	// Locked is the directory in the store of the toolkit that a lock file names. If it is set, only that toolkit can
	// be chosen. The directory need not exist: the not-found error then advises installing the toolkit.
	Locked string
	// LockedCompilers, unless nil, are the only host compilers of the store that may be used.
	LockedCompilers []string
	// InLibrary means that the messages go to the user of some other program, who may never have
	// heard of our command. They then give a page to download from, and never name cuda-env.
	InLibrary bool
	// RunsOnly means that the installation is wanted for its libraries alone, so being unable to compile gets no warning.
	RunsOnly bool

	// Origin names what asked for Version and Require, such as a pin file. The not-found error shows it.
	Origin string
	// Advise returns the sentence of the not-found error that says what to run. If it is nil or returns "",
	// the search gives its own advice, which knows nothing of Accept.
	Advise func() string
	// Accept drops the installations for which it returns an error.
	Accept func(*Installation) error
	// Prefer overrides the usual rule of choice: the installation with the lowest number wins.
	// 0 means a perfect match, at which Find may stop searching.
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

// The steps of the search.
const (
	stepRoot = iota + 1
	stepVariables
	stepPath
	stepProcess
	stepLoader
	stepUsualPlaces
)

// sources lists the places of the search, in order. A source "offers" each path that may lead to an installation by
// calling search.offer. Add a new source at the end, so that machines keep the toolkit that they get today.
var sources = []struct {
	step  int
	offer func(*search)
}{
	{stepRoot, (*search).offerRoot},
	{stepRoot, (*search).offerLocked},
	{stepVariables, (*search).offerBundle},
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

// search is the state of one run of Find or FindAll.
type search struct {
	disk       *disk.Disk
	catalog    *catalog
	query      Query
	versions   version.Range
	exhaustive bool

	// What the user has set.
	root      finding
	variables []rootVariable
	pathNVCC  string // The first nvcc on PATH that leads to an installation.

	// What the sources have offered so far.
	step         int
	trace        []Attempt
	candidates   []Candidate
	seen         map[*Installation]bool
	certain      bool            // No later place can change the choice.
	runtimeNames map[string]bool // The names of cudart that LD_LIBRARY_PATH or ld.so.cache had, such as libcudart.so.12.
	refusals     []error         // From Query.Accept.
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
	query.Require, err = component.Parse(query.Require)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := checkSystem(query.Machine); err != nil {
		return &Result{}, err
	}
	d := layout.NewDisk(query.Machine)
	s := &search{
		disk:         d,
		catalog:      newCatalog(d),
		query:        query,
		versions:     versions,
		exhaustive:   exhaustive,
		seen:         map[*Installation]bool{},
		runtimeNames: map[string]bool{},
	}
	s.readSettings()
	for _, source := range sources {
		s.step = source.step
		if s.done() {
			break
		}
		source.offer(s)
	}
	return s.conclude()
}

// readSettings reads all that the user has set, before any source runs. A search may stop at CUDA_HOME,
// and must still warn that the nvcc on PATH belongs to another installation.
func (s *search) readSettings() {
	if s.query.Root != "" {
		s.root, _ = s.catalog.interpret(s.query.Root)
	}
	s.variables = s.readVariables()
	for nvcc := range s.disk.OnPath().All("nvcc") {
		if len(s.catalog.followNVCC(nvcc.File).installations) > 0 {
			s.pathNVCC = nvcc.File
			break
		}
	}
}

func (s *search) done() bool {
	switch {
	case s.disk.Machine.RootOnly():
		return s.step > stepRoot
	case s.exhaustive:
		return false
	}
	return s.certain || s.query.namesOne() && s.step > stepRoot
}

// namesOne reports whether the query names one installation, by Root or Locked, so that no other can be chosen.
func (q Query) namesOne() bool { return q.Root != "" || q.Locked != "" }

// offer adds a place to the trace, and makes candidates of the installations that were found there. It returns false
// if the search is over, in which case the source must stop.
func (s *search) offer(source, place string, found finding) bool {
	attempt := Attempt{Step: s.step, Source: source, Place: place, Installations: found.installations}
	if len(found.installations) == 0 {
		attempt.Problem, attempt.problemKind = found.problem.text, found.problem.kind
	}
	s.trace = append(s.trace, attempt)
	for _, in := range found.installations {
		if !s.seen[in] && !s.done() {
			s.seen[in] = true
			s.consider(in, source, found.isEnvironment && in.Traits.InEnvironment)
		}
	}
	return !s.done()
}

// offerNothing records why a source had no place to offer.
func (s *search) offerNothing(source, why string) { s.offerFound(source, nil, why) }

// offerFound offers the installations that a source collected from many places. ifNone is the problem if there are none.
func (s *search) offerFound(source string, installations []*Installation, ifNone string) bool {
	return s.offer(source, "", finding{installations: installations, problem: problem{nothingThere, ifNone}})
}

func (s *search) offerEach(source string, paths []string) {
	for _, path := range paths {
		if !s.offer(source, path, s.catalog.identify(path)) {
			return
		}
	}
}

// offerNewest offers the paths that make up one place, such as /opt/cuda-*, the newest version first.
func (s *search) offerNewest(source, place string, paths []string) bool {
	if len(paths) == 0 {
		return s.offer(source, place, finding{problem: noMatches})
	}
	var all []*Installation
	for _, path := range paths {
		found := s.catalog.identify(path)
		all = append(all, found.installations...)
		if len(found.installations) == 0 {
			s.offer(source, path, found) // This adds no candidate, but the trace then says why the path failed.
		}
	}
	return len(all) == 0 || s.offer(source, place, finding{installations: newestFirst(all)})
}
