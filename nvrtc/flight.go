package nvrtc

import (
	"context"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// flights makes concurrent compilations of one source run once. The first call to ask for a key leads its flight, and
// later ones wait for the outcome. Package singleflight would not do, because CompileAll leads many keys with one compilation.
type flights struct {
	mutex sync.Mutex
	byKey map[jitcache.Digest]*flight
}

type flight struct {
	key     jitcache.Digest
	done    chan struct{}
	outcome *outcome
}

// join returns the flight for key. A leader must finish it.
func (all *flights) join(key jitcache.Digest) (f *flight, isLeader bool) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if f := all.byKey[key]; f != nil {
		return f, false
	}
	if all.byKey == nil {
		all.byKey = map[jitcache.Digest]*flight{}
	}
	f = &flight{key: key, done: make(chan struct{})}
	all.byKey[key] = f
	return f, true
}

// finish ends a flight. A nil outcome tells those who wait to start again.
func (all *flights) finish(f *flight, result *outcome) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	delete(all.byKey, f.key)
	f.outcome = result
	close(f.done)
}

// wait returns the leader's outcome. It is nil if the leader has none to share, or if ctx is done first.
func (f *flight) wait(ctx context.Context) *outcome {
	select {
	case <-f.done:
		return f.outcome
	case <-ctx.Done():
		return nil
	}
}
