package driver

import (
	"math"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Array is a CUDA array: memory that the driver lays out for textures. It has no address, so it is read and written
// with the copy functions. T is one texel, such as float32, or [4]uint8 for four channels.
type Array[T any] struct {
	region     region
	descriptor ArrayDescriptor
	isView     bool
}

// ArrayDescriptor gives the shape of an array.
type ArrayDescriptor struct {
	Width    int
	Height   int // 0 for an array of one dimension.
	Format   ArrayFormat
	Channels int // 1, 2 or 4.
}

// ArrayFormat is a CUarray_format: the type of one channel.
type ArrayFormat uint32

// The formats of an array.
const (
	FormatUint8   ArrayFormat = 0x01
	FormatUint16  ArrayFormat = 0x02
	FormatUint32  ArrayFormat = 0x03
	FormatInt8    ArrayFormat = 0x08
	FormatInt16   ArrayFormat = 0x09
	FormatInt32   ArrayFormat = 0x0a
	FormatFloat16 ArrayFormat = 0x10
	FormatFloat32 ArrayFormat = 0x20
)

// size returns the bytes of one channel, or 0 for an unknown format.
func (f ArrayFormat) size() int {
	switch f {
	case FormatUint8, FormatInt8:
		return 1
	case FormatUint16, FormatInt16, FormatFloat16:
		return 2
	case FormatUint32, FormatInt32, FormatFloat32:
		return 4
	default:
		return 0
	}
}

// describeArray checks d, and that T has the size of one of its texels. The caller sets the result's resource and address.
func describeArray[T any](d ArrayDescriptor) (*Array[T], error) {
	rowSize, err := bytesOf[T](d.Width)
	switch {
	case err != nil:
		return nil, err
	case d.Width == 0 || d.Height < 0 || d.Height > math.MaxInt/rowSize:
		return nil, refuse(ErrBounds, "an array cannot have a width of %d and a height of %d", d.Width, d.Height)
	case d.Format.size() == 0:
		return nil, refuse(ErrArgument, "the array format %#x is not supported", uint32(d.Format))
	case d.Channels != 1 && d.Channels != 2 && d.Channels != 4:
		return nil, refuse(ErrArgument, "an array has 1, 2 or 4 channels, not %d", d.Channels)
	case d.Channels*d.Format.size() != sizeOf[T]():
		return nil, refuse(ErrArgument, "a texel of the array has %d bytes, but %T has %d", d.Channels*d.Format.size(), *new(T), sizeOf[T]())
	}
	return &Array[T]{descriptor: d, region: region{place: inArray, pitch: rowSize, size: rowSize * max(d.Height, 1)}}, nil
}

// AllocArray allocates an array, and does not clear it.
func AllocArray[T any](c *Context, d ArrayDescriptor) (*Array[T], error) {
	a, err := describeArray[T](d)
	if err != nil {
		return nil, err
	}
	r, err := c.create(memoryDisposal("array", a.region.size, (*cu.API).ArrayDestroy), func(api *cu.API) (cu.Handle, error) {
		return api.ArrayCreate(&cu.ArrayDescriptor{
			Width: uintptr(d.Width), Height: uintptr(d.Height), Format: uint32(d.Format), NumChannels: uint32(d.Channels),
		})
	})
	if err != nil {
		return nil, err
	}
	a.region.resource, a.region.address = r, r.handle
	return a, nil
}

func (a *Array[T]) locate(*T) region { return orZero(a).region } //nolint:unused // It is called through Memory.

func (a *Array[T]) memory() region { return orZero(a).region }

// Len returns the number of texels.
func (a *Array[T]) Len() int { return count[T](orZero(a).region) }

// Descriptor returns the array's shape.
func (a *Array[T]) Descriptor() ArrayDescriptor { return orZero(a).descriptor }

// Handle returns the CUarray.
func (a *Array[T]) Handle() Handle { return Handle(orZero(a).region.pointer()) }

// Close waits for the context's queued work, and frees the array.
// For an array from [MappedArray] it returns an error: such an array is valid until [GraphicsResource.Unmap].
func (a *Array[T]) Close() error {
	if orZero(a).isView {
		return refuse(ErrArgument, "a mapped array cannot be closed: unmap its resource")
	}
	return orZero(a).region.resource.close()
}
