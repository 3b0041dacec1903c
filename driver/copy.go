package driver

import (
	"unsafe"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Copy copies n elements from src at srcOffset to dst at dstOffset, between any two kinds of [Memory]. It runs
// on the default stream, so after the work on every stream that is not [StreamNonBlocking], and returns when the
// copy is complete. Ranges on the device must not overlap. An array must have one row; see [Copy2D] for others.
// Buffers may belong to different contexts.
func Copy[T any](dst Memory[T], dstOffset int, src Memory[T], srcOffset, n int) error {
	t, err := planCopy(dst, dstOffset, src, srcOffset, n)
	if err != nil {
		return err
	}
	return t.run(t.copyNow)
}

// CopyAsync queues a [Copy] on stream. Host memory must be a [HostBuffer], and must be left alone until the
// stream has done the copy. Everything must belong to one context.
func CopyAsync[T any](dst Memory[T], dstOffset int, src Memory[T], srcOffset, n int, stream *Stream) error {
	t, err := planCopy(dst, dstOffset, src, srcOffset, n)
	if err != nil {
		return err
	}
	return t.enqueue(stream, t.copyLater)
}

// transfer is a checked copy of height rows of width bytes. A linear copy is one row.
type transfer struct {
	dst, src      end
	width, height int
}

// end is the source or the destination of a transfer. The copy starts x bytes into row y of the region.
type end struct {
	region
	x, y int
}

func (e end) offset() int               { return e.y*e.pitch + e.x }
func (e end) hostStart() unsafe.Pointer { return unsafe.Add(e.host, e.offset()) }
func (e end) deviceStart() cu.Handle    { return e.address + cu.Handle(e.offset()) }

// unifiedStart is the address of linear memory in the space that host and devices share.
func (e end) unifiedStart() cu.Handle {
	if e.onHost() {
		return cu.Handle(e.hostStart())
	}
	return e.deviceStart()
}

func planCopy[T any](dst Memory[T], dstOffset int, src Memory[T], srcOffset, n int) (t transfer, err error) {
	t.width, err = bytesOf[T](n)
	if err != nil {
		return t, err
	}
	t.dst, err = linearEnd("the destination", dst, dstOffset, n)
	if err != nil {
		return t, err
	}
	t.height = 1
	t.src, err = linearEnd("the source", src, srcOffset, n)
	return t, err
}

// regionOf returns the region of one end of a copy, which messages call what. It checks for nil and closed memory
// first, which would otherwise be reported as a range that is out of bounds.
func regionOf[T any](what string, memory Memory[T]) (region, error) {
	if pointer, ok := memory.(*Slice[T]); memory == nil || ok && pointer == nil {
		return region{}, refuse(ErrArgument, "%s is nil", what)
	}
	r := memory.locate(nil)
	if r.place != inGo && (r.resource == nil || !r.resource.isOpen()) {
		return r, r.resource.closedError()
	}
	return r, nil
}

func linearEnd[T any](what string, memory Memory[T], offset, n int) (end, error) {
	r, err := regionOf(what, memory)
	if err != nil {
		return end{}, err
	}
	if r.place == inArray && r.size != r.pitch {
		return end{}, refuse(ErrArgument, "%s is an array of several rows: use Copy2D", what)
	}
	return end{region: r, x: offset * sizeOf[T]()}, checkRange(what, offset, n, count[T](r))
}

func (t *transfer) isEmpty() bool { return t.width == 0 || t.height == 0 }

// run does a synchronous copy. It calls onDevice unless both ends are in host memory.
func (t *transfer) run(onDevice func(*cu.API) error) error {
	// The copy runs in the context of first. That is normally the destination. It is the source if the destination is
	// a Go slice, which has no context, or if the destination is a HostBuffer and the source is not a Go slice.
	first, second := t.dst.resource, t.src.resource
	if first == nil || t.dst.onHost() && second != nil {
		first, second = second, first
	}
	if first == nil { // Two Go slices need no context.
		if !t.isEmpty() {
			t.copyRowsOnHost()
		}
		return nil
	}
	return first.doOn(nil, func(api *cu.API, q queue) error {
		if second != nil {
			if err := t.holdSecond(first, second); err != nil {
				return err
			}
			defer second.leave()
		}
		if t.isEmpty() {
			return nil
		}
		if err := q.use(first, second); err != nil {
			return err
		}
		if t.dst.onHost() && t.src.onHost() {
			// An earlier CopyAsync may still be writing to either end.
			if err := api.StreamSynchronize(0); err != nil {
				return err
			}
			t.copyRowsOnHost()
			return nil
		}
		if err := onDevice(api); err != nil || t.dst.onHost() {
			return err
		}
		return api.StreamSynchronize(0) // A copy to the device may still be under way when its call returns.
	})
}

// holdSecond holds the other end of a copy that runs in first's context. With unified addressing, that end may belong
// to another context of the same library. The exception is a copy within the device that involves an array.
func (t *transfer) holdSecond(first, second *resource) error {
	hasArray := t.dst.place == inArray || t.src.place == inArray
	isWithinDevice := !t.dst.onHost() && !t.src.onHost()
	if hasArray && isWithinDevice || !first.context.sharesLibraryWith(second.context) {
		return second.holdBeside(first)
	}
	return second.hold()
}

func (t *transfer) enqueue(stream *Stream, start func(api *cu.API, stream cu.Handle) error) error {
	if t.dst.place == inGo || t.src.place == inGo {
		return refuse(ErrArgument, "an asynchronous copy cannot use Go's memory: use a HostBuffer")
	}
	return t.dst.resource.doOn(stream, func(api *cu.API, q queue) error {
		if err := t.src.resource.holdBeside(t.dst.resource); err != nil {
			return err
		}
		defer t.src.resource.leave()
		if t.isEmpty() {
			return nil
		}
		if err := q.use(t.dst.resource, t.src.resource); err != nil {
			return err
		}
		return start(api, q.handle)
	})
}

func (t *transfer) copyNow(api *cu.API) error {
	dst, src, size := t.dst, t.src, t.width
	switch {
	case dst.place == inArray && src.place == inArray:
		return api.MemcpyAtoA(dst.address, dst.x, src.address, src.x, size)
	case dst.place == inArray && src.onHost():
		return api.MemcpyHtoA(dst.address, dst.x, src.hostStart(), size)
	case dst.place == inArray:
		return api.MemcpyDtoA(dst.address, dst.x, src.deviceStart(), size)
	case src.place == inArray && dst.onHost():
		return api.MemcpyAtoH(dst.hostStart(), src.address, src.x, size)
	case src.place == inArray:
		return api.MemcpyAtoD(dst.deviceStart(), src.address, src.x, size)
	case src.onHost():
		return api.MemcpyHtoD(dst.deviceStart(), src.hostStart(), size)
	case dst.onHost():
		return api.MemcpyDtoH(dst.hostStart(), src.deviceStart(), size)
	case dst.resource.context.sameAs(src.resource.context):
		return api.MemcpyDtoD(dst.deviceStart(), src.deviceStart(), size)
	default:
		return api.Memcpy(dst.deviceStart(), src.deviceStart(), size)
	}
}

func (t *transfer) copyLater(api *cu.API, stream cu.Handle) error {
	dst, src, size := t.dst, t.src, t.width
	switch {
	case dst.place == inArray && src.onHost():
		return api.MemcpyHtoAAsync(dst.address, dst.x, src.hostStart(), size, stream)
	case src.place == inArray && dst.onHost():
		return api.MemcpyAtoHAsync(dst.hostStart(), src.address, src.x, size, stream)
	case dst.place == inArray || src.place == inArray: // There is no cuMemcpyAtoAAsync, AtoDAsync or DtoAAsync.
		return t.copyRowsLater(api, stream)
	case src.onHost() && !dst.onHost():
		return api.MemcpyHtoDAsync(dst.deviceStart(), src.hostStart(), size, stream)
	case dst.onHost() && !src.onHost():
		return api.MemcpyDtoHAsync(dst.hostStart(), src.deviceStart(), size, stream)
	default:
		return api.MemcpyAsync(dst.unifiedStart(), src.unifiedStart(), size, stream)
	}
}
