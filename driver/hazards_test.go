package driver_test

import (
	"cmp"
	"errors"
	"flag"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
)

// These scenarios are ordinary uses of pools and graphs that crash driver 580, or fill its memory, unless the package takes care.

var stressTime = flag.Duration("stress", 0, "how long each concurrent scenario runs: by default 1s on a GPU and 100ms on the double")

// large is more memory than Close leaves unfreed during a capture, and well below the double's 1 GiB.
const large = 260 << 20

// repeat calls each function in a loop of its own, at least once, until the time is up or one fails.
func (r *rig) repeat(functions ...func() error) {
	r.Helper()
	duration := cmp.Or(*stressTime, time.Second)
	if r.probe != nil {
		duration = cmp.Or(*stressTime, 100*time.Millisecond)
	}
	end := time.Now().Add(duration)
	rounds := make([]int, len(functions))
	var group sync.WaitGroup
	for i, function := range functions {
		group.Go(func() {
			for rounds[i] == 0 || time.Now().Before(end) && !r.Failed() {
				rounds[i]++
				assert.NoError(r, function())
				runtime.Gosched()
			}
		})
	}
	group.Wait()
	r.Log("rounds:", rounds)
}

// capturer returns a function that captures some launches on a stream of its own, and closes the graph.
func (r *rig) capturer(flags driver.StreamFlags, launches int) func() error {
	stream := must(r.context.NewStream(flags, 0))
	addOne, counter := r.kernel("add_one"), must(driver.Alloc[uint32](r.context, 1))
	return func() error {
		graph, err := stream.Capture(func() (err error) {
			for range launches {
				err = cmp.Or(err, addOne.Launch(inOneBlock(1, stream), counter))
				runtime.Gosched()
			}
			return err
		})
		if err != nil {
			return err
		}
		return graph.Close()
	}
}

// hasFree checks that the device has about as much free memory as it had before.
func (r *rig) hasFree(before uint64) {
	r.Helper()
	require.Greater(r, must(r.context.FreeMemory())+large/2, before)
}

func closesPoolsBesideCaptures(r *rig) {
	stream := r.stream()
	r.repeat(r.capturer(driver.StreamNonBlocking, 1), func() error {
		pool := must(r.context.NewPool())
		for range 8 {
			must(driver.AllocAsync[int32](pool, 100, stream))
		}
		return cmp.Or(must(driver.AllocAsync[int32](pool, 100, stream)).Close(), pool.Close())
	})
}

func waitsBesideCaptures(r *rig) {
	pool, sibling := must(r.context.NewPool()), must(r.device.PrimaryContext())
	r.repeat(r.capturer(driver.StreamNonBlocking, 1), r.capturer(0, 20),
		r.context.Synchronize, sibling.Synchronize, func() error { return pool.Trim(0) })
}

// The blocking stream joins the capture of the other, and so excludes the default stream from then on.
func waitsForCapturedStreams(r *rig) {
	first, second, event := r.stream(), must(r.context.NewStream(0, 0)), must(r.context.NewEvent(0))
	empty := r.kernel("empty")
	capture := func() error {
		graph, err := first.Capture(func() error {
			err := cmp.Or(event.Record(first), second.Wait(event), empty.Launch(inOneBlock(1, second)))
			assert.ErrorIs(r, event.Synchronize(), driver.ErrBusy)
			runtime.Gosched()
			return cmp.Or(err, event.Record(second), first.Wait(event))
		})
		return cmp.Or(err, graph.Close())
	}
	r.repeat(capture, first.Synchronize, second.Synchronize,
		func() error { return errorOf(first.Done()) },
		func() error { return second.SynchronizeContext(r.Context()) },
		func() error { return empty.Launch(inOneBlock(1, nil)) })
}

func copiesBesideBlockingCaptures(r *rig) {
	addOne, counter, scratch := r.kernel("add_one"), must(driver.Upload(r.context, ramp(0, 1))), must(driver.Alloc[uint32](r.context, 4))
	launches := 0
	r.repeat(r.capturer(0, 1), r.capturer(0, 5),
		func() error { launches++; return addOne.Launch(inOneBlock(1, nil), counter) },
		func() error { return cmp.Or(scratch.Fill(1), errorOf(scratch.Download())) },
		func() error { return errorOf(r.context.DefaultStream().Done()) })
	r.equal(ramp(launches, 1), must(counter.Download()))
}

func freesBesideOverlappingCaptures(r *rig) {
	var loops []func() error
	for range 4 {
		loops = append(loops, r.capturer(driver.StreamNonBlocking, 50))
	}
	before := must(r.context.FreeMemory())
	r.repeat(append(loops, func() error {
		buffer, err := driver.Alloc[byte](r.context, large)
		if err != nil {
			return err
		}
		err = buffer.Close()
		assert.Greater(r, must(r.context.FreeMemory())+large, before, "Close left the memory allocated")
		return err
	})...)
}

// The capture's function waits for another goroutine's Close, so that Close must not wait for the capture.
func closesForAWaitingCapture(r *rig) {
	stream, other := r.stream(), r.stream()
	small, own := must(driver.Alloc[byte](r.context, 1)), must(driver.Alloc[byte](r.context, large))
	before := must(r.context.FreeMemory()) + large
	must(stream.Capture(func() error {
		closed := make(chan error)
		go func() { closed <- small.Close() }()
		return cmp.Or(<-closed, own.Close(), errorOf(other.Capture(func() error { return nil })))
	}))
	r.hasFree(before)
}

