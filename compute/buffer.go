package compute

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// BufferKind says where a buffer is, and what kernels may do with it. The host may read and write any kind.
type BufferKind int

const (
	// Normal is on the device, and kernels read and write it.
	Normal BufferKind = iota
	// ZeroCopy is in host memory that kernels can read and write. The host reaches it with [Buffer.Map].
	ZeroCopy
	// WriteOnly is on the device, and is a promise that kernels only write it.
	WriteOnly
	// Constant is on the device, and is a promise that kernels only read it.
	Constant
)

// Buffer is a device's array of T. [Alloc] makes one. Offsets and lengths count elements.
type Buffer[T any] struct {
	_     [0]*T // Forbids a conversion to a buffer of other elements.
	state *buffer
}

// Alloc makes a buffer of length zeroed elements. T must hold no Go pointers: numbers will do, and
// arrays and structs of them.
func Alloc[T any](device *Device, length int, kind BufferKind) (*Buffer[T], error) {
	elementSize, err := plain.Size[T]()
	switch {
	case err != nil:
		return nil, badArgument("%w", err)
	case length < 0 || length > math.MaxInt/elementSize:
		return nil, fmt.Errorf("a buffer of %d elements of %d bytes is %w", length, elementSize, ErrBounds)
	case kind < Normal || kind > Constant:
		return nil, badArgument("%d is not a kind of buffer: use Normal, ZeroCopy, WriteOnly or Constant", kind)
	}
	b := &buffer{device: device, kind: kind, length: length, elementSize: elementSize}
	if err := b.allocate(); err != nil {
		return nil, err
	}
	return &Buffer[T]{state: b}, nil
}

// Upload makes a buffer that holds a copy of values.
func Upload[T any](device *Device, values []T, kind BufferKind) (*Buffer[T], error) {
	b, err := Alloc[T](device, len(values), kind)
	if err != nil {
		return nil, err
	}
	if err := b.Write(0, values); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Buffer[T]) untyped() *buffer {
	if b == nil {
		return nil
	}
	return b.state
}

// Len returns the number of elements. It works after Close too.
func (b *Buffer[T]) Len() int {
	if b.untyped() == nil {
		return 0
	}
	return b.state.length
}

// Handle returns the CUdeviceptr or the cl_mem. It is 0 for an empty or closed buffer.
func (b *Buffer[T]) Handle() Handle {
	if b.untyped().lock() != nil {
		return 0
	}
	defer b.state.unlock()
	return b.state.handle()
}

// Write copies src into the buffer at offset, after the work that is queued. When it returns, src is free for reuse.
func (b *Buffer[T]) Write(offset int, src []T) error {
	return b.untyped().transfer(offset, len(src), func(m memory, at int) error { return m.write(at, plain.Bytes(src)) })
}

// Read waits for the work that is queued, and fills dst from the buffer's elements at offset.
func (b *Buffer[T]) Read(offset int, dst []T) error {
	return b.untyped().transfer(offset, len(dst), func(m memory, at int) error { return m.read(plain.Bytes(dst), at) })
}

// Download waits for the work that is queued, and returns a copy of the whole buffer.
func (b *Buffer[T]) Download() ([]T, error) {
	values := make([]T, b.Len())
	if err := b.Read(0, values); err != nil {
		return nil, err
	}
	return values, nil
}

// Copy copies length elements from src at srcOffset to dst at dstOffset, in the order of the queue. Both buffers
// must belong to one [Device], and the two ranges must not overlap.
func Copy[T any](dst *Buffer[T], dstOffset int, src *Buffer[T], srcOffset, length int) error {
	return dst.untyped().copyFrom(dstOffset, src.untyped(), srcOffset, length)
}

// Map waits for the work that is queued, and returns the elements of a [ZeroCopy] buffer for the host to read
// and write. Until [Buffer.Unmap], copies and kernels refuse the buffer with [ErrMapped].
//
// The slice is not Go's memory: do not touch it after Unmap, or after closing the buffer or its device.
func (b *Buffer[T]) Map() ([]T, error) {
	view, err := b.untyped().mapToHost()
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(view))), b.Len()), nil
}

// Unmap hands a mapped buffer back to the device.
func (b *Buffer[T]) Unmap() error {
	if err := b.untyped().lock(); err != nil {
		return err
	}
	defer b.state.unlock()
	if !b.state.mapped {
		return badArgument("cannot unmap a buffer that is not mapped")
	}
	return b.state.unmap()
}

// Close waits for the work that is queued, and frees the buffer, mapped or not.
func (b *Buffer[T]) Close() error {
	if err := b.untyped().lock(); err != nil {
		return err
	}
	defer b.state.unlock()
	return b.state.free()
}
