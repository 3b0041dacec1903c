package driver

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// capture is what we know of a graph that the driver is recording.
type capture struct {
	context *Context
	thread  int64 // The thread that runs Capture's function.

	// context.shared.turns.mutex guards the fields below.
	began       time.Time
	id          uint64             // The driver's number for the capture.
	isRecording bool               // The driver is between cuStreamBeginCapture and cuStreamEndCapture.
	hasEnded    bool               // turns.endCapture has been called for this capture.
	failure     error              // Set when the function makes a call that a capture does not allow.
	needs       map[*resource]bool // What the recorded work uses, except for temporaries.
	temporaries map[*resource]bool // The buffers from AllocAsync that have had no CloseAsync yet.
	liveBytes   int                // The size of temporaries.
	peakBytes   int                // The highest value that liveBytes has had.
}

// Capture calls work, and records what that queues on the stream instead of running it: launches, asynchronous
// copies, [Buffer.FillAsync], [AllocAsync] and [Buffer.CloseAsync], and what other libraries queue there.
// To record work on a second stream too, make that stream wait for an event recorded on s (see [Stream.Wait]). Before work
// returns, s must in turn wait for an event recorded on the second stream.
//
// Arguments are recorded by value, so later launches differ only in what the buffers hold. Each AllocAsync
// inside work needs its CloseAsync there too. If work fails or panics, the capture is discarded.
//
// work must not wait for the stream or for the whole context. Unless the stream is [StreamNonBlocking], it must not
// use the default stream either, as [Copy] does. Other goroutines may do all that: see "Captures" in the
// package's documentation.
func (s *Stream) Capture(work func() error) (graph *Graph, err error) {
	r := orZero(s).resource
	if r.exposed() == 0 {
		return nil, r.closedError()
	}
	if work == nil || s.handle == 0 {
		return nil, refuse(ErrArgument, "Capture needs a function, and a stream from NewStream")
	}
	if err := r.context.pin(); err != nil {
		return nil, err
	}
	defer r.context.unpin()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	k := &capture{context: r.context, thread: threadID(), needs: map[*resource]bool{}, temporaries: map[*resource]bool{}}
	r.context.shared.turns.captureCalls.Add(1)
	k.takeTurn(s)
	defer func() {
		err = cmp.Or(err, k.endTurn())
		if err != nil && graph != nil {
			_ = graph.Close() // The first error matters more.
			graph = nil
		}
	}()
	return k.record(s, work)
}

// takeTurn waits for the running calls that would break a capture of s, and blocks new ones until k ends (see turns.go).
// It is called for the stream that begins the capture, and for each stream that joins the capture later.
func (k *capture) takeTurn(s *Stream) {
	wanted := turn{activity: capturingBlocking, stream: s.handle, capture: k}
	if s.flags&StreamNonBlocking != 0 {
		wanted.activity = capturingNonBlocking
	}
	// A quick launch (see quick.go) does not call turns.begin. No new one starts while captureCalls is above 0,
	// but one that started earlier may still be running.
	k.context.shared.awaitQuickLaunch(func(used *resource) bool {
		isDefaultStream := used == &anyDefaultStream || used == used.context.own
		return used == s.resource || isDefaultStream && wanted.activity == capturingBlocking
	})
	_ = k.context.shared.turns.begin(wanted) // begin returns an error only for turns that are not captures.
}

// isActive reports whether the driver is recording k, which may be nil.
func (k *capture) isActive() (isActive bool) {
	if k != nil {
		k.locked(func() { isActive = k.isRecording })
	}
	return isActive
}

// endTurn unblocks the calls that wait for k to end. If k was the last capture, it also frees the resources that were
// closed during the captures.
func (k *capture) endTurn() error {
	turns := &k.context.shared.turns
	mustFreeBacklog := turns.endCapture(k)
	turns.captureCalls.Add(-1)
	if !mustFreeBacklog {
		return nil
	}
	defer turns.end(contextTurn)
	return k.context.freeAfterBacklog(nil)
}

// record runs work between the driver's begin and end of the capture. It ends the capture after a panic too.
func (k *capture) record(s *Stream, work func() error) (graph *Graph, err error) {
	if err := s.resource.do((*cu.API).StreamBeginCapture); err != nil {
		return nil, err
	}
	succeeded := false
	defer func() {
		var endErr error
		graph, endErr = k.finish(s.handle, succeeded)
		err = cmp.Or(err, endErr)
	}()

	id, _, err := k.context.captureID(s.handle)
	if err != nil {
		return nil, err
	}
	k.locked(func() { k.id, k.isRecording = id, true })
	err = work()
	succeeded = err == nil
	return nil, err
}

