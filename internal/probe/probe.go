// Package probe queries the driver and NVRTC in child processes, so that a hang or a crash becomes an error.
// It only gathers the facts. Package compat decides whether a toolkit suits them.
package probe

import (
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/base/child"
	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/cuda/component"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/nvrtc"
	"github.com/cudaenv/cudaenv/toolkit"
)

// DefaultLimit is long enough for a driver to initialize many GPUs without the persistence daemon.
const DefaultLimit = 30 * time.Second

// Serve must be called at the start of main by a program that uses a Prober. The Prober runs the same program as its
// child, and in that child Serve answers the query and exits.
func Serve() {
	driverTask.Serve()
	compilerTask.Serve()
}

// Prober runs the queries. It is safe to use from many goroutines.
type Prober struct {
	Environ []string
	Limit   time.Duration

	// Each driver and each NVRTC is asked once, because starting one takes a tenth of a second or more.
	hardware     hardwareOnce
	capabilities sync.Map // The key is a toolkitID, and the value a sync.OnceValue that gives []compat.Capability.
}

// Report is the result of querying a driver. After a failure, the fields that were filled before it are still valid.
type Report struct {
	Version     version.Version // The newest CUDA version that the driver supports.
	Started     bool
	Code        driver.Code // The driver's error code, if it returned one.
	Problem     string      // Why it did not load or start.
	Unsupported bool        // This build of the program cannot load libraries.
	GPUs        []compat.GPU
	Proofs      []Proof // One for each GPU, if Prober.Driver was given an installation.
}

// Hardware returns the driver and the GPUs that the report describes.
func (r Report) Hardware() compat.Hardware { return compat.Hardware{Driver: r.Version, GPUs: r.GPUs} }

// path is a file name that reaches a child unchanged. In a plain string, JSON would replace bytes that are not UTF-8.
type path string

func (p path) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *path) UnmarshalText(quoted []byte) error {
	text, err := strconv.Unquote(string(quoted))
	*p = path(text)
	return err
}

// toolkitID identifies an installation to a child, which finds it again.
type toolkitID struct {
	Root    path
	Version string
}

func idOf(in *discover.Installation) toolkitID { return toolkitID{path(in.Root), in.Version.String()} }

func (c toolkitID) openNVRTC() (*nvrtc.Compiler, error) {
	found, err := toolkit.Finder{Root: string(c.Root), Version: c.Version}.Find()
	if err != nil {
		return nil, err
	}
	return nvrtc.OpenToolkit(found)
}

type driverRequest struct {
	File  path
	Prove *toolkitID
}

var driverTask = child.Task[driverRequest, Report]{Name: "driver", Work: askDriver}

// Driver loads and starts the driver library at the path file, in a child process. If prove is not nil, the child also
// compiles a kernel with that installation and runs it on each GPU. The error is only for a child that hung or crashed:
// other failures are in the Report.
func (p *Prober) Driver(file string, prove *discover.Installation) (Report, error) {
	request := driverRequest{File: path(file)}
	if prove != nil {
		request.Prove = new(idOf(prove))
	}
	return driverTask.Ask(request, p.Environ, p.Limit)
}

// askDriver leaves the driver loaded: a child exits after answering, and a library's caller goes on to use it.
func askDriver(request driverRequest, progress func(Report)) (report Report) {
	fail := func(err error) Report {
		errors.As(err, &report.Code)
		report.Problem, report.Unsupported = err.Error(), errors.Is(err, dlinfo.ErrUnsupported)
		return report
	}
	cuda, err := driver.OpenFile(string(request.File))
	if err != nil {
		return fail(err)
	}
	newest, err := cuda.Version()
	if err != nil {
		return fail(err)
	}
	report.Version = version.Version(newest)
	progress(report)
	devices, err := listDevices(cuda, &report)
	if err != nil {
		return fail(err)
	}
	report.Started = true
	if request.Prove != nil {
		progress(report)
		report.Proofs = proveAll(*request.Prove, devices)
	}
	return report
}

func listDevices(cuda *driver.Driver, report *Report) ([]*driver.Device, error) {
	count, err := cuda.DeviceCount()
	if err != nil {
		return nil, err
	} else if count == 0 {
		return nil, driver.ErrNoDevice
	}
	devices := make([]*driver.Device, count)
	for i := range devices {
		devices[i], err = cuda.Device(i)
		if err != nil {
			return nil, err
		}
		properties, err := devices[i].Properties()
		if err != nil {
			return nil, err
		}
		report.GPUs = append(report.GPUs, compat.GPU{Name: properties.Name, Capability: compat.Capability(properties.Capability)})
	}
	return devices, nil
}

var compilerTask = child.Task[toolkitID, []compat.Capability]{Name: "nvrtc", Work: askCompiler}

func askCompiler(c toolkitID, _ func([]compat.Capability)) []compat.Capability {
	compiler, err := c.openNVRTC()
	if err != nil {
		return nil
	}
	var listed []compat.Capability
	for _, capability := range compiler.Capabilities() {
		listed = append(listed, compat.Capability(capability))
	}
	return listed
}

// Toolkit describes an installation to package compat, with the capabilities that its NVRTC lists.
func (p *Prober) Toolkit(in *discover.Installation) compat.Toolkit {
	return compat.Toolkit{Version: in.Version, Listed: p.askNVRTC(in)}
}

// askNVRTC returns the capabilities that an installation's NVRTC lists, or none if it cannot tell.
func (p *Prober) askNVRTC(in *discover.Installation) []compat.Capability {
	if !in.Has(component.NVRTC) || !in.Machine.Live() {
		return nil
	}
	ask, _ := p.capabilities.LoadOrStore(idOf(in), sync.OnceValue(func() []compat.Capability {
		listed, _ := compilerTask.Ask(idOf(in), p.Environ, p.Limit)
		return listed
	}))
	return ask.(func() []compat.Capability)()
}