func closesAsyncBesideAFullQueue(r *rig) {
	busy, idle, pool, wait := r.stream(), r.stream(), must(r.context.NewPool()), r.kernel("wait_for_flag")
	flag := must(driver.AllocMapped[uint32](r.context, 1))
	isSet := &flag.Slice()[0]
	// An earlier launch of the same kernel used the temporary. The blocked launch does not.
	temporary := must(driver.AllocAsync[uint32](pool, 1, idle))
	r.ok(temporary.FillAsync(1, idle))
	for range 2 {
		r.ok(wait.Launch(inOneBlock(1, idle), temporary))
	}
	r.ok(idle.Synchronize())

	atomic.StoreUint32(isSet, 0)
	var launches atomic.Int64
	var group sync.WaitGroup
	defer group.Wait()
	defer atomic.StoreUint32(isSet, 1)
	mapped := must(flag.Mapped())
	group.Go(func() {
		for atomic.LoadUint32(isSet) == 0 {
			launches.Add(1)
			assert.NoError(r, wait.Launch(inOneBlock(1, busy), mapped))
		}
	})
	for last := int64(0); last == 0 || last != launches.Load(); time.Sleep(50 * time.Millisecond) {
		last = launches.Load()
	}

	closed := make(chan error, 1)
	group.Go(func() { closed <- temporary.CloseAsync(idle) })
	select {
	case err := <-closed:
		r.ok(err)
	case <-time.After(5 * time.Second):
		r.Error("CloseAsync waits for another stream")
	}
}

func failedAllocationKeepsNothing(r *rig) {
	pool, stream, before := must(r.context.NewPool()), r.stream(), must(r.context.FreeMemory())
	r.fails(driver.ErrOutOfMemory, errorOf(driver.AllocAsync[byte](pool, int(before+before/8), stream)))
	r.hasFree(before)
}

// graphWithTemporary captures a graph that allocates size bytes. With raw, it does so as another library would.
func (r *rig) graphWithTemporary(stream *driver.Stream, size int, raw bool) *driver.Graph {
	pool := must(r.context.NewPool())
	return must(stream.Capture(func() error {
		if !raw {
			return must(driver.AllocAsync[byte](pool, size, stream)).CloseAsync(stream)
		}
		var address driver.DevicePointer
		r.ok(r.context.Call("cuMemAllocFromPoolAsync", &address, size, pool, stream))
		return r.context.Call("cuMemFreeAsync", address, stream)
	}))
}

func closedGraphKeepsNothing(r *rig) {
	for _, raw := range []bool{false, true} {
		stream, before := r.stream(), must(r.context.FreeMemory())
		graph := r.graphWithTemporary(stream, large, raw)
		r.ok(graph.Launch(stream))
		require.Less(r, must(r.context.FreeMemory()), before-large/2)
		r.ok(graph.Close())
		r.hasFree(before)
	}
}

func oversizedGraphKeepsNothing(r *rig) {
	stream, atStart := r.stream(), must(r.context.FreeMemory())
	graph := r.graphWithTemporary(stream, int(atStart)-large, false)
	obstacle := must(driver.Alloc[byte](r.context, 2*large))
	r.fails(driver.ErrOutOfMemory, graph.Launch(stream))
	r.ok(errors.Join(obstacle.Close(), graph.Close()))
	r.hasFree(atStart)
}

func refusesTemporariesOnOtherStreams(r *rig) {
	stream, other, pool, addOne := r.stream(), r.stream(), must(r.context.NewPool()), r.kernel("add_one")
	counter := must(driver.Upload(r.context, ramp(0, 1)))
	r.ok(addOne.Launch(inOneBlock(1, nil), counter)) // The next launch could be a quick one.
	must(stream.Capture(func() error {
		temporary := must(driver.AllocAsync[uint32](pool, 1, stream))
		for _, wrong := range []*driver.Stream{nil, other} {
			r.fails(driver.ErrArgument, addOne.Launch(inOneBlock(1, wrong), temporary))
			r.fails(driver.ErrArgument, addOne.Launch(inOneBlock(1, wrong), must(temporary.View(0, 1))))
			r.fails(driver.ErrArgument, temporary.FillAsync(1, wrong))
			r.fails(driver.ErrArgument, driver.CopyAsync(counter, 0, temporary, 0, 1, wrong))
			r.fails(driver.ErrArgument, r.context.Call("cuMemsetD32Async", temporary, 1, 1, wrong))
		}
		r.fails(driver.ErrArgument, temporary.Fill(1))
		r.fails(driver.ErrArgument, errorOf(temporary.Download()))
		r.fails(driver.ErrArgument, other.Uses(temporary))
		r.fails(driver.ErrArgument, errorOf(other.Capture(func() error { return temporary.FillAsync(1, other) })))
		return cmp.Or(stream.Uses(temporary), temporary.CloseAsync(stream))
	}))
	r.equal(ramp(1, 1), must(counter.Download()))
}

func graphsNoticeDeclaredMemory(r *rig) {
	stream, buffer := r.stream(), must(driver.Alloc[uint32](r.context, 1))
	step := func() error { // As a library would, it gives the driver a raw pointer.
		return cmp.Or(stream.Uses(buffer), r.context.Call("cuMemsetD32Async", buffer.Pointer(), 7, 1, stream.Handle()))
	}
	r.ok(step())
	graph := must(stream.Capture(step))
	r.ok(graph.Launch(stream))
	r.ok(buffer.Close())
	r.fails(driver.ErrClosed, graph.Launch(stream))

	r.fails(driver.ErrClosed, stream.Uses(buffer))
	r.fails(driver.ErrArgument, stream.Uses(nil))
	r.fails(driver.ErrArgument, stream.Uses(must(driver.Alloc[byte](must(r.device.NewContext(0)), 1))))
}
