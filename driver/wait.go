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

// maxSleepers limits those threads, and further waits poll. A cancelled wait keeps its thread until the GPU is done,
// so a loop with a short timeout could otherwise reach Go's limit of 10,000 threads, which ends the program.
const maxSleepers = 128

// SynchronizeContext waits for the work that is now queued on the stream, and returns a kernel's fault if there was
// one. Unlike [Stream.Synchronize] it leaves the processor idle, and so returns some tens of microseconds later.
//
// If ctx ends first, it returns ctx's error. The work goes on: a GPU cannot cancel it.
func (s *Stream) SynchronizeContext(ctx context.Context) error {
	if done, err := s.Done(); done || err != nil {
		return err
	}
	if err := checkContext(ctx); err != nil {
		return err
	}
	c := s.resource.context
	if err := c.own.hold(); err != nil {
		return err
	}
	var event *sharedEvent
	err := s.observe(func(api *cu.API, stream cu.Handle) error { // Its turn keeps the event out of any capture.
		handle, err := api.EventCreate(uint32(EventBlockingSync | EventDisableTiming))
		if err != nil {
			return err
		}
		if err := api.EventRecord(handle, stream); err != nil {
			return cmp.Or(err, api.EventDestroy(handle))
		}
		event = newSharedEvent(handle, EventBlockingSync)
		return nil
	})
	if err != nil {
		c.own.leave()
		return err
	}
	return c.awaitAndRelease(ctx, event)
}

// SynchronizeContext is [Stream.SynchronizeContext] for the recorded work. It is most prompt for an event with the flag
// [EventBlockingSync]. Any other event is polled, which can add a millisecond or an eighth of the wait, up to 20 ms.
func (e *Event) SynchronizeContext(ctx context.Context) error {
	if done, err := e.Done(); done || err != nil {
		return err
	}
	if err := checkContext(ctx); err != nil {
		return err
	}
	if err := e.resource.hold(); err != nil {
		return err
	}
	c := e.resource.context
	err := c.own.hold()
	if err == nil {
		e.shared.users.Add(1)
	}
	e.resource.leave()
	if err != nil {
		return err
	}
	return c.awaitAndRelease(ctx, e.shared)
}

func checkContext(ctx context.Context) error {
	if ctx == nil {
		return refuse(ErrArgument, "the context.Context is nil")
	}
	return ctx.Err()
}

// sharedEvent is a CUevent that its last user destroys. So Event.Close need not wait for a cancelled wait to end.
type sharedEvent struct {
	handle cu.Handle
	flags  EventFlags
	users  atomic.Int32
}

func newSharedEvent(handle cu.Handle, flags EventFlags) *sharedEvent {
	e := &sharedEvent{handle: handle, flags: flags}
	e.users.Store(1)
	return e
}

func (e *sharedEvent) release(api *cu.API) error {
	if e.users.Add(-1) > 0 {
		return nil
	}
	return api.EventDestroy(e.handle)
}

// awaitAndRelease waits for an event. The caller is one of its users, and holds c.own. Both of those end when the
// driver is done with the event, which may be after awaitAndRelease has returned.
func (c *Context) awaitAndRelease(ctx context.Context, event *sharedEvent) error {
	release := func() error {
		defer c.own.leave()
		return c.in(event.release)
	}
	if sleepers.Add(1) > maxSleepers || event.flags&EventBlockingSync == 0 {
		sleepers.Add(-1)
		return cmp.Or(c.poll(ctx, event.handle), release())
	}

	result := make(chan error, 1)
	go func() {
		err := c.in(func(api *cu.API) error { return api.EventSynchronize(event.handle) })
		sleepers.Add(-1)
		result <- cmp.Or(err, release())
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// poll asks for an event's state, less and less often.
func (c *Context) poll(ctx context.Context, event cu.Handle) error {
	const longestPause = 20 * time.Millisecond
	start := time.Now()
	for {
		done, err := readiness(c.in(func(api *cu.API) error { return api.EventQuery(event) }))
		if done || err != nil {
			return err
		}
		select {
		case <-time.After(min(time.Since(start)/8, longestPause)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
