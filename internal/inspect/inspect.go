// Package inspect says whether compiled files will run on a machine, from their headers alone.
//
// Check works in steps. It collects the compiled files (scan.go, wheel.go), and finds the libraries of each
// (libraries.go). It compares their GPU code with the hardware (fit.go, kernels.go). In a directory or a wheel,
// it then sets aside the failures of files that the rest can do without (optional.go).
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
)

// Options describe where the files are to run.
type Options struct {
	// Machine gives the environment and the loader's cache. It must be this computer, because files are read from disk.
	Machine host.Machine
	// Hardware is called at most once, and only if a file uses CUDA. If it is nil, only libraries are checked.
	Hardware func() (compat.Hardware, error)
	// Assumed means that the hardware is another computer's, so the driver's libraries need not be here.
	Assumed bool
}

// checker holds the state of one call of Check.
type checker struct {
	Options
	loader *ldso.Loader

	collection bool // The input is a directory or a wheel.
	units      []*unit
	siblings   map[string][]*unit // By file name.
	problems   []Finding          // Files and directories that could not be read.

	// What has been looked up so far.
	sites     memo[map[string]string]
	installed memo[requirements]
	stubs     memo[bool]
	copies    memo[[]string]
	toolkit   memo[int]
}

// unit is one compiled file of the input.
type unit struct {
	path  string
	file  *object.File
	owner *owner

	nodes     []*ldso.Node // The file, and all that the loader would load with it.
	libraries []Library
	usesCUDA  bool
	findings  []Finding
}

// Check inspects a file, a wheel or a directory. What cannot be read is a finding.
func Check(path string, options Options) *Report {
	c := &checker{Options: options, loader: ldso.NewLoader(options.Machine), siblings: map[string][]*unit{}}
	report := &Report{Path: path, Kind: c.collect(path), GPUs: []string{}, Files: []File{}}
	report.Scanned = len(c.units)
	inParallel(c.units, c.checkLibraries)
	if len(c.units) == 1 && !c.units[0].usesCUDA && !c.collection {
		c.problems = append(c.problems, c.units[0].findings...) // A missing library may be the one that uses CUDA.
	}
	c.units = slices.DeleteFunc(c.units, func(u *unit) bool { return !u.usesCUDA })

	report.addFiles(c.units, c.checkKernels(c.hardware(report)))
	if c.collection {
		c.excuseOptional(path)
	}
	findings := append([]Finding{}, c.problems...)
	for _, u := range c.units {
		findings = append(findings, u.findings...)
	}
	report.Findings = ordered(findings)
	for i := range report.Findings {
		if f := &report.Findings[i]; f.fix != nil {
			f.Fix = f.fix()
		}
	}
	report.Verdict = verdictOf(report.Findings, len(c.units) > 0)
	return report
}

// addFiles describes each unit by itself, before any is excused.
func (r *Report) addFiles(units []*unit, fits fits) {
	least := version.Unknown()
	for _, u := range units {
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

// hardware asks for the driver and GPUs if any file needs them, and records them in the report.
func (c *checker) hardware(report *Report) compat.Hardware {
	if c.Hardware == nil || len(c.units) == 0 {
		return compat.Hardware{}
	}
	hardware, err := c.Hardware()
	if err != nil {
		c.problems = append(c.problems, Finding{
			ID: NoGPU, Status: Failure, File: report.Path, Summary: "needs a working GPU, but " + firstLine(err.Error()),
			Fix: "run cuda-env doctor. To check for another machine add --gpu 8.6, or --no-gpu for the libraries alone",
		})
		for _, u := range c.units { // They would only repeat that there is no driver.
			u.findings = slices.DeleteFunc(u.findings, func(f Finding) bool { return f.ID == LibraryMissing && needs.Identify(f.Subject).FromDriver })
		}
		return compat.Hardware{}
	}
	report.Driver = hardware.Driver.String()
	var distinct []compat.GPU
	for _, gpu := range hardware.GPUs {
		if name := gpu.Capability.String(); !slices.Contains(report.GPUs, name) {
			report.GPUs, distinct = append(report.GPUs, name), append(distinct, gpu)
		}
	}
	hardware.GPUs = distinct
	return hardware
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
