// Package doctor says whether CUDA works on a machine and, if not, names the cause and gives a fix.
package doctor

import (
	"time"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
)

// need is something that a check cannot run without.
type need uint8

const (
	needsDriver   need = 1 << iota // It examines this machine's driver, which a build machine lacks.
	needsProcess                   // It runs programs, which is impossible on a replayed snapshot.
	needsHardware                  // It needs a driver's version or GPUs, real or assumed.

	startsDriver = needsDriver | needsProcess
)

type check struct {
	id    string
	needs need
	after []string // It is skipped if one of these failed, or was itself skipped because of a failure.
	run   func(*exam) Finding
}

// checks lists the checks in the order of cause and effect. Scripts depend on the ids, so they never change.
func checks() []check {
	return []check{
		{"toolkit", 0, nil, (*exam).checkToolkit},
		{"components", 0, []string{"toolkit"}, (*exam).checkComponents},
		{"variables", 0, []string{"toolkit"}, (*exam).checkVariables},
		{"libraries", 0, []string{"toolkit"}, (*exam).checkLibraries},
		{"host-compiler", needsProcess, []string{"toolkit"}, (*exam).checkHostCompiler},
		{"build", needsProcess, []string{"host-compiler"}, (*exam).checkBuild},
		{"addons", 0, []string{"toolkit"}, (*exam).checkAddOns},
		{"driver-library", needsDriver, nil, (*exam).checkDriverLibrary},
		{"driver-match", startsDriver, []string{"driver-library"}, (*exam).checkDriverMatch},
		{"visible-devices", startsDriver, []string{"driver-match"}, (*exam).checkVisibleDevices},
		{"device-nodes", startsDriver, []string{"visible-devices"}, (*exam).checkDeviceNodes},
		{"driver-start", startsDriver, []string{"device-nodes"}, (*exam).checkDriverStart},
		{"toolkit-driver", needsHardware, []string{"toolkit", "driver-start"}, (*exam).checkToolkitDriver},
		{"toolkit-gpu", needsHardware, []string{"toolkit-driver"}, (*exam).checkToolkitGPU},
		{"kernel", startsDriver, []string{"components", "toolkit-gpu"}, (*exam).checkKernel},
		{"python", 0, nil, (*exam).checkPython},
	}
}

// Options say what to examine.
type Options struct {
	Query   discover.Query
	Request *resolve.Request // What the query was made from.
	NoGPU   bool             // Leave this machine's driver and GPUs alone.
	Assumed compat.Hardware  // A driver and GPUs to check the toolkit against, besides the real ones.
	Limit   time.Duration    // For each child process.

	// Tests replace these.
	access func(path string) error // access(2), which never refuses root.
	run    func(child.Command, []string, time.Duration) (child.Result, error)
}

// exam is what the checks share.
type exam struct {
	Options
	machine    host.Machine
	paths      ospath.Syntax
	survey     discover.Survey
	frameworks []pyenv.Framework

	found    *discover.Result
	notFound error

	drivers   []ldso.DriverFile
	driver    ldso.DriverFile // The one that programs get, once driver-library has passed.
	prober    *probe.Prober
	report    probe.Report
	childErr  error
	hasProbed bool

	results   map[string]Finding // By id, for the checks that have finished.
	blockedBy map[string]string  // By id, the failed check that is the root cause.
}

// Examine runs the checks. It returns an error only for an invalid query.
func Examine(options Options) (Report, error) {
	if options.access == nil {
		options.access = mayReadAndWrite
	}
	if options.run == nil {
		options.run = child.Run
	}
	machine := options.Query.Machine
	e := &exam{
		Options: options, machine: machine, paths: host.Paths(machine), survey: discover.NewSurvey(machine),
		prober:  &probe.Prober{Environ: machine.Environ(), Limit: options.Limit},
		results: map[string]Finding{}, blockedBy: map[string]string{},
	}
	if e.found, e.notFound = discover.FindAll(options.Query); e.found == nil {
		return Report{}, e.notFound
	}
	e.frameworks = pyenv.Frameworks(machine)

	var findings []Finding
	for _, c := range checks() {
		f := e.runCheck(c)
		if e.results[c.id] = f; f.Status == Failure {
			e.blockedBy[c.id] = c.id
		}
		f.ID = c.id
		findings = append(findings, f)
	}
	for i, f := range findings {
		if f.wait != nil {
			findings[i] = f.wait()
			findings[i].ID = f.ID
		}
	}
	return newReport(findings), nil
}

func (e *exam) runCheck(c check) Finding {
	if c.needs&needsHardware != 0 && !e.Assumed.Driver.Known() && len(e.Assumed.GPUs) == 0 {
		c.needs = startsDriver
	}
	switch {
	case e.isMac() && c.id != "toolkit":
		return skipped("macOS has no CUDA")
	case c.needs&needsDriver != 0 && e.NoGPU:
		return skipped("%s", e.noGPUReason())
	case c.needs&needsProcess != 0 && !e.machine.Live():
		return skipped("a snapshot cannot run programs")
	case c.needs == startsDriver && e.report.Unsupported && c.id != "driver-start":
		return skipped("this build cannot load the driver")
	}
	for _, earlier := range c.after {
		if cause := e.blockedBy[earlier]; cause != "" {
			e.blockedBy[c.id] = cause
			return skipped("fix %s first", cause)
		}
	}
	return c.run(e)
}

func (e *exam) noGPUReason() string {
	if e.Assumed.Driver.Known() || len(e.Assumed.GPUs) > 0 {
		return "the hardware is assumed"
	}
	return "--no-gpu"
}

// firstLine returns the first line of a file that passes keep, or "".
func (e *exam) firstLine(file string, keep func(line string) bool) string {
	if lines, _ := e.machine.Lines(file, 1, keep); len(lines) > 0 {
		return lines[0].Text
	}
	return ""
}
