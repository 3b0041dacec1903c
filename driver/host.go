package driver

import (
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// HostBuffer is pinned host memory. Copies to and from it run at the bus's full speed, and may be asynchronous.
type HostBuffer[T any] struct{ region region }

// AllocHost allocates pinned host memory for n elements, and does not clear it.
func AllocHost[T any](c *Context, n int) (*HostBuffer[T], error) {
	return allocHost[T](c, n, cu.MemHostAllocPortable)
}

// AllocMapped allocates pinned host memory that kernels reach over the bus, with no copy.
// As a kernel's argument it stands for a T*.
func AllocMapped[T any](c *Context, n int) (*HostBuffer[T], error) {
	h, err := allocHost[T](c, n, cu.MemHostAllocPortable|cu.MemHostAllocDeviceMap)
	if err != nil {
		return nil, err
	}
	h.region.address, err = ask(h.region.resource, (*cu.API).MemHostGetDevicePointer)
	if err != nil {
		_ = h.Close() // The first error matters more.
		return nil, err
	}
	return h, nil
}

func allocHost[T any](c *Context, n int, flags uint32) (*HostBuffer[T], error) {
	size, err := bytesOf[T](n)
	if err != nil {
		return nil, err
	}
	r, err := c.create(memoryDisposal("host buffer", size, (*cu.API).MemFreeHost), func(api *cu.API) (cu.Handle, error) {
		return api.MemHostAlloc(max(size, 1), flags)
	})
	if err != nil {
		return nil, err
	}
	return &HostBuffer[T]{region{resource: r, place: inPinned, host: ccall.Pointer(uintptr(r.handle)), size: size}}, nil
}

func (h *HostBuffer[T]) locate(*T) region { return orZero(h).region } //nolint:unused // It is called through Memory.

func (h *HostBuffer[T]) argument() *region { return &orZero(h).region }

func (h *HostBuffer[T]) memory() region { return orZero(h).region }

// Len returns the number of elements.
func (h *HostBuffer[T]) Len() int { return count[T](orZero(h).region) }

// Slice returns the memory itself, or nil once the buffer is closed. It is the driver's memory, and a Go
// slice cannot be invalidated: using one after the buffer or its context is closed crashes the program.
// [Copy] to or from a [Slice] has no such risk.
func (h *HostBuffer[T]) Slice() []T {
	if orZero(h).region.resource.exposed() == 0 {
		return nil
	}
	return unsafe.Slice((*T)(h.region.host), h.Len())
}

// Mapped returns the device's view of a buffer from [AllocMapped], which has the device pointer.
func (h *HostBuffer[T]) Mapped() (*Buffer[T], error) {
	r := orZero(h).region
	if r.resource.exposed() == 0 {
		return nil, r.resource.closedError()
	}
	if r.address == 0 {
		return nil, notMapped()
	}
	return view[T](r.resource, r.address, r.size)
}

func notMapped() error {
	return refuse(ErrArgument, "the host buffer is not mapped into the device: make it with AllocMapped")
}

// Close waits for the context's queued work, and frees the memory.
func (h *HostBuffer[T]) Close() error { return orZero(h).region.resource.close() }
