package compute

import (
	"cmp"
	"fmt"
	"sync"
)

// Device is an open device with one queue. [Open] makes one.
type Device struct {
	info DeviceInfo

	// building is read-locked during each build, which takes too long to hold mu. Close locks it, and so waits for the builds.
	building sync.RWMutex

	// mu is held for each call on the queue. The queue runs one command at a time anyway.
	mu      sync.Mutex
	engine  engine // Nil unless the device is open.
	buffers map[*buffer]struct{}
	modules map[module]struct{}
	builds  map[unit]*build // The latest build of each unit.

	usageMu sync.Mutex // Lets Usage answer while a call waits for the queue.
	usage   Usage
}

// Usage counts the bytes in a device's buffers.
type Usage struct {
	InUse uint64 // Now.
	Peak  uint64 // The maximum since the device was opened.
}

func openDevice(info DeviceInfo, profile bool) (*Device, error) {
	engine, err := info.Backend.open(info, profile)
	if err != nil {
		return nil, &BackendError{Backend: info.Backend, Err: fmt.Errorf("cannot open %s: %w", info.Name, err)}
	}
	return newDevice(info, engine), nil
}

func newDevice(info DeviceInfo, engine engine) *Device {
	return &Device{
		info:    info,
		engine:  engine,
		buffers: map[*buffer]struct{}{},
		modules: map[module]struct{}{},
		builds:  map[unit]*build{},
	}
}

// lock takes mu if the device is open.
func (d *Device) lock() error {
	if d == nil {
		return closed("device")
	}
	d.mu.Lock()
	if d.engine == nil {
		d.mu.Unlock()
		return closed("device")
	}
	return nil
}

// Info gives the device's name, memory, compute units and the like. It works after Close too.
func (d *Device) Info() DeviceInfo {
	if d == nil {
		return DeviceInfo{}
	}
	return d.info
}

// Handles returns the native context and queue: a CUcontext (the device's primary context) and a CUstream,
// or a cl_context and a cl_command_queue. Both are 0 once the device is closed.
func (d *Device) Handles() (context, queue Handle) {
	if d.lock() != nil {
		return 0, 0
	}
	defer d.mu.Unlock()
	return d.engine.handles()
}

// Usage counts the bytes of the buffers that were made on d. It works after Close too.
func (d *Device) Usage() Usage {
	if d == nil {
		return Usage{}
	}
	d.usageMu.Lock()
	defer d.usageMu.Unlock()
	return d.usage
}

func (d *Device) account(bytes int) {
	d.usageMu.Lock()
	defer d.usageMu.Unlock()
	d.usage.InUse += uint64(bytes) // A negative number wraps around, and so subtracts.
	d.usage.Peak = max(d.usage.Peak, d.usage.InUse)
}

// Wait returns when all queued copies and kernels are done. It reports a kernel's fault, if the driver does.
func (d *Device) Wait() error {
	if err := d.lock(); err != nil {
		return err
	}
	defer d.mu.Unlock()
	return d.engine.wait()
}

// Close waits for the queue, and frees the device with its buffers and kernels.
func (d *Device) Close() error {
	if d == nil {
		return closed("device")
	}
	d.building.Lock()
	defer d.building.Unlock()
	if err := d.lock(); err != nil {
		return err
	}
	defer d.mu.Unlock()
	failures := []error{d.engine.wait()}
	for buffer := range d.buffers {
		failures = append(failures, buffer.free())
	}
	for module := range d.modules {
		failures = append(failures, module.unload())
	}
	failures = append(failures, d.engine.close())
	d.engine, d.modules, d.builds = nil, nil, nil
	// After a kernel's fault every step fails alike, so only the first error is returned.
	return cmp.Or(failures...)
}
