package driver

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// A wait without spinning is a cuEventSynchronize on an event with EventBlockingSync, made by another goroutine so
// that the caller can give up. A host function (cuLaunchHostFunc) would need no thread, but cuda.h says that it is
// never called after a kernel's fault, and it holds up the stream's later work.

// sleepers counts the threads that are asleep in the driver for SynchronizeContext.
var sleepers atomic.Int32

// maxSleepers limits those threads, and further waits poll. A cancelled wait keeps its thread and its event until the
// GPU is done, and with driver 580 cuEventRecord blocked once 56 such events were pending on one stream.
const maxSleepers = 48

// SynchronizeContext waits for the work that is now queued on the stream, and returns a kernel's fault if there was
// one. Unlike [Stream.Synchronize] it leaves the processor idle, and so returns some tens of microseconds later.
//
// If ctx ends first, it returns ctx's error. The work goes on: a GPU cannot cancel it.
func (s *Stream) SynchronizeContext(ctx context.Context) error { return await(ctx, s.Done, s.sleep) }

func (s *Stream) sleep() error {
	return s.resource.context.own.do(func(api *cu.API, _ cu.Handle) error {
		event, err := api.EventCreate(uint32(EventBlockingSync | EventDisableTiming))
		if err != nil {
			return err
		}
		// observe waits until the stream is not being captured, so the event is really recorded, and not put into a graph.
		err = s.observe(func(api *cu.API, stream cu.Handle) error { return api.EventRecord(event, stream) })
		if err == nil {
			err = api.EventSynchronize(event)
		}
		return cmp.Or(err, api.EventDestroy(event))
	})
}

// SynchronizeContext is like [Stream.SynchronizeContext], but waits for the work that the event has recorded. It returns
// soonest if the event has the flag [EventBlockingSync]. Any other event is polled, so the call can return late: by about
// a millisecond, or by an eighth of the time that it has waited, but by no more than 20 ms.
func (e *Event) SynchronizeContext(ctx context.Context) error {
	if orZero(e).flags&EventBlockingSync == 0 {
		return await(ctx, e.Done, nil)
	}
	return await(ctx, e.Done, e.sleep)
}

// sleep blocks in cuEventSynchronize. It keeps the CUevent alive through e.users and not through resource.hold, because
// it goes on after SynchronizeContext was cancelled, and Event.Close must not have to wait for it.
func (e *Event) sleep() error {
	return e.resource.context.own.do(func(api *cu.API, _ cu.Handle) error {
		if err := e.resource.hold(); err != nil {
			return err
		}
		e.users.Add(1)
		e.resource.leave()
		return cmp.Or(api.EventSynchronize(e.resource.handle), e.release(api, e.resource.handle))
	})
}

// await waits until the GPU's work is complete or ctx is done. The function done reports whether the work is complete, and
// sleep blocks until it is. await runs sleep on another goroutine. If sleep is nil, or maxSleepers threads are
// asleep already, it polls done instead, at growing intervals.
func await(ctx context.Context, done func() (bool, error), sleep func() error) error {
	const longestPause = 20 * time.Millisecond
	start := time.Now()
	for {
		if isDone, err := done(); isDone || err != nil {
			return err
		}
		if err := checkContext(ctx); err != nil {
			return err
		}
		var slept chan error
		var paused <-chan time.Time
		if sleep != nil && addSleeper() {
			slept = make(chan error, 1)
			go func() {
				defer sleepers.Add(-1)
				slept <- sleep()
			}()
		} else {
			paused = time.After(min(time.Since(start)/8, longestPause))
		}
		select {
		case err := <-slept:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-paused:
		}
	}
}

func addSleeper() bool {
	if sleepers.Add(1) > maxSleepers {
		sleepers.Add(-1)
		return false
	}
	return true
}

func checkContext(ctx context.Context) error {
	if ctx == nil {
		return refuse(ErrArgument, "the context.Context is nil")
	}
	return ctx.Err()
}
