package driver

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// This file holds the rule about what may overlap a capture: a capture, and a call that would break it, take turns.
//
// The CUDA C++ Programming Guide ("Prohibited and Unhandled Operations") forbids two things during a capture. One is
// to wait for the whole context. The other is to use the default stream while a blocking stream is captured. The
// driver should answer both with an error, but driver 580 can crash if the call comes from another thread.

// activity is something that has to wait for its turn.
type activity int

const (
	capturingNonBlocking activity = iota // Capturing a stream that has the flag StreamNonBlocking.
	capturingBlocking                    // Capturing any other stream.
	usingDefaultStream
	waitingForContext // cuCtxSynchronize, and freeing any resource.
	activityCount
)

func (a activity) isCapture() bool { return a == capturingNonBlocking || a == capturingBlocking }

// excludes reports whether two activities must not overlap. Any others may, such as two captures.
func (a activity) excludes(b activity) bool {
	first, second := min(a, b), max(a, b)
	switch second {
	case waitingForContext:
		return first.isCapture()
	case usingDefaultStream:
		return first == capturingBlocking
	default:
		return false
	}
}

// patience is how long a call waits for one capture to end. The wait needs a limit because the function that was
// given to Capture may itself be waiting for that call, through a channel or a mutex that we cannot see.
const patience = 2 * time.Second

// turns decides which activities run in one CUcontext. Activities that exclude each other start in their order of
// arrival, so neither side starves.
type turns struct {
	// captureCalls counts the calls of Capture that have not returned. While it is 0, launches skip all checks for captures.
	captureCalls atomic.Int32

	mutex    sync.Mutex // Guards the fields below, and the fields of each capture.
	running  [activityCount]int
	captures []*capture // Those that are running.
	queue    []*waiter  // The oldest first.
	backlog  backlog
}

// waiter is a call that wants to start an activity.
type waiter struct {
	activity   activity
	capture    *capture      // Nil unless the activity is a capture.
	skipsQueue bool          // It waits for running activities only, not for earlier waiters or the backlog.
	started    chan struct{} // Closed when its turn has come.
}

// begin waits for a's turn. Unless it fails, the caller must call end afterwards.
// For a capture, k describes it and begin never fails. Otherwise k is nil.
func (t *turns) begin(a activity, k *capture) error {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.queue) == 0 && !t.mustWait(&waiter{activity: a}, nil) {
		t.start(a, k)
		return nil
	}

	w := &waiter{activity: a, capture: k, started: make(chan struct{})}
	for _, enclosing := range t.enclosingCaptures() {
		if enclosing.activity.excludes(a) {
			enclosing.failure = errInsideCapture(a)
			return enclosing.failure
		}
		w.skipsQueue = true // The earlier waiters may be waiting for the caller's own capture.
	}
	t.queue = append(t.queue, w)
	t.admit()
	return t.await(w)
}

// await returns when w has started or has given up. The caller holds t.mutex.
func (t *turns) await(w *waiter) error {
	limit := patience
	if w.activity.isCapture() {
		limit += t.backlog.extraPatience
	}
	for {
		t.sleep(w.started, limit)
		if !slices.Contains(t.queue, w) {
			return nil
		}
		for _, k := range t.captures {
			if time.Since(k.began) < limit {
				continue
			}
			if k.activity.excludes(w.activity) {
				t.queue = slices.DeleteFunc(t.queue, func(other *waiter) bool { return other == w })
				t.admit()
				return errCaptureTooLong(w.activity)
			}
			// k does not exclude w, but it holds up something that is ahead of w.
			w.skipsQueue = true
		}
		if w.skipsQueue && w.activity.isCapture() && !t.backlog.isEmpty() {
			// Double the next capture's wait. Otherwise a chain of slow captures could put the backlog off forever.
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
	for other, count := range t.running {
		if count > 0 && w.activity.excludes(activity(other)) {
			return true
		}
	}
	if w.skipsQueue {
		return false
	}
	if w.activity.isCapture() && len(t.captures) > 0 && !t.backlog.isEmpty() {
		return true // The backlog can be freed only at a moment when no capture runs.
	}
	return slices.ContainsFunc(ahead, func(other *waiter) bool { return other.activity.excludes(w.activity) })
}

// admit starts every waiter whose turn has come.
func (t *turns) admit() {
	var remaining []*waiter
	for _, w := range t.queue {
		if t.mustWait(w, remaining) {
			remaining = append(remaining, w)
			continue
		}
		t.start(w.activity, w.capture)
		close(w.started)
	}
	t.queue = remaining
}

func (t *turns) start(a activity, k *capture) {
	t.running[a]++
	if k != nil {
		k.began = time.Now()
		t.captures = append(t.captures, k)
	}
}

// end ends the turn of an activity other than a capture.
func (t *turns) end(a activity) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.running[a]--
	t.admit()
}

// endCapture ends k's turn. If k was the last capture and there is a backlog, it returns true. The caller has then
// been given a turn of waitingForContext, in which it must free the backlog.
func (t *turns) endCapture(k *capture) (mustFreeBacklog bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.running[k.activity]--
	t.captures = slices.DeleteFunc(t.captures, func(other *capture) bool { return other == k })
	mustFreeBacklog = len(t.captures) == 0 && !t.backlog.isEmpty()
	if mustFreeBacklog {
		t.start(waitingForContext, nil)
	}
	t.admit()
	return mustFreeBacklog
}

// enclosingCaptures returns the captures from whose function the caller was called. Capture locks its goroutine to
// a thread, so the thread identifies the goroutine.
func (t *turns) enclosingCaptures() []*capture {
	var enclosing []*capture
	thread := threadID()
	for _, k := range t.captures {
		if k.thread == thread {
			enclosing = append(enclosing, k)
		}
	}
	return enclosing
}

// errInsideCapture also matches the code that the driver gives for the same mistake.
func errInsideCapture(a activity) error {
	if a == usingDefaultStream {
		return refuse(ErrBusy, "the default stream was used inside Capture: set LaunchConfig.Stream, and use CopyAsync and FillAsync: %w",
			ErrStreamCaptureImplicit)
	}
	return refuse(ErrBusy, "a call inside Capture cannot wait for the whole context: %w", ErrStreamCaptureUnsupported)
}

func errCaptureTooLong(a activity) error {
	wanted := "wait for the whole context"
	if a == usingDefaultStream {
		wanted = "use the default stream"
	}
	return refuse(ErrBusy, "cannot %s until another goroutine's Capture returns, and it has not returned in %v", wanted, patience)
}
