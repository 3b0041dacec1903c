package cli

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cudaenv/cudaenv/compute"
	"github.com/cudaenv/cudaenv/internal/base/child"
)

var devicesTask = child.Task[compute.Backend, devicesRecord]{
	Name: "devices",
	Work: func(backend compute.Backend, _ func(devicesRecord)) devicesRecord { return describeBackend(backend) },
}

func askBackends(limit time.Duration) devicesRecord {
	var cuda, openCL devicesRecord
	var group sync.WaitGroup
	group.Go(func() { cuda = askBackend(compute.CUDA, limit) })
	group.Go(func() { openCL = askBackend(compute.OpenCL, limit) })
	group.Wait()
	return devicesRecord{
		Platforms: list(slices.Concat(cuda.Platforms, openCL.Platforms)),
		Problems:  list(slices.Concat(cuda.Problems, openCL.Problems)),
	}
}

func askBackend(backend compute.Backend, limit time.Duration) devicesRecord {
	answer, err := devicesTask.Ask(backend, os.Environ(), limit)
	var remedy string
	switch {
	case err == nil:
		return answer
	case errors.Is(err, child.ErrHung):
		remedy = "try a longer --timeout, and look in the kernel's log"
	case errors.Is(err, child.ErrCrashed):
		remedy = "reinstall or remove that driver"
	default:
		return describeBackend(backend) // No child could be started, so ask in this process, which a bad driver can crash.
	}
	return devicesRecord{Problems: []problemRecord{{backend, "its driver " + err.Error() + ": " + remedy}}}
}

func describeBackend(backend compute.Backend) (found devicesRecord) {
	platforms, problems := compute.Platforms(backend)
	ranked, _ := compute.Devices(compute.Config{Backend: backend}) // The error is not needed: problems has the same reasons.
	for _, p := range platforms {
		platform := platformRecord{Backend: backend, Name: p.Name, Vendor: p.Vendor, Version: p.Version, Devices: []deviceRecord{}}
		for _, d := range p.Devices {
			device := deviceRecord{
				Index: slices.IndexFunc(ranked, func(other compute.DeviceInfo) bool { return other.Handle == d.Handle }),
				Name:  d.Name, Vendor: d.Vendor, Type: d.Type, ComputeUnits: d.ComputeUnits, Memory: d.Memory,
			}
			if d.Capability.Major != 0 {
				device.Capability = d.Capability.String()
			}
			if d.Cores != 0 {
				device.Cores = &d.Cores
			}
			platform.Devices = append(platform.Devices, device)
		}
		found.Platforms = append(found.Platforms, platform)
	}
	for _, problem := range problems {
		found.Problems = append(found.Problems, problemRecord{backend, problem.Err.Error()})
	}
	return found
}
