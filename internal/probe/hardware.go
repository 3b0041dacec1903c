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

// InProcess is a resolve.Probe for a library, which cannot start its caller's program as a child. It starts the
// driver in this process, as that program is about to do anyway.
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

// hardwareOnce keeps the first answer of a driver.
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
	if !report.Started { // A driver tells its version even where it finds no GPU.
		return compat.Hardware{Driver: report.Version}, errors.New(report.Problem)
	}
	return report.Hardware(), nil
}
