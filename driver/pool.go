package driver

import (
	"cmp"
	"errors"
	"math"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Pool is device memory that is allocated and freed in the order of a stream's work, with [AllocAsync] and
// [Buffer.CloseAsync]. Neither waits for the GPU, so a temporary costs about as much as a launch.
// A pool keeps what is freed for later allocations, until [Pool.Trim] or Close.
type Pool struct{ resource *resource }

const poolKind = "pool"

// NewPool creates an empty pool. The device must have [AttrMemoryPoolsSupported].
func (c *Context) NewPool() (*Pool, error) {
	r, err := c.create(memoryDisposal(poolKind, unknownSize, destroyPool), func(api *cu.API) (cu.Handle, error) {
		pool, err := api.MemPoolCreate(c.device.id)
		if err != nil {
			return 0, err
		}
		// By default a pool gives all its free memory back whenever a stream is synchronized.
		if err := api.MemPoolSetAttribute(pool, cu.MemPoolAttrReleaseThreshold, math.MaxUint64); err != nil {
			return 0, cmp.Or(err, api.MemPoolDestroy(pool))
		}
		return pool, nil
	})
	if err != nil {
		return nil, err
	}
	return &Pool{r}, nil
}

// destroyPool destroys a pool after waiting for the context, because closing the pool has just queued a cuMemFreeAsync for
// each of its buffers. cuda.h allows destroying a pool whose frees are pending, but driver 580 then crashes in a later
// call. The same happens in a C program.
func destroyPool(api *cu.API, pool cu.Handle) error {
	return cmp.Or(api.CtxSynchronize(), api.MemPoolDestroy(pool))
}

// Handle returns the CUmemoryPool.
func (p *Pool) Handle() Handle { return orZero(p).resource.exposed() }

// Usage returns the bytes that are allocated from the pool, and those that the pool has taken from the device.
func (p *Pool) Usage() (used, reserved uint64, err error) {
	err = orZero(p).resource.do(func(api *cu.API, pool cu.Handle) (err error) {
		used, err = api.MemPoolGetAttribute(pool, cu.MemPoolAttrUsedMemCurrent)
		if err != nil {
			return err
		}
		reserved, err = api.MemPoolGetAttribute(pool, cu.MemPoolAttrReservedMemCurrent)
		return err
	})
	return used, reserved, err
}

// Trim waits for the context's queued work, and gives free memory back to the device, down to keep bytes.
func (p *Pool) Trim(keep uint64) error {
	return orZero(p).resource.doWhenIdle(func(api *cu.API, pool cu.Handle) error {
		return api.MemPoolTrimTo(pool, keep)
	})
}

// Close waits for the context's queued work, closes the pool's buffers, and gives its memory back to the device.
func (p *Pool) Close() error { return orZero(p).resource.close() }

// AllocAsync allocates n elements from pool, and does not clear them. Work that is queued on stream afterwards
// may use the buffer. Any other stream must wait for stream before it uses the buffer. If stream is [StreamNonBlocking],
// that includes the default stream, on which [Copy] runs. If the device has too little memory, AllocAsync fails, and the
// pool returns its unused memory to the device.
func AllocAsync[T any](pool *Pool, n int, stream *Stream) (*Buffer[T], error) {
	size, err := bytesOf[T](n)
	if err != nil {
		return nil, err
	}
	made := new(struct { // One struct for both takes one allocation on Go's heap instead of two.
		buffer   Buffer[T]
		resource resource
	})
	b, r := &made.buffer, &made.resource
	if err := orZero(pool).resource.allocate(r, size, stream); err != nil {
		return nil, err
	}
	b.region = region{resource: r, address: r.handle, size: size}
	return b, nil
}

// allocate fills in buffer with a new allocation from the pool r. A program may call it for every kernel, so this and
// closeAsync use no defer, and call few functions that cannot be inlined.
func (r *resource) allocate(buffer *resource, size int, stream *Stream) error {
	if r == nil || !r.enter() {
		return r.closedError()
	}
	q, err := r.queueOn(stream)
	if err != nil {
		r.leave()
		return err
	}
	buffer.context = r.context
	buffer.owner = r
	buffer.disposal = memoryDisposal("buffer", size, (*cu.API).MemFreeOnDefaultStream)
	err = r.context.route.MemAllocFromPoolAsync(&buffer.handle, max(size, 1), r.handle, q.handle)
	if err == nil {
		if q.capture != nil {
			q.capture.addTemporary(buffer)
		}
		r.owned.add(buffer)
	} else if q.capture == nil {
		r.trimAfterFailure(err)
	}
	q.leave()
	r.leave()
	return err
}

// trimAfterFailure undoes a failed allocation from the pool r. Driver 580 grows the pool until the device is full,
// fails, and leaves all that memory in the pool.
func (r *resource) trimAfterFailure(err error) {
	if errors.Is(err, ErrOutOfMemory) {
		_ = r.context.in(func(api *cu.API) error { return api.MemPoolTrimTo(r.handle, 0) }) // The first error matters more.
	}
}

// CloseAsync closes a buffer from [AllocAsync] without waiting. The memory goes back to its pool after the work
// that is now queued on stream, so every other stream that uses it must be done by then.
func (b *Buffer[T]) CloseAsync(stream *Stream) error {
	r := orZero(b).region.resource
	if r == nil || !r.isOpen() {
		return r.closedError()
	}
	if b.isView || r.owner.kind != poolKind {
		return refuse(ErrArgument, "CloseAsync needs a buffer that AllocAsync returned")
	}
	return r.closeAsync(stream)
}

func (r *resource) closeAsync(stream *Stream) error {
	pool := r.owner
	if !pool.enter() {
		return r.closedError()
	}
	q, err := pool.queueOn(stream)
	if err != nil {
		pool.leave()
		return err
	}
	switch {
	case q.capture != r.temporaryOf:
		err = refuse(ErrArgument, "a graph frees only what it allocates: call both AllocAsync and CloseAsync inside Capture, or both outside")
	case !r.shut():
		err = r.closedError()
	default:
		pool.owned.remove(r)
		if q.capture != nil {
			q.capture.removeTemporary(r)
		}
		err = r.context.route.MemFreeAsync(r.handle, q.handle)
	}
	q.leave()
	pool.leave()
	return err
}
