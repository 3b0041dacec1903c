package probe

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// Hardware returns this machine's driver and GPUs, or the reason why the driver does not start.
func (p *Prober) Hardware() (compat.Hardware, error) {
	return p.hardware.get(func(file string) (Report, error) { return p.Driver(file, nil) })
}

// InProcess is a resolve.Probe for package provide. Unlike Prober, it uses no child process, because that would need a
// call to Serve in the caller's main. It starts the driver in this process, which is about to use the GPU anyway.
type InProcess struct{ hardware hardwareOnce }

// Hardware returns this machine's driver and GPUs, or the reason why the driver does not start.
func (p *InProcess) Hardware() (compat.Hardware, error) {
	return p.hardware.get(func(file string) (Report, error) {
		return askDriver(driverRequest{File: path(file)}, func(Report) {}), nil
	})
}

// Toolkit describes an installation by its version alone. Loading its NVRTC would bind the process to that toolkit.
func (*InProcess) Toolkit(in *discover.Installation) compat.Toolkit {
	return compat.Toolkit{Version: in.Version}
}

// hardwareOnce starts the driver once, and remembers the result.
type hardwareOnce struct {
	once  sync.Once
	found compat.Hardware
	err   error
}

func (h *hardwareOnce) get(start func(file string) (Report, error)) (compat.Hardware, error) {
	h.once.Do(func() { h.found, h.err = hardwareOf(start) })
	return h.found, h.err
}

// hardwareOf finds the driver's file, and calls start with it.
func hardwareOf(start func(file string) (Report, error)) (compat.Hardware, error) {
	file, err := discover.Driver(host.Real())
	if err != nil {
		return compat.Hardware{}, err
	}
	report, err := start(file)
	if err != nil {
		return compat.Hardware{}, fmt.Errorf("the driver %w", err)
	}
	if !report.Started { // A driver that finds no GPU still reports its version, which limits the toolkits that it can use.
		return compat.Hardware{Driver: report.Version}, errors.New(report.Problem)
	}
	return report.Hardware(), nil
}
