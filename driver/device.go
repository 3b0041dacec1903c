package driver

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cudaenv/cudaenv/dlinfo"
	"github.com/cudaenv/cudaenv/internal/cuda/gpuarch"
	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Device is one GPU. It owns nothing, and works until its Driver is closed.
type Device struct {
	driver *Driver
	id     cu.Device
}

// DeviceCount returns the number of GPUs that this process can see. Where there is none, the driver does not
// initialize, and the error matches [ErrNoDevice].
func (d *Driver) DeviceCount() (int, error) {
	count, err := askDriver(d, (*cu.API).DeviceGetCount)
	return int(count), err
}

// Device returns a GPU by its ordinal, from 0.
func (d *Driver) Device(ordinal int) (*Device, error) {
	return d.device(func(api *cu.API) (cu.Device, error) { return api.DeviceGet(saturate(ordinal)) })
}

func (d *Driver) device(find func(*cu.API) (cu.Device, error)) (*Device, error) {
	id, err := askDriver(d, find)
	if err != nil {
		return nil, err
	}
	return &Device{driver: d, id: id}, nil
}

// saturate narrows n to a C int without wrapping it into a value that the driver would take for valid.
func saturate(n int) int32 { return int32(min(max(n, math.MinInt32), math.MaxInt32)) }

// Driver returns the driver that gave the device.
func (d *Device) Driver() *Driver { return orZero(d).driver }

// Ordinal returns the device's number, which is also its CUdevice.
func (d *Device) Ordinal() int { return int(orZero(d).id) }

// Capability is a compute capability.
type Capability struct{ Major, Minor int }

// String gives "9.0".
func (c Capability) String() string { return fmt.Sprintf("%d.%d", c.Major, c.Minor) }

// Architecture returns a name such as "Hopper", or "" for a capability that is unknown to this package.
func (c Capability) Architecture() string {
	architecture, _ := gpuarch.Lookup(c.Major, c.Minor)
	return architecture.Name
}

// UUID identifies a GPU, or a MIG instance, across reboots.
type UUID [16]byte

// String gives the form that nvidia-smi prints and CUDA_VISIBLE_DEVICES takes for a whole GPU.
func (u UUID) String() string {
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// Properties are the facts about a device that never change.
type Properties struct {
	Name            string
	UUID            UUID
	PCIBusID        string // Such as "0000:65:00.0".
	Capability      Capability
	Multiprocessors int
	TotalMemory     uint64 // In bytes.
}

// Cores returns the number of FP32 CUDA cores. The driver does not report it, so it is not known for an
// architecture that is newer than this package.
func (p Properties) Cores() (cores int, known bool) {
	architecture, known := gpuarch.Lookup(p.Capability.Major, p.Capability.Minor)
	return architecture.CoresPerSM * p.Multiprocessors, known
}

// Properties describes the device. It needs no context.
func (d *Device) Properties() (Properties, error) {
	return askDriver(d.Driver(), func(api *cu.API) (Properties, error) {
		name, nameErr := api.DeviceGetName(d.id)
		uuid, uuidErr := api.DeviceGetUUIDv2(d.id)
		if errors.Is(uuidErr, dlinfo.ErrNoSymbol) {
			uuid, uuidErr = api.DeviceGetUUID(d.id)
		}
		bus, busErr := api.DeviceGetPCIBusID(d.id)
		memory, memoryErr := api.DeviceTotalMem(d.id)
		major, majorErr := d.Attribute(AttrComputeCapabilityMajor)
		minor, minorErr := d.Attribute(AttrComputeCapabilityMinor)
		count, countErr := d.Attribute(AttrMultiprocessorCount)
		if err := cmp.Or(nameErr, uuidErr, busErr, memoryErr, majorErr, minorErr, countErr); err != nil {
			return Properties{}, err
		}
		return Properties{
			Name: name, UUID: uuid, PCIBusID: bus,
			Capability: Capability{major, minor}, Multiprocessors: count, TotalMemory: memory,
		}, nil
	})
}

// Attribute returns one of the device's attributes.
func (d *Device) Attribute(attribute Attribute) (int, error) {
	value, err := askDriver(d.Driver(), func(api *cu.API) (int32, error) {
		return api.DeviceGetAttribute(int32(attribute), d.id)
	})
	return int(value), err
}

// FreeMemory returns the bytes that can still be allocated. That needs a context, so this retains the
// primary one for a moment, which is slow and takes memory itself if it was not active.
func (d *Device) FreeMemory() (uint64, error) {
	context, err := d.PrimaryContext()
	if err != nil {
		return 0, err
	}
	free, err := context.FreeMemory()
	return free, cmp.Or(err, context.Close())
}
