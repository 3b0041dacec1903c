// Package doctor says whether CUDA works on a machine and, if not, names the cause and gives a fix.
package doctor

import (
	"time"

	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/discover/layout"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/host/disk"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/probe"
	"github.com/cudaenv/cudaenv/internal/pyenv"
	"github.com/cudaenv/cudaenv/internal/resolve"
	"github.com/cudaenv/cudaenv/pathsearch"
)

// need is something that a check cannot run without.
type need uint8

const (
	needsDriver   need = 1 << iota // The check examines this machine's driver, so --no-gpu skips it.
	needsProcess                   // The check runs programs, so --replay skips it.
	needsHardware                  // The check needs a driver's version or GPUs, either real or from --driver and --gpu.

	startsDriver = needsDriver | needsProcess
)

type check struct {
	id    string
	needs need
	after []string // The check is skipped if one of these failed, or was itself skipped because of a failure.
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
		{"program", needsProcess, nil, (*exam).checkProgram},
	}
}

// Options say what to examine.
type Options struct {
	Request *resolve.Request // The machine, with the user's flags and pin file.
	NoGPU   bool             // Do not examine this machine's driver and GPUs.
	NoRun   bool             // Do not run the Python frameworks.
	Command *Command         // The command after "--", or nil.

	Limit          time.Duration // The time limit for starting the driver, and for a trial build.
	FrameworkLimit time.Duration // The time limit for running one framework.

	// Tests replace these functions. newExam fills in those that are nil.
	// Calls access(2). Tests need a fake, since root is never refused.
	access    func(path string) error
	runChild  func(child.Command, []string, time.Duration) (child.Result, error)
	newProber func(environ []string) prober
}

// prober starts the driver and NVRTC in child processes. Package probe implements it.
type prober interface {
	Driver(file string, prove *discover.Installation) (probe.Report, error)
	Toolkit(in *discover.Installation) compat.Toolkit
}

// exam holds the state of one call of Examine. Each check is a method of it, and may use what the earlier checks found.
type exam struct {
	Options
	machine    host.Machine
	paths      ospath.Syntax
	survey     discover.Survey
	files      *disk.Disk
	python     pyenv.Python
	frameworks []pyenv.Framework
	// assumed is the hardware that --gpu, --driver and the pin file describe. It is checked in addition to the real
	// hardware.
	assumed compat.Hardware

	found    *discover.Result
	notFound error // Why found.Chosen is nil.

	drivers   []ldso.DriverFile // Every file with the driver's name, in the loader's order.
	driver    ldso.DriverFile   // The file that programs get. The check driver-library sets it.
	prober    prober
	report    probe.Report // The result of starting the driver. See the method probe.
	childErr  error        // Set if the driver hung or crashed.
	hasProbed bool

	command *commandRun // Nil if there is no command.

	results map[string]Finding // The findings of the checks that have finished, by id.
	// blockedBy maps the id of a check to the reason why the checks that depend on it are skipped, such as "fix toolkit
	// first".
	blockedBy map[string]string
}

func newExam(options Options) *exam {
	if options.access == nil {
		options.access = mayReadAndWrite
	}
	if options.runChild == nil {
		options.runChild = child.Run
	}
	if options.newProber == nil {
		options.newProber = func(environ []string) prober { return &probe.Prober{Environ: environ, Limit: options.Limit} }
	}
	machine := options.Request.Machine
	e := &exam{
		Options: options, machine: machine, paths: host.Paths(machine), survey: discover.NewSurvey(machine),
		files: layout.NewDisk(machine), python: pyenv.ActivePython(machine),
		frameworks: pyenv.Frameworks(machine), prober: options.newProber(machine.Environ()),
		results: map[string]Finding{}, blockedBy: map[string]string{},
	}
	e.assumed, _ = options.Request.Assumed()
	return e
}

// Examine runs the checks. It returns an error only for an invalid request.
func Examine(options Options) (Report, error) {
	e := newExam(options)
	e.found, e.notFound = options.Request.FindAll()
	if e.found == nil {
		return Report{}, e.notFound
	}

	if options.Command != nil && e.machine.Live() && !e.isMac() {
		// Run the command before any check starts, so that no check competes with it for the GPUs.
		e.command = e.runCommand()
	}

	var findings []Finding
	for _, c := range checks() {
		f := e.runCheck(c)
		e.results[c.id] = f
		if f.Status == Failure {
			e.blockedBy[c.id] = "fix " + c.id + " first"
		}
		f.ID = c.id
		findings = append(findings, f)
	}
	for i, f := range findings {
		if f.wait != nil {
			findings[i] = f.wait()
			findings[i].ID = f.ID
			e.results[f.ID] = findings[i]
		}
	}
	return newReport(findings), nil
}

func (e *exam) runCheck(c check) Finding {
	if c.needs&needsHardware != 0 && !e.assumed.Driver.Known() && len(e.assumed.GPUs) == 0 {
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
			return skipped("%s", cause)
		}
	}
	return c.run(e)
}

func (e *exam) noGPUReason() string {
	if e.assumed.Driver.Known() || len(e.assumed.GPUs) > 0 {
		return "the hardware is assumed"
	}
	return "--no-gpu"
}

// onPath searches PATH for programs.
func (e *exam) onPath() pathsearch.Search { return e.files.OnPath() }

// firstLine returns the first line of a file that passes keep, or "".
func (e *exam) firstLine(file string, keep func(line string) bool) string {
	if lines, _ := e.machine.Lines(file, 1, keep); len(lines) > 0 {
		return lines[0].Text
	}
	return ""
}
