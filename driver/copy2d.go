package driver

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Plane is the source or the destination of a [Copy2D]: memory that is divided into rows. The copy starts at element X of row Y.
type Plane[T any] struct {
	Memory Memory[T]
	X, Y   int
	// Pitch is the bytes from one row to the next. Leave it 0 for an array, for a buffer from AllocPitched,
	// and for rows that are as wide as the copy.
	Pitch int
}

// Copy2D copies height rows of width elements, as [Copy] does one.
func Copy2D[T any](dst, src Plane[T], width, height int) error {
	t, err := planCopy2D(dst, src, width, height)
	if err != nil {
		return err
	}
	return t.run(t.copyRowsNow)
}

// Copy2DAsync queues a [Copy2D] on stream, under the rules of [CopyAsync]. Between two places on the device,
// the driver may refuse a pitch that [AllocPitched] did not choose.
func Copy2DAsync[T any](dst, src Plane[T], width, height int, stream *Stream) error {
	t, err := planCopy2D(dst, src, width, height)
	if err != nil {
		return err
	}
	return t.enqueue(stream, t.copyRowsLater)
}

func planCopy2D[T any](dst, src Plane[T], width, height int) (t transfer, err error) {
	t.width, err = bytesOf[T](width)
	if err != nil {
		return t, err
	}
	t.height = height
	t.dst, err = dst.end("the destination", width, height)
	if err != nil {
		return t, err
	}
	t.src, err = src.end("the source", width, height)
	return t, err
}

func (p Plane[T]) end(what string, width, height int) (end, error) {
	r, err := regionOf(what, p.Memory)
	if err != nil {
		return end{}, err
	}
	if r.place == inArray && p.Pitch != 0 {
		return end{}, refuse(ErrArgument, "%s is an array, which has no pitch", what)
	}
	if p.Pitch < 0 || p.Y < 0 || height < 0 {
		return end{}, refuse(ErrBounds, "%s: the height (%d), the first row (%d) and the pitch (%d) must not be negative", what, height, p.Y, p.Pitch)
	}
	size := sizeOf[T]()
	r.pitch = cmp.Or(p.Pitch, r.pitch, width*size)
	if err := checkRange("a row of "+what, p.X, width, r.pitch/size); err != nil || width == 0 {
		return end{region: r}, err
	}
	rows := 0 // The last row needs no padding after it.
	if rowEnd := (p.X + width) * size; rowEnd <= r.size {
		rows = (r.size-rowEnd)/r.pitch + 1
	}
	return end{region: r, x: p.X * size, y: p.Y}, checkRange("a column of "+what, p.Y, height, rows)
}

// side describes one end for CUDA_MEMCPY2D. For linear memory it adds x and y to the address, and leaves the
// driver's own offsets at 0, so that the driver checks only the bytes that are copied.
func (t *transfer) side(e end) cu.Side {
	pitch := e.pitch
	if t.height == 1 {
		pitch = t.width
	}
	switch {
	case e.place == inArray:
		return cu.Side{MemoryType: cu.MemoryTypeArray, Array: e.address, XInBytes: uintptr(e.x), Y: uintptr(e.y)}
	case e.onHost():
		return cu.Side{MemoryType: cu.MemoryTypeHost, Host: e.hostStart(), Pitch: uintptr(pitch)}
	default:
		return cu.Side{MemoryType: cu.MemoryTypeDevice, Device: e.deviceStart(), Pitch: uintptr(pitch)}
	}
}

func (t *transfer) rows() *cu.Copy2D {
	return &cu.Copy2D{Dst: t.side(t.dst), Src: t.side(t.src), WidthInBytes: uintptr(t.width), Height: uintptr(t.height)}
}

func (t *transfer) copyRowsNow(api *cu.API) error {
	err := api.Memcpy2D(t.rows())
	if errors.Is(err, ErrInvalidValue) {
		// cuda.h: within a device, cuMemcpy2D may fail for a pitch that cuMemAllocPitch did not choose.
		return api.Memcpy2DUnaligned(t.rows())
	}
	return err
}

func (t *transfer) copyRowsLater(api *cu.API, stream cu.Handle) error {
	return api.Memcpy2DAsync(t.rows(), stream)
}

func (t *transfer) copyRowsOnHost() {
	row := func(e end, y int) []byte {
		return unsafe.Slice((*byte)(unsafe.Add(e.hostStart(), y*e.pitch)), t.width)
	}
	for y := range t.height {
		copy(row(t.dst, y), row(t.src, y))
	}
}
