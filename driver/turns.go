package driver

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// This file holds the rule about what may overlap a capture: a capture, and a call that would break it, take turns.
//
// The CUDA C++ Programming Guide ("Prohibited and Unhandled Operations") forbids waiting for a captured stream or for
// its whole context, and using the default stream while a blocking stream is captured. The driver should answer
// such a call with an error, but driver 580 can crash if the call comes from another thread.

// activity is a kind of operation that the rule above covers.
type activity int

const (
	capturingNonBlocking activity = iota // Capturing a stream that has the flag StreamNonBlocking.
	capturingBlocking                    // Capturing any other stream.
	usingDefaultStream
	waitingForStream  // cuStreamSynchronize or cuStreamQuery, on a stream other than the default one.
	waitingForContext // cuCtxSynchronize, and freeing any resource.
)

// turn is the permission for one call to perform an activity. The call has it from turns.begin until turns.end.
type turn struct {
	activity activity
	stream   cu.Handle // The stream that is captured or waited for, if any.
	capture  *capture  // Nil unless the activity is capturing. A capture has one turn for each of its streams.
}

var (
	defaultStreamTurn = turn{activity: usingDefaultStream}
	contextTurn       = turn{activity: waitingForContext}
)

// excludes reports whether two turns must not overlap. Only a capture and a turn that is no capture can exclude each other.
func (t turn) excludes(other turn) bool {
	if t.capture == nil {
		return other.capture != nil && other.excludes(t)
	}
	switch other.activity {
	case usingDefaultStream:
		return t.activity == capturingBlocking
	case waitingForStream:
		return t.stream == other.stream
	case waitingForContext:
		return true
	default:
		return false
	}
}

// patience is how long a call waits for one capture to end. The wait needs a limit because the function that was
// given to Capture may itself be waiting for that call, through a channel or a mutex that we cannot see.
const patience = 2 * time.Second

// turns decides what runs in one CUcontext. Turns that exclude each other start in their order of arrival, so
// neither side starves.
type turns struct {
	// captureCalls counts the calls of Capture that have not returned. While it is 0, launches skip all checks for captures.
	captureCalls atomic.Int32

	mutex   sync.Mutex // Guards the fields below, and the fields of each capture.
	running []turn
	queue   []*waiter // The oldest first.
	backlog backlog
}

// waiter is a call that is waiting for its turn.
type waiter struct {
	turn
	skipsQueue bool          // If set, it may start before earlier waiters, and before the backlog is freed.
	started    chan struct{} // Closed when its turn has come.
}

// begin waits until wanted may start. Unless it fails, the caller must call end afterwards, or endCapture for a
// capture. It never fails for a capture.
func (t *turns) begin(wanted turn) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.mustWait(&waiter{turn: wanted}, t.queue) {
		t.start(wanted)
		return nil
	}

	w := &waiter{turn: wanted, started: make(chan struct{})}
	for _, enclosing := range t.enclosingCaptures() {
		if enclosing.excludes(wanted) {
			enclosing.capture.failure = errInsideCapture(wanted.activity)
			return enclosing.capture.failure
		}
		// The caller is inside Capture. Earlier waiters may be waiting for that capture to end, so waiting for them would deadlock.
		w.skipsQueue = true
	}
	if wanted.capture != nil && wanted.capture.isRecording {
		// A stream is joining a capture that is already running. The same deadlock is possible, even from another goroutine.
		w.skipsQueue = true
	}
	t.queue = append(t.queue, w)
	t.admit()
	return t.await(w)
}

