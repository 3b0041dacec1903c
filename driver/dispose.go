package driver

import (
	"cmp"
	"slices"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// maxBacklogBytes is how much memory the backlog may hold before Close waits for it to be freed. Without a limit,
// a loop that allocates and closes large buffers would fill the GPU during one capture.
const maxBacklogBytes = 256 << 20

// unknownSize is the size that the backlog counts for a pool, or for a graph that has temporaries. Either may hold most of
// the GPU's memory, so the value is just large enough to make Close wait for the backlog to be freed.
const unknownSize = maxBacklogBytes + 1

// backlog holds the resources that were closed during captures. They cannot be freed yet: a free waits for the
// whole context, and an unfinished graph may refer to them. The last capture that ends frees them.
type backlog struct {
	resources     []*resource // In the order of closing, so a pool's buffers come before the pool.
	bytes         int
	freed         chan struct{} // Closed once the resources are freed.
	extraPatience time.Duration // Added to the time for which a new capture waits for the backlog to be freed.
}

func (b *backlog) isEmpty() bool { return len(b.resources) == 0 }

// beginOrPostpone starts a contextTurn and returns true, if no capture is running or waiting. The caller can then free the
// closed resources. Otherwise it adds them to the backlog, and returns false.
func (t *turns) beginOrPostpone(closed []*resource) (hasTurn bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if !t.mustWait(&waiter{turn: contextTurn}, t.queue) {
		t.start(contextTurn)
		return true
	}
	if t.backlog.isEmpty() {
		t.backlog.freed = make(chan struct{})
	}
	t.backlog.resources = append(t.backlog.resources, closed...)
	t.backlog.bytes += totalSize(closed)
	return false
}

// awaitLargeBacklog waits until the backlog is freed, if it holds more than maxBacklogBytes. The constant patience limits the
// wait. Inside the function of a Capture it does not wait, because the backlog cannot be freed until that function returns.
func (t *turns) awaitLargeBacklog() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.backlog.bytes > maxBacklogBytes && len(t.enclosingCaptures()) == 0 {
		t.sleep(t.backlog.freed, patience)
	}
}

func (t *turns) takeBacklog() backlog {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	taken := t.backlog
	t.backlog = backlog{}
	return taken
}

func totalSize(resources []*resource) (bytes int) {
	for _, r := range resources {
		bytes += r.size
	}
	return bytes
}

// dispose frees resources on which shut has been called, in the given order. During a capture it adds them to the backlog.
func (c *Context) dispose(closed []*resource) (err error) {
	var others []*resource
	for _, r := range closed {
		switch {
		case r.kind == graphicsKind: // It cannot go to the backlog: OpenGL's objects must be released on the caller's thread.
			err = cmp.Or(err, c.freeNow([]*resource{r}))
		case r.free != nil:
			others = append(others, r)
		}
	}
	if len(others) == 0 || !c.shared.turns.beginOrPostpone(others) {
		return err
	}
	defer c.shared.turns.end(contextTurn)
	if !anyNeedsIdleContext(others) {
		return cmp.Or(err, c.freeNow(others)) // Streams and events skip the lock in freeAfterBacklog, whose holder may be waiting for the GPU.
	}
	return cmp.Or(err, c.freeAfterBacklog(others))
}

// freeAfterBacklog frees the backlog, and then closed. The caller has a contextTurn.
func (c *Context) freeAfterBacklog(closed []*resource) error {
	// The lock keeps a pool from being destroyed while another goroutine is still freeing its buffers from the backlog.
	c.shared.freeing.Lock()
	defer c.shared.freeing.Unlock()
	taken := c.shared.turns.takeBacklog()
	if !taken.isEmpty() {
		defer close(taken.freed)
	}
	return c.freeNow(append(taken.resources, closed...))
}

// freeNow frees every resource, even after an error, and returns the first error.
func (c *Context) freeNow(resources []*resource) error {
	return c.in(func(api *cu.API) (err error) {
		if anyNeedsIdleContext(resources) {
			err = api.CtxSynchronize() // cuda.h does not promise that cuMemFree and its like wait by themselves.
		}
		for _, r := range resources {
			err = cmp.Or(err, r.free(api, r.handle))
		}
		return err
	})
}

func anyNeedsIdleContext(resources []*resource) bool {
	return slices.ContainsFunc(resources, func(r *resource) bool { return r.needsIdleContext })
}
