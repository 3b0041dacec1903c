package driver

import (
	"cmp"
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
	r, err := c.create(poolKind, func(api *cu.API) (cu.Handle, error) {
		pool, err := api.MemPoolCreate(c.device.id)
		if err != nil {
			return 0, err
		}
		// By default a pool gives all its free memory back whenever a stream is synchronized.
		if err := api.MemPoolSetAttribute(pool, cu.MemPoolAttrReleaseThreshold, math.MaxUint64); err != nil {
			return 0, cmp.Or(err, api.MemPoolDestroy(pool))
		}
		return pool, nil
	}, func(api *cu.API, pool cu.Handle) error {
		// cuda.h allows destroying a pool that is in use, but driver 580 then crashes in a later call, from C too.
		return cmp.Or(c.freeSparesOf(pool), api.CtxSynchronize(), api.MemPoolDestroy(pool))
	})
	if err != nil {
		return nil, err
	}
	return &Pool{r}, nil
}

// Handle returns the CUmemoryPool.
func (p *Pool) Handle() Handle { return orZero(p).resource.exposed() }

// Usage returns the bytes that are allocated from the pool, and those that the pool has taken from the device.
func (p *Pool) Usage() (used, reserved uint64, err error) {
	err = orZero(p).resource.do(func(api *cu.API, pool cu.Handle) (err error) {
		if err := p.resource.context.freeSparesOf(pool); err != nil {
			return err
		}
		if used, err = api.MemPoolGetAttribute(pool, cu.MemPoolAttrUsedMemCurrent); err == nil {
			reserved, err = api.MemPoolGetAttribute(pool, cu.MemPoolAttrReservedMemCurrent)
		}
		return err
	})
	return used, reserved, err
}

// Trim waits for the context's queued work, and gives free memory back to the device, down to keep bytes.
func (p *Pool) Trim(keep uint64) error {
	return orZero(p).resource.do(func(api *cu.API, pool cu.Handle) error {
		return cmp.Or(p.resource.context.freeSparesOf(pool), api.CtxSynchronize(), api.MemPoolTrimTo(pool, keep))
	})
}

// Close waits for the context's queued work, closes the pool's buffers, and gives its memory back to the device.
func (p *Pool) Close() error { return orZero(p).resource.close() }

// AllocAsync allocates n elements from pool, and does not clear them. Work that is queued on stream afterwards
// may use the buffer. Another stream must first wait for this one, as must [Copy] if this one is [StreamNonBlocking].
func AllocAsync[T any](pool *Pool, n int, stream *Stream) (*Buffer[T], error) {
	size, err := bytesOf[T](n)
	if err != nil {
		return nil, err
	}
	made := new(struct { // One Go allocation serves both.
		buffer   Buffer[T]
		resource resource
	})
	b, r := &made.buffer, &made.resource
	if b.capture, err = orZero(pool).resource.allocate(r, size, stream); err != nil {
		return nil, err
	}
	b.region = region{resource: r, address: r.handle, size: size}
	return b, nil
}

// allocate makes buffer an allocation from the pool r. It returns the capture that the stream is part of.
func (r *resource) allocate(buffer *resource, size int, stream *Stream) (*capture, error) {
	if err := r.hold(); err != nil {
		return nil, err
	}
	defer r.leave()
	queue, err := stream.holdBeside(r)
	if err != nil {
		return nil, err
	}
	defer stream.leave()
	c, wanted := r.context, spareBlock{pool: r.handle, stream: queue, size: blockSize(size)}
	if buffer.handle = c.spares.take(wanted); buffer.handle == 0 {
		if err := c.route.MemAllocFromPoolAsync(&buffer.handle, wanted.size, r.handle, queue); err != nil {
			return nil, err
		}
	}
	buffer.context, buffer.owner, buffer.kind, buffer.free = c, r, "buffer", freePooledMemory
	capture := c.captureOn(queue)
	if capture != nil {
		buffer.free = nil // The memory exists only while the graph runs.
		capture.setAllocated(buffer, true)
	}
	r.owned.add(buffer)
	return capture, nil
}

var freePooledMemory = afterQueuedWork((*cu.API).MemFreeOnDefaultStream)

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
	return r.closeAsync(stream, b.region.size, b.capture)
}

func (r *resource) closeAsync(stream *Stream, size int, allocatedIn *capture) error {
	c, pool := r.context, r.owner
	if !pool.enter() {
		return r.closedError()
	}
	defer pool.leave()
	queue, err := stream.holdBeside(r)
	if err != nil {
		return err
	}
	defer stream.leave()
	if c.captureOn(queue) != allocatedIn {
		return refuse(ErrArgument, "a graph frees only what it allocates: call both AllocAsync and CloseAsync inside Capture, or both outside")
	}
	if !r.shut() {
		return r.closedError()
	}
	pool.owned.remove(r)
	if allocatedIn != nil {
		allocatedIn.setAllocated(r, false)
	}
	if stream != nil && stream.resource.context != c { // Closing that stream would not find c's spares.
		return c.route.MemFreeAsync(r.handle, queue)
	}
	return c.keepOrFree(spareBlock{pool: pool.handle, stream: queue, size: blockSize(size), address: r.handle})
}
