package driver

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests run on the fake clock of synctest, so they wait for no real time.

// holdCapture starts a goroutine that waits for a capture's turn and keeps it for length. The channel gives the
// time at which the turn began, counted from the call.
func holdCapture(t *turns, a activity, length time.Duration) <-chan time.Duration {
	began, called := make(chan time.Duration, 1), time.Now()
	go func() {
		k := &capture{thread: -1}
		_ = t.begin(turn{activity: a, capture: k})
		began <- time.Since(called)
		time.Sleep(length)
		if t.endCapture(k) {
			close(t.takeBacklog().freed)
			t.end(contextTurn)
		}
	}()
	synctest.Wait()
	return began
}

// inBubble runs test with a fake clock, and lets its goroutines end afterwards.
func inBubble(t *testing.T, test func(*testing.T, *turns)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &turns{})
		time.Sleep(time.Hour)
	})
}

func TestTurnsComeInOrderOfArrival(t *testing.T) {
	inBubble(t, func(t *testing.T, turns *turns) {
		holdCapture(turns, capturingNonBlocking, time.Second)
		go func() {
			assert.NoError(t, turns.begin(contextTurn))
			time.Sleep(10 * time.Second)
			turns.end(contextTurn)
		}()
		synctest.Wait()
		second := holdCapture(turns, capturingNonBlocking, time.Second)

		start := time.Now()
		require.NoError(t, turns.begin(defaultStreamTurn))
		assert.Zero(t, time.Since(start), "it excludes neither")
		turns.end(defaultStreamTurn)
		require.NoError(t, turns.begin(contextTurn), "no single capture was slow")
		assert.Equal(t, 12*time.Second, time.Since(start))
		assert.Equal(t, 11*time.Second, <-second)
	})
}

func TestNothingWaitsForeverForACapture(t *testing.T) {
	inBubble(t, func(t *testing.T, turns *turns) {
		holdCapture(turns, capturingBlocking, time.Minute)
		start := time.Now()
		require.ErrorIs(t, turns.begin(contextTurn), ErrBusy)
		require.ErrorIs(t, turns.begin(defaultStreamTurn), ErrBusy)
		require.False(t, turns.beginOrPostpone([]*resource{{disposal: disposal{size: maxBacklogBytes}}}))
		turns.awaitLargeBacklog()
		assert.Equal(t, 2*patience, time.Since(start), "a small backlog makes nobody wait")

		require.False(t, turns.beginOrPostpone([]*resource{{disposal: disposal{size: 1}}}))
		turns.awaitLargeBacklog()
		assert.Equal(t, 3*patience, time.Since(start))
		assert.Equal(t, patience, <-holdCapture(turns, capturingNonBlocking, 0))
	})
}

func TestSlowCapturesDoNotStarveTheBacklog(t *testing.T) {
	inBubble(t, func(t *testing.T, turns *turns) {
		const length = 10 * patience
		holdCapture(turns, capturingNonBlocking, length)
		require.False(t, turns.beginOrPostpone([]*resource{{}}))
		freed := turns.backlog.freed
		for range 10 { // Each capture asks for its turn long before the last one ends.
			<-holdCapture(turns, capturingNonBlocking, length)
		}
		select {
		case <-freed:
		default:
			t.Error("the backlog was never freed")
		}
	})
}

func TestACapturesOwnCallsDoNotWaitForIt(t *testing.T) {
	inBubble(t, func(t *testing.T, turns *turns) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		start := time.Now()
		k := &capture{thread: threadID()}
		require.NoError(t, turns.begin(turn{activity: capturingNonBlocking, capture: k}))
		require.ErrorIs(t, turns.begin(contextTurn), ErrStreamCaptureUnsupported)
		require.False(t, turns.beginOrPostpone([]*resource{{disposal: disposal{size: unknownSize}}}))
		turns.awaitLargeBacklog()
		require.NoError(t, turns.begin(turn{activity: capturingBlocking, capture: &capture{}}))
		assert.Zero(t, time.Since(start))
	})
}
