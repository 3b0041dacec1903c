package driver

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// Buffer is linear device memory. As a kernel's argument it stands for a T*.
//
// A view is a Buffer for memory that something else owns: another Buffer, a mapped HostBuffer, a Module or a
// GraphicsResource. It works as long as its owner does, and is not closed.
type Buffer[T any] struct {
	region region
	isView bool
}

// Alloc allocates device memory for n elements, and does not clear it.
func Alloc[T any](c *Context, n int) (*Buffer[T], error) {
	size, err := bytesOf[T](n)
	if err != nil {
		return nil, err
	}
	r, err := c.create("buffer", func(api *cu.API) (cu.Handle, error) {
		return api.MemAlloc(max(size, 1)) // The driver refuses 0, but an empty slice is no mistake.
	}, (*cu.API).MemFree)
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
		return nil, refuse(ErrBounds, "%d rows of %d elements", height, width)
	}
	const widestAccess = 16 // The pitch then suits reads and writes of every size.
	var pitch int
	r, err := c.create("buffer", func(api *cu.API) (address cu.Handle, err error) {
		address, pitch, err = api.MemAllocPitch(rowSize, height, widestAccess)
		return address, err
	}, (*cu.API).MemFree)
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{region: region{resource: r, address: r.handle, size: pitch * height, pitch: pitch}}, nil
}

// view returns a Buffer for size bytes of what owner holds.
func view[T any](owner *resource, address cu.Handle, size int) (*Buffer[T], error) {
	element, err := bytesOf[T](1)
	if err != nil {
		return nil, err
	}
	if size%element != 0 {
		return nil, refuse(ErrArgument, "%d bytes of the %s are no whole number of %T, which has %d", size, owner.kind, *new(T), element)
	}
	return &Buffer[T]{region: region{resource: owner, address: address, size: size}, isView: true}, nil
}

func (b *Buffer[T]) locate(*T) region { return orZero(b).region } //nolint:unused // It is called through Memory.

func (b *Buffer[T]) argument() *region { return &orZero(b).region }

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

// Fill sets every element to value, on the default stream, and waits for that.
func (b *Buffer[T]) Fill(value T) error {
	return orZero(b).region.resource.do(func(api *cu.API, _ cu.Handle) error {
		if b.Len() == 0 {
			return nil
		}
		if err := fill(api, b.region.address, plain.Bytes([]T{value}), b.Len()*sizeOf[T]()); err != nil {
			return err
		}
		return api.StreamSynchronize(0)
	})
}

func fill(api *cu.API, address cu.Handle, pattern []byte, size int) error {
	repeats := func(period int) bool {
		return len(pattern)%period == 0 && int(address)%period == 0 && bytes.HasPrefix(pattern, pattern[period:])
	}
	switch {
	case repeats(1):
		return api.MemsetD8(address, pattern[0], size)
	case repeats(2):
		return api.MemsetD16(address, binary.LittleEndian.Uint16(pattern), size/2)
	case repeats(4):
		return api.MemsetD32(address, binary.LittleEndian.Uint32(pattern), size/4)
	}
	// The driver has no wider memset: write one element, then double what is written.
	err := api.MemcpyHtoD(address, Slice[byte](pattern).locate(nil).host, len(pattern))
	for done := len(pattern); done < size && err == nil; done *= 2 {
		err = api.MemcpyDtoD(address+cu.Handle(done), address, min(done, size-done))
	}
	return err
}

// Close frees the memory, once the work that is queued on it is complete.
func (b *Buffer[T]) Close() error {
	if b != nil && b.isView {
		return refuse(ErrArgument, "a view cannot be closed: it lasts as long as its %s", b.region.resource.kind)
	}
	return orZero(b).region.resource.close()
}
