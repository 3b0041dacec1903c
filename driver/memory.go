package driver

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/cu"
	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// Memory is one end of a copy: a [*Buffer], a [*HostBuffer], an [*Array] or a [Slice].
type Memory[T any] interface {
	// Len returns the number of elements.
	Len() int
	// locate mentions T so that the compiler can infer it, and refuse a copy between different types.
	locate(*T) region
}

// Slice is Go's own memory as one end of a copy. The driver must be done with it when a call returns, so the
// asynchronous copies refuse it.
type Slice[T any] []T

// Len returns the number of elements.
func (s Slice[T]) Len() int { return len(s) }

func (s Slice[T]) locate(*T) region {
	return region{place: inGo, host: unsafe.Pointer(unsafe.SliceData(s)), size: len(s) * sizeOf[T]()}
}

// DevicePointer is a CUdeviceptr: an address that kernels can follow. It can be a kernel's argument, or a
// field of one.
type DevicePointer uint64

type place int

const (
	onDevice place = iota
	inArray
	inPinned
	inGo
)

// region describes a Buffer, a HostBuffer, an Array or a Slice without its element type. Its sizes are in bytes.
type region struct {
	resource *resource // What must be held while the memory is used. Nil for a Slice.
	place    place
	host     unsafe.Pointer // The first byte's address on the host, if the memory is there.
	address  cu.Handle      // The first byte's address on the device, or 0 if it has none. For an Array, the CUarray.
	size     int
	pitch    int // The distance from one row to the next, or 0 if the memory has no rows.
}

func (r region) onHost() bool { return r.place == inPinned || r.place == inGo }

func (r region) pointer() DevicePointer {
	if r.resource == nil || !r.resource.isOpen() {
		return 0
	}
	return DevicePointer(r.address)
}

func sizeOf[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

func count[T any](r region) int { return r.size / max(sizeOf[T](), 1) }

// bytesOf returns the size of n elements, if T can be an element.
func bytesOf[T any](n int) (int, error) {
	size, err := plain.Size[T]()
	if err != nil {
		return 0, refuse(ErrArgument, "%w", err)
	}
	overflow, bytes := bits.Mul(uint(n), uint(size))
	if n < 0 || overflow != 0 || bytes > math.MaxInt {
		return 0, refuse(ErrBounds, "%d elements of %d bytes: the count is negative or too large", n, size)
	}
	return int(bytes), nil
}

// checkRange tests offset+n ≤ length without a sum that could overflow.
func checkRange(what string, offset, n, length int) error {
	if offset < 0 || n < 0 || offset > length || n > length-offset {
		return refuse(ErrBounds, "%s has room for %d, not for %d at offset %d", what, length, n, offset)
	}
	return nil
}
