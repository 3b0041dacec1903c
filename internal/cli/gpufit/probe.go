// Package gpufit asks a machine's driver about its GPUs, and judges whether a toolkit suits them.
// It serves doctor, --for-gpu and `flags arch`.
package gpufit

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

// DefaultLimit lets a driver wake many GPUs that have no persistence daemon.
const DefaultLimit = 30 * time.Second

// Serve must be called first by a program that uses a Prober.
func Serve() {
	driverTask.Serve()
	compilerTask.Serve()
}

// Prober asks in child processes. It is safe to use from many goroutines.
type Prober struct {
	Environ []string
	Limit   time.Duration

	capabilities sync.Map // By choice.
}

// Report is what a driver said, as far as it got.
type Report struct {
	Version     version.Version // The newest CUDA that it supports.
	Started     bool
	Code        driver.Code // Of Problem, if the driver gave it.
	Problem     string      // Why it did not load or start.
	Unsupported bool        // This build loads no library.
	GPUs        []compat.GPU
	Proofs      []Proof // For each GPU that was tried.
}

// Hardware returns the driver and the GPUs that the report describes.
func (r Report) Hardware() compat.Hardware { return compat.Hardware{Driver: r.Version, GPUs: r.GPUs} }

// path keeps its bytes on the way to a child. JSON would replace those of a string that are not UTF-8.
type path string

func (p path) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

func (p *path) UnmarshalText(quoted []byte) error {
	text, err := strconv.Unquote(string(quoted))
	*p = path(text)
	return err
}

// choice names an installation to a child, which finds it again.
type choice struct {
	Root    path
	Version string
}

func choiceOf(in *discover.Installation) choice { return choice{path(in.Root), in.Version.String()} }

func (c choice) openNVRTC() (*nvrtc.Compiler, error) {
	found, err := toolkit.Finder{Root: string(c.Root), Version: c.Version}.Find()
	if err != nil {
		return nil, err
	}
	return nvrtc.OpenToolkit(found)
}

type driverRequest struct {
	File  path
	Prove *choice
}

var driverTask = child.Task[driverRequest, Report]{Name: "driver", Work: askDriver}

// Driver starts the driver in a file. With an installation, it also runs a kernel on each GPU.
// The error is for a child that hung or crashed.
func (p *Prober) Driver(file string, prove *discover.Installation) (Report, error) {
	request := driverRequest{File: path(file)}
	if prove != nil {
		request.Prove = new(choiceOf(prove))
	}
	return driverTask.Ask(request, p.Environ, p.Limit)
}

// askDriver closes nothing: the process ends with its answer.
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
		if devices[i], err = cuda.Device(i); err != nil {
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

var compilerTask = child.Task[choice, []compat.Capability]{Name: "nvrtc", Work: askCompiler}

func askCompiler(c choice, _ func([]compat.Capability)) []compat.Capability {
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
	ask, _ := p.capabilities.LoadOrStore(choiceOf(in), sync.OnceValue(func() []compat.Capability {
		listed, _ := compilerTask.Ask(choiceOf(in), p.Environ, p.Limit)
		return listed
	}))
	return ask.(func() []compat.Capability)()
}
