// Package inspect says whether compiled files will run on a machine. It reads them, and runs and loads nothing.
//
// Check works in steps. It collects the compiled files (scan.go, wheel.go), and works out what the loader would load with each
// (process.go). It judges those libraries and their symbols (libraries.go, symbols.go), and compares the GPU code with the
// hardware (fit.go, kernels.go). In a directory or a wheel, it then sets aside the failures of files that the rest can do
// without (optional.go). Last, it works out a fix for each finding that is left (fix.go).
package inspect

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/needs"
	"github.com/cudaenv/cudaenv/internal/object"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// Options describe where the files are to run.
type Options struct {
	// Machine gives the environment and the loader's cache. It must be this computer, because files are read from disk.
	Machine host.Machine
	// Hardware is called at most once, and only if a file uses CUDA. If it is nil, only libraries are checked.
	Hardware func() (compat.Hardware, error)
	// Assumed means that the hardware is another computer's, so the driver's libraries need not be here.
	Assumed bool
	// SelfContained judges the files as a machine would that has only a driver and the system's basic libraries.
	SelfContained bool
	// Request holds the user's flags and pin file. A fix that installs a toolkit must satisfy them too. It may be nil.
	Request *resolve.Request
}

// checker holds the state of one call of Check.
type checker struct {
	Options
	loader *ldso.Loader

	input      string // The path that Check was given.
	root       string // The same, absolute and with links resolved.
	collection bool   // The input is a directory or a wheel.
	units      []*unit
	siblings   map[string][]*unit // The libraries among the units, by file name and by soname, in lower case.
	problems   []Finding          // Findings of no unit, as for a file that could not be read.
	hardware   compat.Hardware

	// Caches of lookups that many units repeat. The key of copies is a library's name, and the other keys are paths.
	activeSites  func() []string
	sites        memo[map[string]string]
	pythons      memo[*ldso.Node]
	frameworks   memo[framework]
	packageFiles memo[[]string]
	installed    memo[[]pyenv.Distribution]
	stubs        memo[bool]
	copies       memo[[]string]
	toolkits     memo[string]
}

// unit is one compiled file of the input.
type unit struct {
	path  string
	file  *object.File
	owner *owner

	framework framework
	nodes     []*ldso.Node // The file, and all that the loader would load with it.
	// driver is the node for libcuda if no file links it, so that cudart opens it at run time. It is also the last of
	// nodes.
	driver *ldso.Node
	// shown has the nodes that the report lists: CUDA's libraries, files with kernels, and the files that need either.
	shown    map[*ldso.Node]bool
	usesCUDA bool

	libraries []Library
	findings  []Finding
}

// Check inspects a file, a wheel or a directory. What cannot be read is a finding.
func Check(path string, options Options) *Report {
	c := newChecker(path, options)
	report := &Report{Path: path, Kind: c.collect(path), GPUs: []string{}, Files: []File{}, Outside: []Library{}}
	report.Scanned, report.SelfContained = len(c.units), c.SelfContained
	inParallel(c.units, c.load)
	inParallel(c.units, c.checkLibraries)
	c.forgiveLinked()
	for _, u := range c.units {
		if !c.matters(u) {
			c.problems = append(c.problems, c.findingsWithoutCUDA(u)...)
		}
	}
	c.units = slices.DeleteFunc(c.units, func(u *unit) bool { return !c.matters(u) })

	c.askHardware(report)
	report.addFiles(c.units, c.checkKernels())
	if c.collection {
		c.excuseOptional()
	}
	if report.Kind == Directory {
		report.Outside = c.outside()
	}
	findings := append([]Finding{}, c.problems...)
	for _, u := range c.units {
		findings = append(findings, u.findings...)
	}
	report.Findings = ordered(findings)
	for i, f := range report.Findings {
		if f.fix != nil {
			report.Findings[i].Fix = f.fix()
		}
	}
	report.Verdict = verdictOf(report.Findings, len(report.Files) > 0)
	return report
}

func newChecker(path string, options Options) *checker {
	machine := options.Machine
	if options.SelfContained {
		machine = host.WithEnviron(machine, []string{"SystemRoot=" + machine.Getenv("SystemRoot")})
	}
	return &checker{
		Options: options, loader: ldso.NewLoader(machine), siblings: map[string][]*unit{},
		input: path, root: ldso.RealPath(ldso.Absolute(path)),
		activeSites: sync.OnceValue(func() []string { return pyenv.ActivePython(machine).Sites }),
	}
}

// addFiles adds a File to the report for each unit that uses CUDA. It must run before excuseOptional, so that a file's
// own verdict is "fails" even where the directory as a whole can do without that file.
func (r *Report) addFiles(units []*unit, fits fits) {
	least := version.Unknown()
	for _, u := range units {
		if !u.usesCUDA {
			continue
		}
		need := fits.driver(u)
		r.Files = append(r.Files, File{
			Path: u.path, Kind: u.file.Kind, Verdict: verdictOf(u.findings, true), Targets: targetsOf(u.file),
			GPUs: fits.results(u.file), LeastDriver: leastDriver(need, u.file), Libraries: u.libraries,
		})
		if need.Compare(least) > 0 && len(u.owner.variants(u)) == 0 {
			least, r.LeastDriver = need, leastDriver(need, u.file)
		}
	}
}

func (r *Report) isCollection() bool { return r.Kind == Directory || r.Kind == Wheel }

// askHardware asks for the driver and GPUs if any file needs them, and records them in the checker and the report.
func (c *checker) askHardware(report *Report) {
	if c.Hardware == nil || !slices.ContainsFunc(c.units, func(u *unit) bool { return u.usesCUDA }) {
		return
	}
	hardware, err := c.Hardware()
	if err != nil {
		c.problems = append(c.problems, Finding{
			ID: NoGPU, Status: Failure, File: report.Path, Summary: "needs a working GPU, but " + firstLine(err.Error()),
			Fix: "run cuda-env doctor. To check for another machine add --gpu 8.6, or --no-gpu for the libraries alone",
		})
		// Drop each file's finding that libcuda is missing, because the NoGPU finding says the same.
		lacksDriver := func(f Finding) bool { return f.ID == LibraryMissing && needs.Identify(f.Subject).FromDriver }
		for _, u := range c.units {
			u.findings = slices.DeleteFunc(u.findings, lacksDriver)
		}
		return
	}
	report.Driver = hardware.Driver.String()
	var distinct []compat.GPU
	for _, gpu := range hardware.GPUs {
		if name := gpu.Capability.String(); !slices.Contains(report.GPUs, name) {
			report.GPUs = append(report.GPUs, name)
			distinct = append(distinct, gpu)
		}
	}
	hardware.GPUs = distinct
	c.hardware = hardware
}

func inParallel[T any](items []T, work func(T)) {
	var group sync.WaitGroup
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		group.Go(func() {
			for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
				work(items[i-1])
			}
		})
	}
	group.Wait()
}

// memo computes the value for each key once.
type memo[V any] struct{ values sync.Map }

func (m *memo[V]) get(key string, compute func() V) V {
	once, _ := m.values.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() V)()
}
