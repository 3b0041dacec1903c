package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/host"
	"github.com/cudaenv/cudaenv/internal/ldso"
	"github.com/cudaenv/cudaenv/internal/probe"
)

// probe starts the driver in a child process, and remembers the report for later calls. The child also runs the test
// kernel of checkKernel, so that the slow start of the driver happens only once.
func (e *exam) probe() probe.Report {
	if !e.hasProbed {
		in := e.found.Chosen
		if in == nil || !in.Complete() || !in.Has(component.NVRTC) {
			in = nil
		}
		e.report, e.childErr = e.prober.Driver(e.driver.Path, in)
		e.hasProbed = true
	}
	return e.report
}

// release is the version number of a driver, such as 580.65.06.
type release struct {
	text    string
	numbers []int
}

func parseRelease(text string) release {
	if numbers, isNumber := version.Numbers(text); isNumber && len(numbers) >= 2 && numbers[0] >= 100 {
		return release{text, numbers}
	}
	return release{}
}

func (e *exam) releaseOf(file string) release {
	return parseRelease(strings.TrimPrefix(e.paths.Base(host.RealPath(e.machine, file)), "libcuda.so."))
}

func (e *exam) moduleRelease() release {
	line := e.firstLine("/proc/driver/nvidia/version", func(line string) bool { return strings.HasPrefix(line, "NVRM version") })
	for field := range strings.FieldsSeq(line) {
		if r := parseRelease(field); r.text != "" {
			return r
		}
	}
	return release{}
}

func (e *exam) isCompat(file string) bool {
	return strings.Contains(file, "/compat/") || strings.Contains(host.RealPath(e.machine, file), "/compat/")
}

// checkDriverMatch compares the library with the kernel module. If the driver starts, differing numbers do not matter.
func (e *exam) checkDriverMatch() Finding {
	report := e.probe()
	library := e.releaseOf(e.driver.Path)
	module := e.moduleRelease()
	if e.isCompat(e.driver.Path) {
		return e.checkCompat(library, module)
	}
	bothKnown := library.text != "" && module.text != ""
	switch {
	case report.Code == driver.ErrSystemDriverMismatch, !report.Started && bothKnown && library.text != module.text:
		f := failure("the driver's library does not match the kernel module, as after an upgrade with no reboot")
		if report.Code != 0 {
			f = f.because(report.Problem)
		}
		if bothKnown {
			f = f.because(fmt.Sprintf("the library is %s, and the module is %s", library.text, module.text))
		}
		matchesModule := func(file ldso.DriverFile) bool {
			return file.Fault == nil && module.text != "" && e.releaseOf(file.Path).text == module.text
		}
		if e.driver.Source == "LD_LIBRARY_PATH" && slices.ContainsFunc(e.drivers, matchesModule) {
			return f.fixedBy(e.avoidDriver())
		}
		return f.fixedBy(e.restart())
	case report.Code == driver.ErrCompatNotSupportedOnDevice:
		f := failure("the driver's library is newer than the kernel module, which this GPU does not allow")
		return f.because(report.Problem).fixedBy(e.restart())
	case bothKnown && library.text == module.text:
		return ok("the library and the kernel module are both %s", module.text)
	}
	return ok("no sign of a mismatch with the kernel module")
}

// checkCompat examines the libcuda of NVIDIA's forward-compatibility package, cuda-compat. That library is meant to be
// newer than the kernel module.
func (e *exam) checkCompat(library, module release) Finding {
	system := module
	for _, file := range e.drivers {
		if system.text == "" && file.Fault == nil && !e.isCompat(file.Path) {
			system = e.releaseOf(file.Path)
		}
	}
	var f Finding
	switch code := e.report.Code; {
	case library.text != "" && slices.Compare(library.numbers, system.numbers) < 0:
		f = warning("a compat library, %s, hides the newer driver %s", library.text, system.text)
		if !e.report.Started {
			f.Status = Failure
		}
	case code == driver.ErrCompatNotSupportedOnDevice:
		f = failure("a compat library is loaded, which only data-centre GPUs and Jetsons can use")
	case code == driver.ErrSystemDriverMismatch:
		f = failure("a compat library is loaded, which does not support the kernel module")
	default:
		return ok("a compat library is used instead of the system's driver")
	}
	f = f.because(fmt.Sprintf("%s, by %s", e.driver.Path, e.driver.Source))
	if e.report.Problem != "" {
		f = f.because(e.report.Problem)
	}
	return f.fixedBy(e.avoidDriver())
}

func (e *exam) checkDriverStart() Finding {
	report := e.probe()
	switch {
	case report.Started:
		return ok("it supports CUDA %s, and sees %s", report.Version, describeGPUs(report.GPUs))
	case report.Unsupported:
		return warning("this static build of cuda-env cannot load the driver: use the ordinary Linux build").fixedBy(e.askDriver("nvidia-smi"))
	case errors.Is(e.childErr, child.ErrHung):
		return failure("the driver hangs: it %v", e.childErr).because(e.driver.Path).fixedBy(e.restart())
	case e.childErr != nil:
		return e.unexplained(failure("the driver %v", e.childErr).because(e.driver.Path))
	}
	f := failure("the driver does not start").because(report.Problem)
	if fixes := e.fixesForCode(report.Code); len(fixes) > 0 {
		return f.fixedBy(fixes...)
	}
	f = e.unexplained(f)
	if report.Code == driver.ErrUnknown && !e.paths.Windows && !e.inWSL() && !e.isJetson() {
		return f.fixedBy(f.Fix, commented("sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm", "if it began after a suspend"))
	}
	return f
}

// unexplained adds to a finding that the cause of the driver's error is unknown, and makes the kernel's log its fix.
func (e *exam) unexplained(f Finding) Finding {
	return f.because("doctor cannot tell the cause. The kernel's log often has it").fixedBy(e.kernelLog())
}

// fixesForCode returns the fixes for an error of cuInit whose usual cause is known, and none for any other.
func (e *exam) fixesForCode(code driver.Code) []string {
	switch {
	case code == 0: // The library did not load, or lacks functions that every supported driver has.
		return []string{e.installDriver()}
	case code == driver.ErrStubLibrary:
		return []string{e.avoidDriver()}
	case code == driver.ErrDeviceUnavailable || code == driver.ErrOutOfMemory:
		return []string{e.askDriver(listGPUProcesses)}
	case e.paths.Windows || e.inWSL(): // The causes below are those of Linux's kernel module.
	case code == driver.ErrSystemNotReady:
		return []string{e.onHost("sudo systemctl start nvidia-fabricmanager"), e.kernelLog()}
	case e.inContainer() && (code == driver.ErrNoDevice || code == driver.ErrOperatingSystem):
		return []string{e.startWithGPUs("")}
	}
	return nil
}

// describeGPUs lists each kind of GPU once, with how many of that kind there are.
func describeGPUs(gpus []compat.GPU) string {
	counts := map[compat.GPU]int{}
	for _, gpu := range gpus {
		counts[gpu]++
	}
	var kinds []string
	for i, gpu := range gpus {
		if gpu.Name == "" {
			// It comes from --gpu, which gives a compute capability and no count.
			kinds = append(kinds, gpu.String())
		} else if slices.Index(gpus, gpu) == i {
			kinds = append(kinds, fmt.Sprintf("%d x %s", counts[gpu], gpu))
		}
	}
	return strings.Join(kinds, ", ")
}
