package driver

import "sync/atomic"

// guard counts the calls that are using a handle, so that it is never freed under one of them.
// Unlike a sync.RWMutex it refuses late callers instead of blocking them.
type guard struct {
	state   atomic.Int64 // The number of users, plus closedBit.
	drained atomic.Pointer[chan struct{}]
}

const closedBit = 1 << 62

func (g *guard) enter() bool {
	for {
		state := g.state.Load()
		if state&closedBit != 0 {
			return false
		}
		if g.state.CompareAndSwap(state, state+1) {
			return true
		}
	}
}

func (g *guard) leave() {
	if g.state.Add(-1) == closedBit {
		close(*g.drained.Load())
	}
}

// shut refuses new users and waits for the present ones. Only one of its calls returns true.
func (g *guard) shut() bool {
	if g.state.CompareAndSwap(0, closedBit) {
		return true
	}
	drained := make(chan struct{})
	if !g.drained.CompareAndSwap(nil, &drained) {
		return false
	}
	users := g.state.Or(closedBit)
	if users > 0 && users < closedBit {
		<-drained
	}
	return users < closedBit
}

func (g *guard) isOpen() bool { return g.state.Load()&closedBit == 0 }
