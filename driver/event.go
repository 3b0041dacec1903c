package driver

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Event marks a point in a stream, to wait for or to time.
type Event struct {
	resource *resource
	flags    EventFlags
	// users is a reference count: 1 for the Event until it is closed, plus 1 for each running call of Event.sleep.
	// Event.release destroys the CUevent when the count reaches 0.
	users      atomic.Int32
	capturedIn atomic.Pointer[capture] // The capture in which it was last recorded, if any.
}

// EventFlags are CUevent_flags.
type EventFlags uint32

// The flags of an event.
const (
	EventBlockingSync  EventFlags = 1 // Synchronize sleeps, and does not spin.
	EventDisableTiming EventFlags = 2 // The event is cheaper, and Since fails.
)

// NewEvent creates an event.
func (c *Context) NewEvent(flags EventFlags) (*Event, error) {
	e := &Event{flags: flags}
	e.users.Store(1)
	r, err := c.create(disposal{kind: "event", free: e.release}, func(api *cu.API) (cu.Handle, error) {
		return api.EventCreate(uint32(flags))
	})
	if err != nil {
		return nil, err
	}
	e.resource = r
	return e, nil
}

func (e *Event) release(api *cu.API, handle cu.Handle) error {
	if e.users.Add(-1) > 0 {
		return nil
	}
	return api.EventDestroy(handle)
}

// Handle returns the CUevent.
func (e *Event) Handle() Handle { return orZero(e).resource.exposed() }

// Record makes the event stand for the work that is now queued on stream.
func (e *Event) Record(stream *Stream) error {
	return orZero(e).resource.doOn(stream, func(api *cu.API, q queue) error {
		e.capturedIn.Store(q.capture)
		return api.EventRecord(e.resource.handle, q.handle)
	})
}

// Synchronize waits for the recorded work, and returns a kernel's fault if there was one.
func (e *Event) Synchronize() error { return e.observe((*cu.API).EventSynchronize) }

// Done reports, without waiting, whether the recorded work is complete.
func (e *Event) Done() (bool, error) { return readiness(e.observe((*cu.API).EventQuery)) }

// observe makes a call that waits for the event or asks whether it is done.
func (e *Event) observe(call func(*cu.API, cu.Handle) error) error {
	if err := e.checkNotCaptured(); err != nil {
		return err
	}
	return orZero(e).resource.do(call)
}

// checkNotCaptured returns an error if the event was recorded in a capture that is still running. Waiting for such an event
// or querying it would invalidate the capture, which can crash the driver if the call comes from another thread.
func (e *Event) checkNotCaptured() error {
	if orZero(e).capturedIn.Load().isActive() {
		return refuse(ErrBusy, "the event was recorded inside Capture, so it stands for work that is not running")
	}
	return nil
}

// Since returns the GPU's time from start to e, to about half a microsecond. Until both are done, its error
// matches [ErrNotReady].
func (e *Event) Since(start *Event) (time.Duration, error) {
	return ask(orZero(e).resource, func(api *cu.API, end cu.Handle) (time.Duration, error) {
		first := orZero(start).resource
		if err := first.holdBeside(e.resource); err != nil {
			return 0, err
		}
		defer first.leave()
		if err := cmp.Or(start.checkNotCaptured(), e.checkNotCaptured()); err != nil {
			return 0, err
		}
		milliseconds, err := api.EventElapsedTime(first.handle, end)
		return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
	})
}

// Close destroys the event.
func (e *Event) Close() error { return orZero(e).resource.close() }
