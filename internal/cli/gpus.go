package cli

import (
	"errors"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/base/version"
	"github.com/cudaenv/cudaenv/internal/cli/gpufit"
	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
	"github.com/cudaenv/cudaenv/internal/host"
)

// gpuList is the value of --gpu, which may be repeated.
type gpuList []compat.Capability

func (*gpuList) Type() string { return "list" }

func (l *gpuList) String() string { return compat.JoinCapabilities(*l) }

func (l *gpuList) Set(text string) (err error) {
	*l, err = compat.ParseCapabilities(l.String() + "," + text)
	return err
}

// driverVersion is the value of --driver. Empty text leaves it unknown.
type driverVersion struct{ version.Version }

func (*driverVersion) Type() string { return "version" }

func (d *driverVersion) Set(text string) (err error) {
	if version.Trim(text) != "" {
		d.Version, err = compat.ParseDriver(text)
	}
	return err
}

// assumedHardware returns what --gpu, the pin file and --driver describe, and whether they describe anything.
func (a *app) assumedHardware() (hardware compat.Hardware, assumed bool, err error) {
	request, err := a.request()
	if err != nil {
		return compat.Hardware{}, false, err
	}
	hardware.Driver = a.assumedDriver.Version
	for _, capability := range request.GPUs {
		hardware.GPUs = append(hardware.GPUs, compat.GPU{Capability: capability})
	}
	return hardware, hardware.Driver.Known() || len(hardware.GPUs) > 0, nil
}

// assumesHardware reports whether hardware gives assumed values, and queries no driver.
func (a *app) assumesHardware() bool {
	_, assumed, _ := a.assumedHardware()
	return assumed
}

// hardware returns the assumed driver and GPUs. If neither is assumed, it queries the real driver in a child process,
// once. An error names what, the command or flag that needs them.
func (a *app) hardware(what string) (compat.Hardware, error) {
	if hardware, assumed, err := a.assumedHardware(); assumed || err != nil {
		return hardware, err
	}
	if a.replay != "" {
		return compat.Hardware{}, usageError("%s acts on this machine, so it cannot take --replay without --gpu or --driver", what)
	}
	if a.probed == nil {
		hardware, err := a.probeHardware()
		if err != nil {
			return compat.Hardware{}, fmt.Errorf("%s needs a working GPU: %w\n"+
				"Run cuda-env doctor for the fix, or name the GPUs to assume, as in --gpu 8.6", what, err)
		}
		a.probed = &hardware
	}
	return *a.probed, nil
}

func (a *app) prober() *gpufit.Prober {
	if a.gpuProber == nil {
		a.gpuProber = &gpufit.Prober{Environ: host.Real().Environ(), Limit: a.driverLimit}
	}
	return a.gpuProber
}

func (a *app) probeHardware() (compat.Hardware, error) {
	file, err := discover.Driver(host.Real())
	if err != nil {
		return compat.Hardware{}, err
	}
	report, err := a.prober().Driver(file, nil)
	if err != nil {
		return compat.Hardware{}, fmt.Errorf("the driver %w", err)
	}
	if !report.Started {
		return compat.Hardware{}, errors.New(report.Problem)
	}
	return report.Hardware(), nil
}

// compiler describes an installation to package compat. It starts a process only for a release that our tables lack.
func (a *app) compiler(in *discover.Installation) compat.Toolkit {
	if known := (compat.Toolkit{Version: in.Version}); len(known.Capabilities()) > 0 {
		return known
	}
	return a.prober().Toolkit(in)
}

// restrictToHardware applies --for-gpu. A toolkit that reaches a GPU only through PTX is the last resort.
func (a *app) restrictToHardware(query *discover.Query) error {
	hardware, err := a.hardware("--for-gpu")
	if err != nil {
		return err
	}
	worst := compat.GPUOlderCubin
	query.Accept = func(in *discover.Installation) error { return a.compiler(in).Check(hardware, worst) }
	if _, err := discover.Find(*query); err != nil {
		worst = compat.GPUOnlyPTX
	}
	return nil
}

// targets returns the code that an installation must compile for the hardware.
func (a *app) targets(in *discover.Installation, hardware compat.Hardware) ([]compat.Code, error) {
	targets, err := a.compiler(in).Targets(hardware)
	if err != nil {
		return nil, fmt.Errorf("%s does not suit the driver or GPUs: %w. Add --for-gpu to choose a toolkit that does", in, err)
	}
	return targets, nil
}

// assumedTargets is targets for the GPUs of --gpu or the pin file. Without those, it returns none.
func (a *app) assumedTargets(in *discover.Installation) ([]compat.Code, error) {
	hardware, _, err := a.assumedHardware()
	if err != nil || len(hardware.GPUs) == 0 {
		return nil, err
	}
	return a.targets(in, hardware)
}
