package resolve

import (
	"cmp"
	"fmt"

	"github.com/cudaenv/cudaenv/internal/cuda/compat"
	"github.com/cudaenv/cudaenv/internal/discover"
)

// Probe asks this machine's driver and compilers. That loads libraries, which package toolkit must not do in a
// search, so the implementation is in package probe and the caller passes it in.
type Probe interface {
	// Hardware returns the real driver and GPUs, or the reason why the driver does not start. Even with
	// that error, the driver's version may be known.
	Hardware() (compat.Hardware, error)
	// Toolkit describes an installation, with the compute capabilities that its NVRTC lists.
	Toolkit(*discover.Installation) compat.Toolkit
}

// Assumed returns the hardware that --gpu, --driver and the pin file's "gpu:" line describe. described is false if
// there is none of these.
func (r *Request) Assumed() (hardware compat.Hardware, described bool) {
	hardware.Driver = r.Driver
	hardware.GPUs = r.GPUs
	return hardware, hardware.Driver.Known() || len(hardware.GPUs) > 0
}

// GPUsFromPin reports whether the assumed GPUs are those of the pin file, and not of --gpu.
func (r *Request) GPUsFromPin() bool { return len(r.GPUs) > 0 && len(r.asked.GPUs) == 0 }

// Hardware returns the assumed driver and GPUs, or the real ones if neither is assumed.
// neededBy is the command or flag that an error names, such as "flags arch".
func (r *Request) Hardware(neededBy string) (compat.Hardware, error) {
	if hardware, described := r.Assumed(); described {
		return hardware, nil
	}
	if r.Probe == nil {
		return compat.Hardware{}, invalid("%s acts on this machine, so it cannot take --replay without --gpu or --driver", neededBy)
	}
	hardware, err := r.Probe.Hardware()
	if err != nil {
		return hardware, fmt.Errorf("%s needs a working GPU: %w\n"+
			"Run cuda-env doctor for the fix, or name the GPUs to assume, as in --gpu 8.6", neededBy, err)
	}
	return hardware, nil
}

// knownHardware returns the hardware that the request has queried or assumes. It starts no driver.
func (r *Request) knownHardware() compat.Hardware {
	if r.ForGPU || r.ToRun {
		return r.hardware
	}
	assumed, _ := r.Assumed()
	return assumed
}

// compiler describes an installation to package compat. It asks the Probe only about a release that our tables lack.
func (r *Request) compiler(in *discover.Installation) compat.Toolkit {
	fromTables := compat.Toolkit{Version: in.Version}
	if len(fromTables.Capabilities()) > 0 || r.Probe == nil {
		return fromTables
	}
	return r.Probe.Toolkit(in)
}

// Targets returns the kinds of GPU code, such as sm_86, that an installation must compile for the GPUs of hardware. It
// returns none if hardware has no GPU.
func (r *Request) Targets(in *discover.Installation, hardware compat.Hardware) ([]compat.Code, error) {
	if len(hardware.GPUs) == 0 {
		return nil, nil
	}
	targets, err := r.compiler(in).Targets(hardware)
	if err != nil {
		return nil, fmt.Errorf("%s does not suit the driver or GPUs: %w. Add --for-gpu to choose a toolkit that does", in, err)
	}
	return targets, nil
}

// AssumedTargets is Targets for the GPUs of --gpu or the pin file. It never queries the real ones.
func (r *Request) AssumedTargets(in *discover.Installation) ([]compat.Code, error) {
	hardware, _ := r.Assumed()
	return r.Targets(in, hardware)
}

// search runs a query. With ForGPU or ToRun, it first limits the query to toolkits that suit the hardware. It also
// returns the query that it finally used.
//
// A toolkit that reaches a GPU only through PTX is accepted only if the machine has no better one, because the driver
// then compiles every kernel again when the program starts.
func (r *Request) search(query discover.Query, run searcher) (discover.Query, *discover.Result, error) {
	attempt := func(query discover.Query) (discover.Query, *discover.Result, error) {
		result, err := run(query)
		return query, result, err
	}
	if !r.ForGPU && !r.ToRun {
		return attempt(query)
	}
	upTo := func(worst compat.GPUFit) discover.Query {
		return accepting(query, func(in *discover.Installation) error { return r.compiler(in).Check(r.hardware, worst) })
	}
	withCubins := upTo(compat.GPUOlderCubin)
	withCubins.Advise = nil // If this search fails we try again below, so its error needs no advice.
	if _, result, err := attempt(withCubins); err == nil {
		return upTo(compat.GPUOlderCubin), result, nil
	}
	return attempt(upTo(compat.GPUOnlyPTX))
}

// searcher is discover.Find or discover.FindAll.
type searcher func(discover.Query) (*discover.Result, error)

// accepting returns a query that also drops the installations for which test returns an error.
// The query's own filter runs last, so a caller's function sees only toolkits that pass ours.
func accepting(query discover.Query, test func(*discover.Installation) error) discover.Query {
	earlier := query.Accept
	query.Accept = func(in *discover.Installation) error {
		if err := test(in); err != nil || earlier == nil {
			return err
		}
		return earlier(in)
	}
	return query
}

// fit says how well a toolkit suits some hardware. The zero value is a perfect fit.
type fit struct {
	unusable    bool          // The toolkit's code does not run at all.
	gpu         compat.GPUFit // The worst fit among the GPUs.
	ptxRejected bool          // The driver runs the toolkit's cubins, but is too old for its PTX.
}

func fitOf(toolkit compat.Toolkit, hardware compat.Hardware) fit {
	if toolkit.Check(hardware, compat.GPUOnlyPTX) != nil {
		return fit{unusable: true}
	}
	result := fit{ptxRejected: compat.FitDriver(toolkit.Version, hardware.Driver) == compat.DriverCubinsOnly}
	for _, gpu := range hardware.GPUs {
		// A release that is newer than our tables probably knows the GPU.
		if gpuFit := toolkit.FitGPU(gpu.Capability).Fit; gpuFit != compat.GPUUnknown {
			result.gpu = max(result.gpu, gpuFit)
		}
	}
	return result
}

// compare orders fits, the best first.
func (f fit) compare(other fit) int {
	return cmp.Or(falseFirst(f.unusable, other.unusable), cmp.Compare(f.gpu, other.gpu), falseFirst(f.ptxRejected, other.ptxRejected))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
