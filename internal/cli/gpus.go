package cli

import (
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/cli/gpufit"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/env/flags"
	"github.com/cudaenv/cudaenv/internal/host"
)

// gpus is this machine's driver and devices.
type gpus struct {
	prober *gpufit.Prober
	report gpufit.Report
}

// askGPUs starts the driver in a child, once.
func (a *app) askGPUs(what string) (*gpus, error) {
	if err := a.refuseReplay(what); err != nil || a.gpus != nil {
		return a.gpus, err
	}
	machine := host.Real()
	found := &gpus{prober: &gpufit.Prober{Environ: machine.Environ(), Limit: a.driverLimit}}
	file, err := discover.Driver(machine)
	if err == nil {
		if found.report, err = found.prober.Driver(file, nil); err != nil {
			err = fmt.Errorf("the driver %w", err)
		} else if !found.report.Started {
			err = errors.New(found.report.Problem)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s needs a working GPU: %w\ncuda-env doctor gives the fix", what, err)
	}
	a.gpus = found
	return found, nil
}

// restrictToGPUs serves --for-gpu. A toolkit that reaches a GPU only through PTX is the last resort.
func (a *app) restrictToGPUs(query *discover.Query) error {
	found, err := a.askGPUs("--for-gpu")
	if err != nil {
		return err
	}
	worst := gpufit.GPUOlderCubin
	query.Accept = func(in *discover.Installation) error { return found.prober.Check(in, found.report, worst) }
	if _, err := discover.Find(*query); err != nil {
		worst = gpufit.GPUOnlyPTX
	}
	return nil
}

// targets returns what an installation should compile for the GPUs that are present.
func (a *app) targets(in *discover.Installation) ([]flags.Target, error) {
	found, err := a.askGPUs("flags arch")
	if err != nil {
		return nil, err
	}
	if err := found.prober.Check(in, found.report, gpufit.GPUOnlyPTX); err != nil {
		return nil, fmt.Errorf("%s does not suit this machine: %w. Try --for-gpu", in, err)
	}
	var targets []flags.Target
	for _, gpu := range found.report.GPUs {
		target := found.prober.FitGPU(in, gpu.Capability)
		targets = append(targets, flags.Target{Architecture: 10*target.Capability.Major + target.Capability.Minor, PTX: target.Fit == gpufit.GPUOnlyPTX})
	}
	return targets, nil
}
