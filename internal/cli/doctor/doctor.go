// Package doctor says whether CUDA works on a machine and, if not, gives the one fix.
package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/internal/base/ospath"
	"github.com/cudaenv/cudaenv/internal/cli/gpufit"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Status is the outcome of a check.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failure"
	Skipped Status = "skipped"
)

// Finding is the result of one check.
type Finding struct {
	ID       string   `json:"id"`
	Status   Status   `json:"status"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	Fix      string   `json:"fix"` // A command to paste, for a warning or a failure.
}

// Report holds every check: first the failures, root cause first, then the rest in their order.
type Report struct {
	OK     bool      `json:"ok"` // Whether no check failed.
	Checks []Finding `json:"checks"`
}

// need is what a check cannot do without.
type need uint8

const (
	needsGPU     need = 1 << iota // It means nothing on a build machine.
	needsProcess                  // It runs programs, which a recorded machine cannot.
)

type check struct {
	id    string
	needs need
	after []string // It is skipped if one of these failed, or was skipped for such a reason.
	run   func(*exam) Finding
}

// checks are in the order of cause and effect. To add one, add a line here. An id is never changed.
var checks = []check{
	{"toolkit", 0, nil, (*exam).checkToolkit},
	{"components", 0, []string{"toolkit"}, (*exam).checkComponents},
	{"variables", 0, []string{"toolkit"}, (*exam).checkVariables},
	{"libraries", 0, []string{"toolkit"}, (*exam).checkLibraries},
	{"host-compiler", needsProcess, []string{"components"}, (*exam).checkHostCompiler},
	{"driver-library", needsGPU, nil, (*exam).checkDriverLibrary},
	{"driver-match", needsGPU | needsProcess, []string{"driver-library"}, (*exam).checkDriverMatch},
	{"visible-devices", needsGPU | needsProcess, []string{"driver-match"}, (*exam).checkVisibleDevices},
	{"device-nodes", needsGPU | needsProcess, []string{"visible-devices"}, (*exam).checkDeviceNodes},
	{"driver-start", needsGPU | needsProcess, []string{"device-nodes"}, (*exam).checkDriverStart},
	{"toolkit-driver", needsGPU | needsProcess, []string{"toolkit", "driver-start"}, (*exam).checkToolkitDriver},
	{"toolkit-gpu", needsGPU | needsProcess, []string{"toolkit-driver"}, (*exam).checkToolkitGPU},
	{"kernel", needsGPU | needsProcess, []string{"components", "toolkit-gpu"}, (*exam).checkKernel},
}

// Options say what to examine.
type Options struct {
	Query discover.Query
	NoGPU bool
	Limit time.Duration // For each child process.

	access func(path string) error // Stands in for access(2), which lets root's tests open anything.
}

// exam is what the checks share.
type exam struct {
	Options
	machine   host.Machine
	paths     ospath.Syntax
	prober    *gpufit.Prober
	found     *discover.Result
	notFound  error
	drivers   []discover.DriverFile
	driver    discover.DriverFile // The one that programs get, once driver-library has passed.
	report    gpufit.Report
	childErr  error
	hasProbed bool
}

// Examine runs the checks. Its error is for a query that is at fault.
func Examine(options Options) (Report, error) {
	machine := options.Query.Machine
	e := &exam{Options: options, machine: machine, paths: host.Paths(machine), prober: &gpufit.Prober{Environ: machine.Environ(), Limit: options.Limit}}
	if e.found, e.notFound = discover.FindAll(options.Query); e.found == nil {
		return Report{}, e.notFound
	}
	report := Report{OK: true}
	blockedBy := map[string]string{}
	for _, c := range checks {
		finding := e.run(c, blockedBy)
		finding.ID, finding.Evidence = c.id, append([]string{}, finding.Evidence...)
		if finding.Status == Failure {
			blockedBy[c.id], report.OK = c.id, false
		}
		report.Checks = append(report.Checks, finding)
	}
	failures := slices.DeleteFunc(slices.Clone(report.Checks), func(f Finding) bool { return f.Status != Failure })
	report.Checks = slices.Concat(failures, slices.DeleteFunc(report.Checks, func(f Finding) bool { return f.Status == Failure }))
	return report, nil
}

func (e *exam) run(c check, blockedBy map[string]string) Finding {
	switch {
	case e.isMac() && c.id != "toolkit":
		return skipped("macOS has no CUDA")
	case c.needs&needsGPU != 0 && e.NoGPU:
		return skipped("--no-gpu")
	case c.needs&needsProcess != 0 && !e.machine.Live():
		return skipped("a recorded machine cannot be asked")
	case c.needs == needsGPU|needsProcess && e.report.Unsupported && c.id != "driver-start":
		return skipped("this build cannot load the driver")
	}
	for _, earlier := range c.after {
		if cause := blockedBy[earlier]; cause != "" {
			blockedBy[c.id] = cause
			return skipped("mend %s first", cause)
		}
	}
	return c.run(e)
}

func finding(status Status, format string, args []any) Finding {
	return Finding{Status: status, Summary: fmt.Sprintf(format, args...)}
}

func ok(format string, args ...any) Finding      { return finding(OK, format, args) }
func warning(format string, args ...any) Finding { return finding(Warning, format, args) }
func failure(format string, args ...any) Finding { return finding(Failure, format, args) }
func skipped(format string, args ...any) Finding { return finding(Skipped, format, args) }

func (f Finding) because(evidence ...string) Finding {
	f.Evidence = slices.Concat(f.Evidence, evidence)
	return f
}

func (f Finding) fixedBy(command string) Finding {
	f.Fix = command
	return f
}

// firstLine returns the first line of a file that passes keep, or "".
func (e *exam) firstLine(file string, keep func(line string) bool) string {
	if lines, _ := e.machine.Lines(file, 1, keep); len(lines) > 0 {
		return lines[0].Text
	}
	return ""
}
