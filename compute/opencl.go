package compute

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
	"github.com/cudaenv/cudaenv/internal/native/opencl"
)

// openCLLoader holds the ICD loader once it has loaded. Its lock also keeps drivers from being started by
// two threads at once, which not all of them survive.
var openCLLoader struct {
	sync.Mutex
	library *opencl.Library
	// drivers identifies the libraries of the OpenCL drivers, and is part of each cache key. It is computed before any build.
	// A build may load more libraries, and a later process that has not loaded those must still get the same key.
	drivers string
}

func openCLPlatforms() (platforms []Platform, problems []error) {
	openCLLoader.Lock()
	defer openCLLoader.Unlock()
	if openCLLoader.library == nil {
		library, err := opencl.Load()
		if err != nil {
			return nil, []error{err}
		}
		openCLLoader.library = library
	}
	cl := openCLLoader.library
	ids, err := cl.Platforms()
	if err != nil {
		return nil, []error{err}
	}
	if openCLLoader.drivers == "" {
		openCLLoader.drivers, _ = jitcache.Libraries(openCLLibraries...) // If this fails, builds work without the cache.
	}
	for i, id := range ids {
		info, err := cl.PlatformInfo(id)
		if err != nil {
			problems = append(problems, fmt.Errorf("platform %s: %w", cmp.Or(info.Name, fmt.Sprint(i)), err))
			continue
		}
		platform := Platform{Backend: OpenCL, Name: info.Name, Vendor: vendorOf(info.Vendor), Version: info.Version, Handle: Handle(id)}
		for _, err := range addOpenCLDevices(cl, &platform) {
			problems = append(problems, fmt.Errorf("platform %s: %w", info.Name, err))
		}
		platforms = append(platforms, platform)
	}
	return platforms, problems
}

func addOpenCLDevices(cl *opencl.Library, platform *Platform) (problems []error) {
	ids, err := cl.Devices(opencl.Platform(platform.Handle))
	if len(ids) == 0 {
		return []error{cmp.Or(err, errors.New("it has no device"))}
	}
	for i, id := range ids {
		info, err := cl.DeviceInfo(id)
		switch {
		case err != nil:
		case !opencl.Supported(info.Version) || !opencl.Supported(platform.Version):
			err = fmt.Errorf("it has %q, and OpenCL 1.2 or later is needed: install a newer driver", info.Version)
		case !info.Available:
			err = errors.New("its driver reports it as unavailable")
		default:
			platform.Devices = append(platform.Devices, describeOpenCLDevice(platform, id, info))
			if !info.HasCompiler {
				err = errors.New("it cannot build kernels: its driver has no compiler")
			}
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("device %s: %w", cmp.Or(info.Name, fmt.Sprint(i)), err))
		}
	}
	return problems
}

func describeOpenCLDevice(platform *Platform, id opencl.Device, info opencl.DeviceInfo) DeviceInfo {
	device := DeviceInfo{
		Backend:      OpenCL,
		Platform:     platform.Name,
		Name:         info.Name,
		Vendor:       vendorOf(info.Vendor),
		Type:         Accelerator,
		Memory:       info.Memory,
		ComputeUnits: info.ComputeUnits,
		Handle:       Handle(id),
		platform:     platform.Handle,
		integrated:   info.SharesHostMemory,
		noCompiler:   !info.HasCompiler,
	}
	// Test for the CPU first: a simulator reports several types at once, but runs on the CPU.
	if info.Type&opencl.DeviceTypeCPU != 0 {
		device.Type = CPU
	} else if info.Type&opencl.DeviceTypeGPU != 0 {
		device.Type = GPU
	}
	if info.CapabilityMajor > 0 {
		device.setCapability(info.CapabilityMajor, info.CapabilityMinor)
	}
	return device
}

type openCLEngine struct {
	cl       *opencl.Library
	device   opencl.Device
	info     opencl.DeviceInfo
	context  opencl.Context
	queue    opencl.Queue
	profile  bool
	identity string // Identifies the compiler and the device in cache keys. If it is empty, nothing is cached.
}

func openOpenCL(device DeviceInfo, profile bool) (engine, error) {
	openCLLoader.Lock()
	defer openCLLoader.Unlock()
	e := &openCLEngine{cl: openCLLoader.library, device: opencl.Device(device.Handle), profile: profile}
	var err error
	e.info, err = e.cl.DeviceInfo(e.device)
	if err != nil {
		return nil, err
	}
	platform, err := e.cl.PlatformInfo(opencl.Platform(device.platform))
	if err == nil && openCLLoader.drivers != "" && e.info.DriverVersion != "" {
		e.identity = fmt.Sprintf("%q", []string{openCLLoader.drivers, platform.Name, platform.Version, e.info.Name, e.info.Version, e.info.DriverVersion})
	}
	e.context, err = e.cl.CreateContext(opencl.Platform(device.platform), e.device)
	if err != nil {
		return nil, err
	}
	e.queue, err = e.cl.CreateQueue(e.context, e.device, profile)
	if err != nil {
		return nil, errors.Join(err, e.cl.ReleaseContext(e.context))
	}
	return e, nil
}

func (e *openCLEngine) handles() (context, queue Handle) { return Handle(e.context), Handle(e.queue) }

func (e *openCLEngine) wait() error { return e.cl.Finish(e.queue) }

func (e *openCLEngine) close() error {
	return cmp.Or(e.cl.ReleaseQueue(e.queue), e.cl.ReleaseContext(e.context))
}
