package nvrtc

import (
	"context"
	"sync"

	"github.com/cudaenv/cudaenv/internal/jitcache"
)

// flights lets concurrent calls that want the same cache key share one compilation or link.
//
// The first call that asks for a key is the "leader" for that key, and does the work. Later calls are "followers", which
// wait for the leader's outcome. golang.org/x/sync/singleflight has the same purpose, but runs one function for each key,
// and CompileAll produces the results for many keys in one compilation.
type flights struct {
	mutex sync.Mutex
	byKey map[jitcache.Digest]*flight
}

// flight is the compilation or link that is in progress for one cache key.
type flight struct {
	key     jitcache.Digest
	done    chan struct{}
	outcome *outcome
}

// join returns the flight for key, and starts one if there is none. In that case isLeader is true, and the caller
// must call finish later. Otherwise the caller can call wait.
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

// finish gives the leader's result to the followers. If result is nil, as after the leader was cancelled,
// the followers must call join again.
func (all *flights) finish(f *flight, result *outcome) {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	delete(all.byKey, f.key)
	f.outcome = result
	close(f.done)
}

// wait returns the leader's outcome. It returns nil if the leader passed nil to finish, or if ctx is done first.
func (f *flight) wait(ctx context.Context) *outcome {
	select {
	case <-f.done:
		return f.outcome
	case <-ctx.Done():
		return nil
	}
}
