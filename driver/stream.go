package driver

import (
	"errors"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Stream is a queue of launches and copies that run in order. Where a function takes a *Stream as an
// argument, nil means the context's default stream.
type Stream struct {
	resource *resource // For the default stream this is Context.own, because it lasts as long as its context.
	handle   cu.Handle
	flags    StreamFlags
}

// StreamFlags are CUstream_flags.
type StreamFlags uint32

// StreamNonBlocking makes a stream that neither waits for the default stream nor makes that one wait.
const StreamNonBlocking StreamFlags = 1

// DefaultStream returns CUDA's legacy default stream, whose handle is 0. It needs no Close.
func (c *Context) DefaultStream() *Stream { return &Stream{resource: orZero(c).own} }

// StreamPriorityRange returns the limits of a stream's priority. A lower number is a greater priority.
func (c *Context) StreamPriorityRange() (least, greatest int, err error) {
	err = orZero(c).own.do(func(api *cu.API, _ cu.Handle) error {
		low, high, err := api.CtxGetStreamPriorityRange()
		least, greatest = int(low), int(high)
		return err
	})
	return least, greatest, err
}

// NewStream creates a stream. The usual priority is 0; one outside [Context.StreamPriorityRange] is clamped.
func (c *Context) NewStream(flags StreamFlags, priority int) (*Stream, error) {
	r, err := c.create(disposal{kind: "stream", free: (*cu.API).StreamDestroy}, func(api *cu.API) (cu.Handle, error) {
		return api.StreamCreateWithPriority(uint32(flags), saturate(priority))
	})
	if err != nil {
		return nil, err
	}
	return &Stream{resource: r, handle: r.handle, flags: flags}, nil
}

// Handle returns the CUstream.
func (s *Stream) Handle() Handle {
	if orZero(s).resource.exposed() == 0 {
		return 0
	}
	return Handle(s.handle)
}

// Flags returns the stream's flags.
func (s *Stream) Flags() (StreamFlags, error) {
	flags, err := ask(orZero(s).resource, func(api *cu.API, _ cu.Handle) (uint32, error) { return api.StreamGetFlags(s.handle) })
	return StreamFlags(flags), err
}

// Priority returns the stream's priority.
func (s *Stream) Priority() (int, error) {
	priority, err := ask(orZero(s).resource, func(api *cu.API, _ cu.Handle) (int32, error) { return api.StreamGetPriority(s.handle) })
	return int(priority), err
}

// Synchronize waits for the stream's work, and returns a kernel's fault if there was one.
// By default the driver spins meanwhile: see [Stream.SynchronizeContext].
func (s *Stream) Synchronize() error {
	return s.observe((*cu.API).StreamSynchronize)
}

// Done reports, without waiting, whether all the stream's work is complete.
func (s *Stream) Done() (bool, error) {
	return readiness(s.observe((*cu.API).StreamQuery))
}

// observe makes a call that waits for the stream or asks whether it is done. A capture of the stream allows neither.
func (s *Stream) observe(call func(*cu.API, cu.Handle) error) error {
	return orZero(s).resource.do(func(api *cu.API, _ cu.Handle) error {
		wanted := turn{activity: waitingForStream, stream: s.handle}
		if s.handle == 0 {
			wanted = defaultStreamTurn
		}
		turns := &s.resource.context.shared.turns
		if err := turns.begin(wanted); err != nil {
			return err
		}
		defer turns.end(wanted)
		return call(api, s.handle)
	})
}

// readiness turns the result of cuStreamQuery or cuEventQuery into that of Done.
func readiness(err error) (bool, error) {
	if errors.Is(err, ErrNotReady) {
		return false, nil
	}
	return err == nil, err
}

// Wait makes the stream's later work wait for event, which may belong to another context. The caller does not wait.
func (s *Stream) Wait(event *Event) error {
	return orZero(s).resource.doOn(s, func(api *cu.API, q queue) error {
		awaited := orZero(event).resource
		if err := awaited.hold(); err != nil {
			return err
		}
		defer awaited.leave()
		if !awaited.context.sharesLibraryWith(s.resource.context) {
			return refuse(ErrArgument, "the event belongs to another driver library")
		}
		if k := event.capturedIn.Load(); k != q.capture && k.isActive() {
			if s.handle == 0 || !k.context.sameAs(s.resource.context) {
				return refuse(ErrArgument, "the event was recorded inside Capture, so only a stream from NewStream in the same context can wait for it")
			}
			k.takeTurn(s) // The wait makes s join the capture.
		}
		return api.StreamWaitEvent(q.handle, awaited.handle)
	})
}

// Close destroys the stream. Work that is queued on it still runs.
func (s *Stream) Close() error {
	if s != nil && s.resource != nil && s.handle == 0 {
		return refuse(ErrArgument, "the default stream cannot be closed")
	}
	return orZero(s).resource.close()
}