// finish ends the driver's capture. If the work succeeded, it makes a Graph of what was recorded.
func (k *capture) finish(stream cu.Handle, succeeded bool) (graph *Graph, err error) {
	var recorded cu.Handle
	endErr := k.context.in(func(api *cu.API) (err error) {
		recorded, err = api.StreamEndCapture(stream)
		return err
	})

	var needs, leaked []*resource
	var failure error
	var temporaryBytes int
	k.locked(func() {
		k.isRecording = false
		needs = slices.Collect(maps.Keys(k.needs))
		leaked = slices.Collect(maps.Keys(k.temporaries))
		failure = k.failure
		temporaryBytes = k.peakBytes
	})
	for _, r := range leaked {
		_ = r.close() // It fails only if r is closed already.
	}
	if endErr != nil {
		return nil, endErr
	}

	switch {
	case !succeeded:
	case failure != nil:
		err = fmt.Errorf("%w: %w", ErrStreamCaptureInvalidated, failure)
	case len(leaked) > 0:
		err = refuse(ErrArgument, "a buffer from AllocAsync inside Capture needs its CloseAsync there too: allocate results beforehand")
	default:
		graph, err = k.context.instantiate(recorded, needs, temporaryBytes)
	}
	destroyErr := k.context.in(func(api *cu.API) error { return api.GraphDestroy(recorded) })
	return graph, cmp.Or(err, destroyErr)
}

func (k *capture) locked(work func()) {
	mutex := &k.context.shared.turns.mutex
	mutex.Lock()
	defer mutex.Unlock()
	work()
}

// captureOn returns the capture that a stream is part of, or nil. It asks the driver, because a stream also
// joins a capture by waiting for one of its events.
func (c *Context) captureOn(stream cu.Handle) *capture {
	turns := &c.shared.turns
	if stream == 0 || turns.captureCalls.Load() == 0 {
		return nil
	}
	id, isCapturing, err := c.captureID(stream)
	if err != nil || !isCapturing {
		return nil // After an error, the caller's own call on this stream fails and reports it.
	}
	turns.mutex.Lock()
	defer turns.mutex.Unlock()
	for _, running := range turns.running {
		if k := running.capture; k != nil && k.isRecording && k.id == id {
			return k
		}
	}
	return nil
}

func (c *Context) captureID(stream cu.Handle) (id uint64, isCapturing bool, err error) {
	err = c.in(func(api *cu.API) (err error) {
		id, isCapturing, err = api.StreamGetCaptureInfo(stream)
		return err
	})
	return id, isCapturing, err
}

// use records that k's graph needs r. With a nil k the work is not being captured, and use only checks r.
func (k *capture) use(r *resource) error {
	switch {
	case r == nil:
		return nil
	case r.temporaryOf != nil && r.temporaryOf != k:
		// The work would fault, and the process could not use the GPU again.
		return refuse(ErrArgument, "the buffer was allocated inside Capture, so only work on the captured stream can use it: "+
			"set LaunchConfig.Stream, or pass that stream to CopyAsync and FillAsync")
	case k != nil && r.temporaryOf == nil:
		k.locked(func() { k.needs[r] = true })
	}
	return nil
}

func (k *capture) addTemporary(r *resource) {
	r.temporaryOf = k
	r.free = nil // The graph frees it.
	k.locked(func() {
		k.temporaries[r] = true
		k.liveBytes += r.size
		k.peakBytes = max(k.peakBytes, k.liveBytes)
	})
}

func (k *capture) removeTemporary(r *resource) {
	k.locked(func() {
		delete(k.temporaries, r)
		k.liveBytes -= r.size
	})
}

// AnyMemory is a [*Buffer], a [*HostBuffer] or an [*Array], of any element type.
type AnyMemory interface{ memory() region }

// Uses declares that work which another library queues on the stream reads or writes memory. This package cannot see
// that by itself, because the library gets only a [DevicePointer]. Call it beside each such call:
//
//	err := stream.Uses(a, b, product) // And then cublasSgemm.
//
// Inside [Stream.Capture] the graph then needs the memory as it does a kernel's arguments: once any of it is closed,
// [Graph.Launch] fails instead of computing with freed memory. Outside a capture, Uses only checks its arguments.
func (s *Stream) Uses(memory ...AnyMemory) error {
	r := orZero(s).resource
	if err := r.hold(); err != nil {
		return err
	}
	defer r.leave()
	k := r.context.captureOn(s.handle)
	for _, m := range memory {
		if m == nil {
			return refuse(ErrArgument, "the memory is nil")
		}
		used := m.memory().resource
		if err := used.holdBeside(r); err != nil {
			return err
		}
		err := k.use(used)
		used.leave()
		if err != nil {
			return err
		}
	}
	return nil
}