// await returns when w has started or has given up. The caller holds t.mutex.
func (t *turns) await(w *waiter) error {
	limit := patience
	if w.capture != nil {
		limit += t.backlog.extraPatience
	}
	for {
		t.sleep(w.started, limit)
		if !slices.Contains(t.queue, w) {
			return nil
		}
		for _, running := range t.running {
			if running.capture == nil || time.Since(running.capture.began) < limit {
				continue
			}
			if running.excludes(w.turn) {
				t.queue = slices.DeleteFunc(t.queue, func(other *waiter) bool { return other == w })
				t.admit()
				return errCaptureTooLong(w.activity)
			}
			// This slow capture does not exclude w, but it may block a waiter that is ahead of w in the queue. Let w pass that waiter.
			w.skipsQueue = true
		}
		if w.skipsQueue && w.capture != nil && !t.backlog.isEmpty() {
			// w will start before the backlog is freed. Make the next capture wait twice as long. Otherwise slow captures
			// that overlap each other could keep the backlog from ever being freed.
			t.backlog.extraPatience = 2*limit - patience
		}
		t.admit()
	}
}

// sleep releases t.mutex until done is closed, or for at most limit.
func (t *turns) sleep(done <-chan struct{}, limit time.Duration) {
	t.mutex.Unlock()
	defer t.mutex.Lock()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func (t *turns) mustWait(w *waiter, ahead []*waiter) bool {
	if slices.ContainsFunc(t.running, w.excludes) {
		return true
	}
	if w.skipsQueue {
		return false
	}
	if w.capture != nil && !t.backlog.isEmpty() && t.isCapturing() {
		return true // The backlog can be freed only at a moment when no capture runs.
	}
	return slices.ContainsFunc(ahead, func(other *waiter) bool { return other.excludes(w.turn) })
}

func (t *turns) isCapturing() bool {
	return slices.ContainsFunc(t.running, func(running turn) bool { return running.capture != nil })
}

// admit starts every waiter whose turn has come.
func (t *turns) admit() {
	var remaining []*waiter
	for _, w := range t.queue {
		if t.mustWait(w, remaining) {
			remaining = append(remaining, w)
			continue
		}
		t.start(w.turn)
		close(w.started)
	}
	t.queue = remaining
}

func (t *turns) start(started turn) {
	if k := started.capture; k != nil {
		if k.hasEnded {
			return // Another goroutine made a stream wait for k's event just as k ended.
		}
		if k.began.IsZero() {
			k.began = time.Now()
		}
	}
	t.running = append(t.running, started)
}

// end ends a turn that is not a capture's.
func (t *turns) end(ended turn) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	i := slices.Index(t.running, ended)
	t.running = slices.Delete(t.running, i, i+1)
	t.admit()
}

// endCapture ends k's turns. If k was the last capture and there is a backlog, it returns true. The caller has then
// been given a contextTurn, in which it must free the backlog.
func (t *turns) endCapture(k *capture) (mustFreeBacklog bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	k.hasEnded = true
	t.running = slices.DeleteFunc(t.running, func(running turn) bool { return running.capture == k })
	mustFreeBacklog = !t.backlog.isEmpty() && !t.isCapturing()
	if mustFreeBacklog {
		t.start(contextTurn)
	}
	t.admit()
	return mustFreeBacklog
}

// enclosingCaptures returns the turns of the captures from whose function the caller was called. Capture locks its
// goroutine to a thread, so the thread identifies the goroutine.
func (t *turns) enclosingCaptures() []turn {
	var enclosing []turn
	thread := threadID()
	for _, running := range t.running {
		if running.capture != nil && running.capture.thread == thread {
			enclosing = append(enclosing, running)
		}
	}
	return enclosing
}

// errInsideCapture returns the error for an activity that is forbidden inside the function of a Capture. It matches
// ErrBusy, and also the Code that the driver would have returned for the same call, such as ErrStreamCaptureImplicit.
func errInsideCapture(a activity) error {
	if a == usingDefaultStream {
		return refuse(ErrBusy, "the default stream was used inside Capture: set LaunchConfig.Stream, and use CopyAsync and FillAsync: %w",
			ErrStreamCaptureImplicit)
	}
	return refuse(ErrBusy, "a call inside Capture cannot wait for the captured stream or the whole context: %w", ErrStreamCaptureUnsupported)
}

func errCaptureTooLong(a activity) error {
	wanted := "wait for the GPU"
	if a == usingDefaultStream {
		wanted = "use the default stream"
	}
	return refuse(ErrBusy, "cannot %s until another goroutine's Capture returns, and it has not returned in %v", wanted, patience)
}
