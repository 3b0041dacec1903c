package driver_test

import (
	"cmp"
	"errors"
	"io"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

func capturesGraphs(r *rig) {
	for _, flags := range []driver.StreamFlags{0, driver.StreamNonBlocking} {
		stream, addOne := must(r.context.NewStream(flags, 0)), r.kernel("add_one")
		counter, host := must(driver.Upload(r.context, ramp(0, 4))), must(driver.AllocHost[uint32](r.context, 4))
		wide := must(driver.Upload(r.context, make([]float64, 3)))
		graph := must(stream.Capture(func() (err error) {
			for range 10 {
				runtime.Gosched()
				err = cmp.Or(err, addOne.Launch(inOneBlock(4, stream), counter))
			}
			return cmp.Or(err, wide.FillAsync(3.14, stream), driver.CopyAsync(host, 0, counter, 0, 4, stream))
		}))
		r.equal(ramp(0, 4), must(counter.Download()))
		allocations := testing.AllocsPerRun(9, func() {
			if err := graph.Launch(stream); err != nil {
				r.Fatal(err)
			}
		})
		if !raceDetector {
			require.Zero(r, allocations)
		}
		r.ok(stream.Close())
		r.ok(graph.Launch(nil))
		r.ok(graph.Close())
		r.ok(r.context.Synchronize())
		r.equal(ramp(110, 4), host.Slice())
		r.equal([]float64{3.14, 3.14, 3.14}, must(wide.Download()))
	}
	r.ok(must(r.stream().Capture(func() error { return nil })).Launch(nil))
}

func capturesSeveralStreams(r *rig) {
	first, second, outside, event := r.stream(), r.stream(), r.stream(), must(r.context.NewEvent(driver.EventDisableTiming))
	addOne, a, b := r.kernel("add_one"), must(driver.Upload(r.context, ramp(0, 1))), must(driver.Upload(r.context, ramp(0, 1)))
	fork := func() error {
		return cmp.Or(event.Record(first), second.Wait(event), addOne.Launch(inOneBlock(1, second), a))
	}
	graph := must(first.Capture(func() error {
		return cmp.Or(fork(), addOne.Launch(inOneBlock(1, outside), b), event.Record(second), first.Wait(event))
	}))
	r.ok(outside.Synchronize())
	r.equal(ramp(1, 1), must(b.Download()))
	r.ok(b.Close())
	r.ok(graph.Launch(nil))
	r.equal(ramp(1, 1), must(a.Download()))
	r.fails(driver.ErrStreamCaptureUnjoined, errorOf(first.Capture(fork)))
	r.ok(a.Close())
	r.fails(driver.ErrClosed, graph.Launch(nil))
}

func capturesTemporaries(r *rig) {
	stream, pool, addOne := r.stream(), must(r.context.NewPool()), r.kernel("add_one")
	counter := must(driver.Upload(r.context, ramp(0, 4)))
	graph := must(stream.Capture(func() error {
		temporary := must(driver.AllocAsync[uint32](pool, 4, stream))
		r.fails(driver.ErrArgument, temporary.CloseAsync(nil))
		return cmp.Or(driver.CopyAsync(temporary, 0, counter, 0, 4, stream), addOne.Launch(inOneBlock(4, stream), temporary),
			driver.CopyAsync(counter, 0, temporary, 0, 4, stream), temporary.CloseAsync(stream))
	}))
	outer := must(driver.AllocAsync[uint32](pool, 4, stream))
	var leaked *driver.Buffer[uint32]
	r.fails(driver.ErrArgument, errorOf(stream.Capture(func() (err error) {
		r.fails(driver.ErrArgument, outer.CloseAsync(stream))
		leaked, err = driver.AllocAsync[uint32](pool, 4, stream)
		return err
	})))
	requireClosed(r, leaked)
	r.ok(cmp.Or(outer.CloseAsync(stream), pool.Close(), graph.Launch(stream), graph.Launch(stream), stream.Synchronize()))
	r.equal(ramp(2, 4), must(counter.Download()))
}

func survivesFailedCaptures(r *rig) {
	stream, buffer := must(r.context.NewStream(0, 0)), must(driver.Alloc[uint32](r.context, 1))
	fill := func() error { return buffer.FillAsync(5, stream) }
	r.fails(io.EOF, errorOf(stream.Capture(func() error { return cmp.Or(fill(), io.EOF) })))
	require.Panics(r, func() { _, _ = stream.Capture(func() error { panic(fill()) }) })
	r.fails(driver.ErrStreamCaptureUnsupported, errorOf(stream.Capture(stream.Synchronize)))
	r.fails(driver.ErrStreamCaptureImplicit, errorOf(stream.Capture(func() error { return buffer.Fill(0) })))
	r.fails(driver.ErrStreamCaptureInvalidated, errorOf(stream.Capture(func() error { _ = r.context.Synchronize(); return nil })))
	require.Error(r, errorOf(stream.Capture(func() error { return errorOf(stream.Capture(fill)) })))
	r.fails(driver.ErrBusy, errorOf(stream.Capture(r.context.Close)))
	r.fails(driver.ErrBusy, errorOf(stream.Capture(r.driver.Close)))
	r.fails(driver.ErrArgument, errorOf(r.context.DefaultStream().Capture(fill)))
	r.fails(driver.ErrArgument, errorOf(stream.Capture(nil)))

	graph := must(stream.Capture(fill))
	r.fails(driver.ErrArgument, graph.Launch(must(must(r.device.NewContext(0)).NewStream(0, 0))))
	r.Log("a graph's launch inside a capture:", errorOf(stream.Capture(func() error { return graph.Launch(stream) })))
	r.ok(graph.Launch(stream))
	r.equal([]uint32{5}, must(buffer.Download()))
}

func graphsNoticeClosedObjects(r *rig) {
	for victim := range 7 {
		sibling, stream := must(r.device.PrimaryContext()), r.stream()
		module, host := must(r.context.LoadModule(kernelsPTX)), must(driver.AllocHost[uint32](r.context, 4))
		buffer := func(c *driver.Context) *driver.Buffer[uint32] { return must(driver.Upload(c, ramp(0, 4))) }
		addOne, argument, filled, copied, raw, siblings := must(module.Function("add_one")), buffer(r.context), buffer(r.context), buffer(r.context), buffer(r.context), buffer(sibling)
		r.ok(addOne.Launch(inOneBlock(4, stream), argument)) // The next launch would skip most checks.
		graph := must(stream.Capture(func() error {
			return cmp.Or(addOne.Launch(inOneBlock(4, stream), argument), addOne.Launch(inOneBlock(4, stream), siblings), filled.FillAsync(1, stream),
				driver.CopyAsync(host, 0, copied, 0, 4, stream), r.context.Call("cuMemsetD32Async", raw, 1, 4, stream))
		}))
		r.ok(graph.Launch(stream))
		r.ok([]io.Closer{module, argument, filled, copied, host, raw, sibling}[victim].Close())
		r.fails(driver.ErrClosed, graph.Launch(stream))
		r.ok(cmp.Or(r.context.Synchronize(), graph.Close()))
	}
}

func closesDuringCapture(r *rig) {
	stream, kept := r.stream(), must(driver.Upload(r.context, ramp(0, 1)))
	unused, module, sibling := must(driver.Alloc[byte](r.context, 1)), must(r.context.LoadModule(kernelsPTX)), must(r.device.PrimaryContext())
	must(driver.AllocHost[byte](sibling, 1))
	addOne := must(module.Function("add_one"))
	graph := must(stream.Capture(func() error { return errors.Join(kept.FillAsync(9, stream), unused.Close(), sibling.Close()) }))
	r.fails(driver.ErrClosed, errorOf(stream.Capture(func() error { return errors.Join(addOne.Launch(inOneBlock(1, stream), kept), module.Close()) })))
	must(stream.Capture(stream.Close))
	r.ok(graph.Launch(nil))
	r.equal([]uint32{9}, must(kept.Download()))
}

// closesUnderGraphs closes things while others capture, launch graphs and use a pool.
func closesUnderGraphs(r *rig) {
	for round := range 4 {
		c := must(r.device.PrimaryContext())
		module, pool, buffer, first := must(c.LoadModule(kernelsPTX)), must(c.NewPool()), must(driver.Alloc[uint32](c, 4)), must(c.NewStream(driver.StreamNonBlocking, 0))
		addOne := must(module.Function("add_one"))
		step := func(stream *driver.Stream) error {
			temporary, err := driver.AllocAsync[uint32](pool, 4, stream)
			if err != nil {
				return err
			}
			return cmp.Or(addOne.Launch(inOneBlock(4, stream), buffer), temporary.FillAsync(0, stream), temporary.CloseAsync(stream))
		}
		shared := must(first.Capture(func() error { return addOne.Launch(inOneBlock(4, first), buffer) }))
		var started, finished sync.WaitGroup
		started.Add(8)
		for range 8 {
			stream := must(c.NewStream(driver.StreamNonBlocking, 0))
			finished.Go(func() {
				var err error
				for i := 0; err == nil; i++ {
					own, captureErr := stream.Capture(func() error { return step(stream) })
					if err = cmp.Or(captureErr, own.Launch(stream), own.Close(), shared.Launch(stream), step(stream)); i == 0 {
						started.Done()
					}
					runtime.Gosched()
				}
				assert.ErrorIs(r, err, driver.ErrClosed)
			})
		}
		started.Wait()
		r.ok([]io.Closer{buffer, module, pool, shared}[round].Close())
		finished.Wait()
		r.ok(cmp.Or(c.Synchronize(), c.Close()))
	}
}
