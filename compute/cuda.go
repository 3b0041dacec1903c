package compute

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/driver"
)

// cudaDriver holds the driver once it has loaded.
var cudaDriver struct {
	sync.Mutex
	loaded *driver.Driver
}

func loadCUDA() (loaded *driver.Driver, err error) {
	cudaDriver.Lock()
	defer cudaDriver.Unlock()
	if cudaDriver.loaded == nil {
		cudaDriver.loaded, err = driver.Open()
	}
	return cudaDriver.loaded, err
}

func cudaPlatforms() (platforms []Platform, problems []error) {
	cuda, err := loadCUDA()
	if err != nil {
		return nil, []error{err}
	}
	version, err := cuda.Version()
	if err != nil {
		return nil, []error{err}
	}
	platform := Platform{Backend: CUDA, Name: "NVIDIA CUDA", Vendor: NVIDIA, Version: "CUDA " + version.String()}
	count, err := cuda.DeviceCount()
	if count == 0 {
		return []Platform{platform}, []error{cmp.Or(err, errors.New("the driver finds no device"))}
	}
	// compilers holds the error of findNVRTC for each compute capability, so that we search only once for equal GPUs.
	compilers := map[driver.Capability]error{}
	for ordinal := range count {
		_, properties, err := cudaDevice(cuda, ordinal)
		if err != nil {
			problems = append(problems, fmt.Errorf("device %d: %w", ordinal, err))
			continue
		}
		capability := properties.Capability
		if _, searched := compilers[capability]; !searched {
			_, err := findNVRTC(version, capability)
			compilers[capability] = err
			if err != nil {
				problems = append(problems, err)
			}
		}
		device := DeviceInfo{
			Backend:      CUDA,
			Platform:     platform.Name,
			Name:         properties.Name,
			Vendor:       NVIDIA,
			Type:         GPU,
			Memory:       properties.TotalMemory,
			ComputeUnits: properties.Multiprocessors,
			Handle:       Handle(ordinal),
			noCompiler:   compilers[capability] != nil,
		}
		device.setCapability(capability.Major, capability.Minor)
		platform.Devices = append(platform.Devices, device)
	}
	return []Platform{platform}, problems
}

func cudaDevice(cuda *driver.Driver, ordinal int) (*driver.Device, driver.Properties, error) {
	device, err := cuda.Device(ordinal)
	if err != nil {
		return nil, driver.Properties{}, err
	}
	properties, err := device.Properties()
	return device, properties, err
}

type cudaEngine struct {
	device     *driver.Device
	properties driver.Properties
	limits     groupLimits // The device's limits. limits.items is left 0, because it depends on the kernel.
	context    *driver.Context
	// stream is a blocking stream: it and the default stream, on which driver.Copy runs, wait for each other.
	// That keeps copies and launches in the order of the calls.
	stream     *driver.Stream
	start, end *driver.Event // Nil without profiling.
}

func openCUDA(info DeviceInfo, profile bool) (engine, error) {
	cuda, err := loadCUDA()
	if err != nil {
		return nil, err
	}
	e := &cudaEngine{}
	e.device, e.properties, err = cudaDevice(cuda, int(info.Handle))
	if err != nil {
		return nil, err
	}
	for i := range driver.Attribute(3) { // In CUdevice_attribute, the values for X, Y and Z are consecutive.
		local, errLocal := e.device.Attribute(driver.AttrMaxBlockDimX + i)
		groups, errGroups := e.device.Attribute(driver.AttrMaxGridDimX + i)
		if err := cmp.Or(errLocal, errGroups); err != nil {
			return nil, err
		}
		e.limits.local[i], e.limits.groups[i] = local, groups
	}
	e.context, err = e.device.PrimaryContext()
	if err != nil {
		return nil, err
	}
	e.stream, err = e.context.NewStream(0, 0)
	if err == nil && profile {
		e.start, err = e.context.NewEvent(0)
	}
	if err == nil && profile {
		e.end, err = e.context.NewEvent(0)
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *cudaEngine) handles() (context, queue Handle) {
	return Handle(e.context.Handle()), Handle(e.stream.Handle())
}

func (e *cudaEngine) wait() error { return e.stream.Synchronize() }

func (e *cudaEngine) close() error { return e.context.Close() }
