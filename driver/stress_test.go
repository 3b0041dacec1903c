package driver_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/driver"
)

// survivesEverythingAtOnce mixes every operation of pools, graphs and Close from many goroutines. Each goroutine
// counts the kernels that it has run, and the GPU must agree. No call may fail, except on a shared object that
// another goroutine has closed.
func survivesEverythingAtOnce(r *rig) {
	common := &commonObjects{}
	common.pool.Store(must(r.context.NewPool()))
	common.buffer.Store(must(driver.Alloc[uint32](r.context, 1)))
	common.module.Store(must(r.context.LoadModule(kernelsPTX)))
	var workers []*stressWorker
	var loops []func() error
	for id := range 16 {
		w := newStressWorker(r, common, id)
		workers = append(workers, w)
		loops = append(loops, w.step)
	}
	r.repeat(loops...)
	for _, w := range workers {
		r.ok(w.checkCount())
	}
}

// commonObjects are used by all workers, and any worker may replace and close one.
type commonObjects struct {
	pool   atomic.Pointer[driver.Pool]
	buffer atomic.Pointer[driver.Buffer[uint32]]
	module atomic.Pointer[driver.Module]
	graph  atomic.Pointer[driver.Graph]
}

type stressWorker struct {
	*rig
	common  *commonObjects
	random  *rand.Rand
	flags   driver.StreamFlags
	stream  *driver.Stream
	pool    *driver.Pool
	addOne  *driver.Function
	counter *driver.Buffer[uint32]
	count   uint32 // What counter must hold once the stream is done.
}

func newStressWorker(r *rig, common *commonObjects, id int) *stressWorker {
	flags := driver.StreamNonBlocking
	if id%4 == 0 {
		flags = 0
	}
	return &stressWorker{
		rig: r, common: common, random: rand.New(rand.NewPCG(1, uint64(id))), flags: flags,
		stream: must(r.context.NewStream(flags, 0)), pool: must(r.context.NewPool()),
		addOne: r.kernel("add_one"), counter: must(driver.Upload(r.context, ramp(0, 1))),
	}
}

func (w *stressWorker) step() error {
	operations := []func() error{
		w.runPooledStep, w.runGraph, w.runGraphOfTwoStreams, w.discardCapture, w.closeInsideCapture, w.checkCount,
		w.replaceOwnObjects, w.allocateAndClose, w.useAnotherContext, w.useCommonObjects, w.replaceCommonObject,
		w.context.Synchronize,
		func() error { return w.pool.Trim(0) },
		func() error { _, _, err := w.pool.Usage(); return err },
	}
	choice := w.random.IntN(len(operations))
	if err := operations[choice](); err != nil {
		return fmt.Errorf("operation %d: %w", choice, err)
	}
	return nil
}

// increment adds one to the counter by way of a temporary, so a temporary that is shared by mistake spoils the count.
func (w *stressWorker) increment(stream *driver.Stream) error {
	temporary, err := driver.AllocAsync[uint32](w.pool, 1<<w.random.IntN(18), stream)
	if err != nil {
		return err
	}
	return cmp.Or(
		driver.CopyAsync(temporary, 0, w.counter, 0, 1, stream),
		w.addOne.Launch(inOneBlock(1, stream), temporary),
		driver.CopyAsync(w.counter, 0, temporary, 0, 1, stream),
		temporary.CloseAsync(stream))
}

func (w *stressWorker) runPooledStep() error {
	w.count++
	return w.increment(w.stream)
}

// captureAndRun launches work's graph twice, and closes it while the launches may still be queued.
func (w *stressWorker) captureAndRun(work func() error) error {
	graph, err := w.stream.Capture(work)
	if err != nil {
		return err
	}
	w.count += 2
	return cmp.Or(graph.Launch(w.stream), graph.Launch(w.stream), graph.Close())
}

func (w *stressWorker) runGraph() error {
	return w.captureAndRun(func() error { return w.increment(w.stream) })
}

