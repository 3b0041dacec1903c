package driver_test

import (
	"cmp"
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

// stall keeps a stream busy until the returned function is called.
func (r *rig) stall(stream *driver.Stream) (resume func()) {
	flag, kernel := must(driver.AllocMapped[uint32](r.context, 1)), r.kernel("stall_until_flag")
	isSet := &flag.Slice()[0]
	atomic.StoreUint32(isSet, 0)
	r.ok(kernel.Launch(inOneBlock(1, stream), flag))
	resume = func() { atomic.StoreUint32(isSet, 1) }
	r.Cleanup(resume)
	return resume
}

func waitsWithContexts(r *rig) {
	spin, host := r.kernel("spin"), must(driver.AllocHost[uint32](r.context, 1))
	buffer := must(driver.Alloc[uint32](r.context, 1))
	polled, blocking := must(r.context.NewEvent(0)), must(r.context.NewEvent(driver.EventBlockingSync))
	var value uint32
	for _, stream := range []*driver.Stream{r.stream(), r.context.DefaultStream()} {
		for _, wait := range []func(context.Context) error{stream.SynchronizeContext, polled.SynchronizeContext, blocking.SynchronizeContext} {
			value++
			r.ok(cmp.Or(spin.Launch(inOneBlock(1, stream), manyCycles), buffer.FillAsync(value, stream),
				driver.CopyAsync(host, 0, buffer, 0, 1, stream), polled.Record(stream), blocking.Record(stream)))
			r.ok(wait(r.Context()))
			r.equal([]uint32{value}, host.Slice())
		}
	}

	stream := r.stream()
	r.fails(driver.ErrStreamCaptureUnsupported, errorOf(stream.Capture(func() error { return stream.SynchronizeContext(r.Context()) })))
	r.fails(driver.ErrBusy, errorOf(stream.Capture(func() error { return cmp.Or(polled.Record(stream), polled.SynchronizeContext(r.Context())) })))
}

func cancelsWaits(r *rig) {
	stream := r.stream()
	polled, blocking := must(r.context.NewEvent(0)), must(r.context.NewEvent(driver.EventBlockingSync))
	resume := r.stall(stream)
	r.ok(cmp.Or(polled.Record(stream), blocking.Record(stream)))
	for _, wait := range []func(context.Context) error{stream.SynchronizeContext, polled.SynchronizeContext, blocking.SynchronizeContext} {
		limited, cancel := context.WithTimeout(r.Context(), 10*time.Millisecond)
		r.fails(context.DeadlineExceeded, wait(limited))
		cancel()
		r.fails(driver.ErrArgument, wait(nil))
	}
	r.ok(blocking.Close()) // It does not wait for the cancelled wait.

	time.AfterFunc(10*time.Millisecond, resume)
	r.ok(polled.SynchronizeContext(r.Context()))
	r.ok(stream.SynchronizeContext(r.Context()))
}

func survivesManyCancelledWaits(r *rig) {
	stream := r.stream()
	resume := r.stall(stream)
	before := runtime.NumGoroutine()
	for range 100 {
		limited, cancel := context.WithTimeout(r.Context(), time.Millisecond)
		r.fails(context.DeadlineExceeded, stream.SynchronizeContext(limited))
		cancel()
	}
	require.Less(r, runtime.NumGoroutine(), before+60, "each has a thread")
	resume()
	r.ok(stream.SynchronizeContext(r.Context()))
}
