package compute

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Config chooses a device. The zero value chooses the best one.
type Config struct {
	// Backend and Type limit the choice to devices of that back end and that type. An empty value sets no limit.
	Backend Backend
	Type    DeviceType
	// Vendor is only a preference. If a device of this vendor matches Backend and Type, other vendors' devices are left out.
	Vendor Vendor
	// Index picks from the list that [Devices] gives.
	Index int
	// Profile makes each [Kernel.Launch] wait for its kernel, and return the time that it took on the device.
	Profile bool
}

// Devices lists the devices that match config, whatever its Index. The best comes first: CUDA's, then
// OpenCL's GPUs with memory of their own, its other GPUs, accelerators and CPUs. Devices without a compiler,
// such as CUDA's on a machine without NVRTC, come last. A GPU that both back ends drive is listed by each.
//
// With none, the error matches [ErrNoDevice], and holds a [BackendError] for each known reason.
func Devices(config Config) ([]DeviceInfo, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	var backends []Backend
	if config.Backend != "" {
		backends = append(backends, config.Backend)
	}
	platforms, problems := Platforms(backends...)
	var all []DeviceInfo
	for _, platform := range platforms {
		all = append(all, platform.Devices...)
	}
	if matches := config.filter(all); len(matches) > 0 {
		return matches, nil
	}
	failure := fmt.Errorf("%w: found no %s", ErrNoDevice, config.wanted())
	if len(all) > 0 {
		failure = fmt.Errorf("%w among these:%s", failure, numbered(Config{}.filter(all)))
	}
	reasons := []error{failure}
	for _, problem := range problems {
		reasons = append(reasons, problem)
	}
	return nil, errors.Join(reasons...)
}

// Count returns the number of devices that match config. [Devices] says why there are none.
func Count(config Config) int {
	matches, err := Devices(config)
	if err != nil {
		return 0
	}
	return len(matches)
}

// Open opens the device that config chooses. If config has neither a Backend nor an Index, a device that
// cannot be opened, such as a GPU that another process holds exclusively, is skipped for the next best.
//
// Each call gives a [Device] of its own, with its own queue, kernel cache and count of bytes.
func Open(config Config) (*Device, error) {
	if config.Backend == "" && config.Index == 0 {
		return openBest(config)
	}
	matches, err := Devices(config)
	if err != nil {
		return nil, err
	}
	if config.Index < 0 || config.Index >= len(matches) {
		return nil, fmt.Errorf("%w: the index %d is out of range; choose from:%s", ErrNoDevice, config.Index, numbered(matches))
	}
	return openDevice(matches[config.Index], config.Profile)
}

func openBest(config Config) (*Device, error) {
	// Nothing outranks a working CUDA device, so OpenCL's drivers, which are slow to load, are not loaded.
	acceptsNVIDIA := config.Vendor == "" || vendorOf(string(config.Vendor)) == NVIDIA
	if config.Type != CPU && acceptsNVIDIA {
		matches, err := Devices(Config{Backend: CUDA, Type: config.Type})
		if err == nil && !matches[0].noCompiler {
			if device, err := openDevice(matches[0], config.Profile); err == nil {
				return device, nil
			}
		}
	}
	matches, err := Devices(config)
	if err != nil {
		return nil, err
	}
	var refusals []error
	for _, info := range matches {
		device, err := openDevice(info, config.Profile)
		if err == nil {
			return device, nil
		}
		refusals = append(refusals, err)
	}
	return nil, errors.Join(refusals...)
}

func (c Config) check() error {
	if !slices.Contains([]Backend{"", CUDA, OpenCL}, c.Backend) {
		return badArgument("%q is not a back end: use %q, %q or none", c.Backend, CUDA, OpenCL)
	}
	if !slices.Contains([]DeviceType{"", GPU, CPU, Accelerator}, c.Type) {
		return badArgument("%q is not a type of device: use %q, %q, %q or none", c.Type, GPU, CPU, Accelerator)
	}
	return nil
}

// filter keeps the devices of the wanted type and vendor, and sorts them.
func (c Config) filter(all []DeviceInfo) []DeviceInfo {
	var matches, preferred []DeviceInfo
	for _, device := range all {
		if c.Type != "" && device.Type != c.Type {
			continue
		}
		matches = append(matches, device)
		if c.Vendor != "" && strings.EqualFold(string(device.Vendor), string(vendorOf(string(c.Vendor)))) {
			preferred = append(preferred, device)
		}
	}
	if len(preferred) > 0 {
		matches = preferred
	}
	slices.SortStableFunc(matches, func(a, b DeviceInfo) int { return cmp.Compare(a.rank(), b.rank()) })
	return matches
}

// rank is lower for a better device. Devices of equal rank keep their driver's order, in which CUDA puts the fastest first.
func (d DeviceInfo) rank() int {
	switch {
	case d.noCompiler:
		return 5
	case d.Backend == CUDA:
		return 0
	case d.Type == GPU && !d.integrated:
		return 1
	case d.Type == GPU:
		return 2
	case d.Type == Accelerator:
		return 3
	}
	return 4
}

func (c Config) wanted() string {
	return strings.TrimSpace(string(c.Backend) + " " + cmp.Or(string(c.Type), "device"))
}

func numbered(devices []DeviceInfo) string {
	var list strings.Builder
	for index, device := range devices {
		fmt.Fprintf(&list, "\n  %d: %s", index, device)
	}
	return list.String()
}