func (w *stressWorker) runGraphOfTwoStreams() error {
	second, event := must(w.context.NewStream(w.flags, 0)), must(w.context.NewEvent(driver.EventDisableTiming))
	err := w.captureAndRun(func() error {
		return cmp.Or(event.Record(w.stream), second.Wait(event), w.increment(second), event.Record(second), w.stream.Wait(event))
	})
	return cmp.Or(err, second.Close(), event.Close())
}

func (w *stressWorker) discardCapture() error {
	_, err := w.stream.Capture(func() error {
		return cmp.Or(w.increment(w.stream), errorOf(driver.AllocAsync[byte](w.pool, 1, w.stream)), w.context.Synchronize())
	})
	if !errors.Is(err, driver.ErrStreamCaptureUnsupported) {
		return fmt.Errorf("Synchronize inside Capture gave %w", err)
	}
	return nil
}

func (w *stressWorker) closeInsideCapture() error {
	return w.captureAndRun(func() error {
		return cmp.Or(w.addOne.Launch(inOneBlock(1, w.stream), w.counter), w.allocateAndClose())
	})
}

func (w *stressWorker) checkCount() error {
	if err := w.stream.SynchronizeContext(w.Context()); err != nil {
		return err
	}
	got, err := w.counter.Download()
	if err == nil && got[0] != w.count {
		return fmt.Errorf("the GPU counted %d kernels, not %d", got[0], w.count)
	}
	return err
}

func (w *stressWorker) replaceOwnObjects() error {
	must(driver.AllocAsync[byte](w.pool, 100, w.stream)) // The pool must close it.
	err := cmp.Or(w.stream.Synchronize(), w.stream.Close(), w.pool.Close())
	w.stream, w.pool = must(w.context.NewStream(w.flags, 0)), must(w.context.NewPool())
	return err
}

func (w *stressWorker) allocateAndClose() (err error) {
	for _, object := range []io.Closer{
		must(driver.Alloc[byte](w.context, 1<<w.random.IntN(22))),
		must(driver.AllocHost[byte](w.context, 16)),
		must(driver.AllocArray[byte](w.context, driver.ArrayDescriptor{Width: 16, Format: driver.FormatUint8, Channels: 1})),
		must(w.context.NewPool()),
	} {
		err = cmp.Or(err, object.Close())
	}
	return err
}

func (w *stressWorker) useAnotherContext() error {
	sibling := must(w.device.PrimaryContext())
	stream := must(sibling.NewStream(driver.StreamNonBlocking, 0))
	buffer := must(driver.AllocAsync[uint32](must(sibling.NewPool()), 4, stream))
	graph, err := stream.Capture(func() error { return buffer.FillAsync(1, stream) })
	return cmp.Or(err, graph.Launch(stream), sibling.Close())
}

func (w *stressWorker) useCommonObjects() error {
	work := func() error {
		kernel, err := w.common.module.Load().Function("add_one")
		if err != nil {
			return err
		}
		temporary, err := driver.AllocAsync[uint32](w.common.pool.Load(), 1, w.stream)
		if err != nil {
			return err
		}
		config := inOneBlock(1, w.stream)
		return cmp.Or(kernel.Launch(config, temporary), kernel.Launch(config, w.common.buffer.Load()), temporary.CloseAsync(w.stream))
	}
	graph, err := w.stream.Capture(work)
	return errors.Join(
		unlessClosed(err),
		unlessClosed(w.common.graph.Swap(graph).Close()),
		unlessClosed(work()),
		unlessClosed(w.common.graph.Load().Launch(w.stream)))
}

func (w *stressWorker) replaceCommonObject() error {
	switch w.random.IntN(3) {
	case 0:
		return w.common.pool.Swap(must(w.context.NewPool())).Close()
	case 1:
		return w.common.buffer.Swap(must(driver.Alloc[uint32](w.context, 1))).Close()
	default:
		return w.common.module.Swap(must(w.context.LoadModule(kernelsPTX))).Close()
	}
}

func unlessClosed(err error) error {
	if errors.Is(err, driver.ErrClosed) {
		return nil
	}
	return err
}
