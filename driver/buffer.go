package driver

import (
	"errors"
	"math"
	"reflect"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Buffer is linear device memory. As a kernel's argument it stands for a T*.
//
// A view is a Buffer for memory that something else owns: another Buffer, a mapped HostBuffer, a Module or a
// GraphicsResource. It works as long as its owner does, and is not closed.
type Buffer[T any] struct {
	region region // It must be the first field: a quick launch converts a *Buffer to a *region.
	isView bool
}

// Alloc allocates device memory for n elements, and does not clear it.
func Alloc[T any](c *Context, n int) (*Buffer[T], error) {
	size, err := bytesOf[T](n)
	if err != nil {
		return nil, err
	}
	r, err := c.create(memoryDisposal("buffer", size, (*cu.API).MemFree), func(api *cu.API) (cu.Handle, error) {
		return api.MemAlloc(max(size, 1)) // The driver refuses 0, but an empty buffer is valid.
	})
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{region: region{resource: r, address: r.handle, size: size}}, nil
}

// Upload allocates device memory that holds a copy of values.
func Upload[T any](c *Context, values []T) (*Buffer[T], error) {
	b, err := Alloc[T](c, len(values))
	if err != nil {
		return nil, err
	}
	if err := b.Write(0, values); err != nil {
		_ = b.Close() // The copy's error matters more.
		return nil, err
	}
	return b, nil
}

// AllocPitched allocates height rows of width elements, padded so that each row is aligned for the device.
// Row y starts y × [Buffer.Pitch] bytes in, and Len counts the padding too. Copy it with [Copy2D].
func AllocPitched[T any](c *Context, width, height int) (*Buffer[T], error) {
	rowSize, err := bytesOf[T](width)
	if err != nil {
		return nil, err
	}
	if width == 0 || height <= 0 || height > math.MaxInt/rowSize {
		return nil, refuse(ErrBounds, "cannot allocate %d rows of %d elements", height, width)
	}
	// cuMemAllocPitch wants the size of the largest read or write that kernels make: 4, 8 or 16 bytes.
	const widestAccess = 16
	var pitch int
	r, err := c.create(memoryDisposal("buffer", rowSize*height, (*cu.API).MemFree), func(api *cu.API) (address cu.Handle, err error) {
		address, pitch, err = api.MemAllocPitch(rowSize, height, widestAccess)
		return address, err
	})
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{region: region{resource: r, address: r.handle, size: pitch * height, pitch: pitch}}, nil
}

// AdoptBuffer wraps n elements of device memory that another library allocated in c's context.
// Close neither waits nor frees: the owner must keep the memory until the work that uses it is complete.
func AdoptBuffer[T any](c *Context, pointer DevicePointer, n int) (*Buffer[T], error) {
	size, err := bytesOf[T](n)
	if err != nil {
		return nil, err
	}
	start := cu.Handle(pointer)
	r, err := c.create(disposal{kind: "buffer"}, func(api *cu.API) (cu.Handle, error) {
		if err := checkDeviceRange(api, start, size); err != nil {
			return 0, err
		}
		return start, checkAlignment[T](start)
	})
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{region: region{resource: r, address: start, size: size}}, nil
}

// checkDeviceRange checks that size bytes from start are device memory. They may span several allocations, because
// cuMemMap can map those side by side.
func checkDeviceRange(api *cu.API, start cu.Handle, size int) error {
	for checked := 0; checked < max(size, 1); {
		base, length, err := api.MemGetAddressRange(start + cu.Handle(checked))
		isUnmapped := errors.Is(err, ErrNotFound) || errors.Is(err, ErrInvalidValue)
		switch {
		case isUnmapped && checked == 0:
			return refuse(ErrArgument, "%#x is not an address of device memory", start)
		case isUnmapped:
			return refuse(ErrBounds, "the allocation at %#x has %d bytes left, not %d", start, checked, size)
		case err != nil:
			return err
		}
		checked = max(int(base-start)+length, checked+1)
	}
	return nil
}

// checkAlignment refuses an address that is misaligned for T. A kernel would fault on it, and after a fault the
// process cannot use the GPU again.
func checkAlignment[T any](address cu.Handle) error {
	if t := reflect.TypeFor[T](); int(address)%t.Align() != 0 {
		return refuse(ErrArgument, "the address %#x is not aligned to the %d bytes that %v needs", address, t.Align(), t)
	}
	return nil
}

// ViewAs returns a view of the same bytes as elements of type U, of which there must be a whole number.
func ViewAs[U, T any](b *Buffer[T]) (*Buffer[U], error) {
	r := orZero(b).region
	if r.pointer() == 0 {
		return nil, r.resource.closedError()
	}
	if err := checkAlignment[U](r.address); err != nil {
		return nil, err
	}
	viewed, err := view[U](r.resource, r.address, r.size)
	if err == nil {
		viewed.region.pitch = r.pitch
	}
	return viewed, err
}

// view returns a Buffer for size bytes of what owner holds.
func view[T any](owner *resource, address cu.Handle, size int) (*Buffer[T], error) {
	element, err := bytesOf[T](1)
	if err != nil {
		return nil, err
	}
	if size%element != 0 {
		return nil, refuse(ErrArgument, "%d bytes of the %s are not a whole number of %T, which has %d", size, owner.kind, *new(T), element)
	}
	return &Buffer[T]{region: region{resource: owner, address: address, size: size}, isView: true}, nil
}

func (b *Buffer[T]) locate(*T) region { return orZero(b).region } //nolint:unused // It is called through the interface Memory.

func (b *Buffer[T]) argument() *region { return &orZero(b).region }

func (b *Buffer[T]) memory() region { return orZero(b).region }

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return count[T](orZero(b).region) }

// Pitch returns the bytes from one row to the next for a buffer from [AllocPitched], and 0 for any other.
func (b *Buffer[T]) Pitch() int { return orZero(b).region.pitch }

// Pointer returns the address of the first element, or 0 once the buffer is closed.
func (b *Buffer[T]) Pointer() DevicePointer { return orZero(b).region.pointer() }

// View returns a view of n elements from offset.
func (b *Buffer[T]) View(offset, n int) (*Buffer[T], error) {
	if b.Pointer() == 0 {
		return nil, orZero(b).region.resource.closedError()
	}
	if err := checkRange("the buffer", offset, n, b.Len()); err != nil {
		return nil, err
	}
	return view[T](b.region.resource, b.region.address+cu.Handle(offset*sizeOf[T]()), n*sizeOf[T]())
}

// Write copies all of values into the buffer at offset, as [Copy] does.
func (b *Buffer[T]) Write(offset int, values []T) error {
	return Copy(b, offset, Slice[T](values), 0, len(values))
}

// Read fills values from the buffer at offset, as [Copy] does.
func (b *Buffer[T]) Read(offset int, values []T) error {
	return Copy(Slice[T](values), 0, b, offset, len(values))
}

// Download returns a copy of the whole buffer.
func (b *Buffer[T]) Download() ([]T, error) {
	values := make([]T, b.Len())
	if err := b.Read(0, values); err != nil {
		return nil, err
	}
	return values, nil
}

// Close waits for all the context's queued work, and frees the memory. That can stall the whole device:
// see [AllocAsync] for temporaries. During a [Stream.Capture] in the context, the memory is freed when the capture ends.
func (b *Buffer[T]) Close() error {
	if b != nil && b.isView {
		return refuse(ErrArgument, "a view cannot be closed: it lasts as long as its %s", b.region.resource.kind)
	}
	return orZero(b).region.resource.close()
}
