package driver

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// captures lists the captures that are under way in the whole process, because several Contexts can share a CUcontext.
var captures struct {
	count   atomic.Int32 // All that a launch reads while there is none.
	freeing sync.RWMutex // Read-locked while a resource is freed, so that no capture begins meanwhile.
	mutex   sync.Mutex   // Guards active, and the fields of each capture.
	active  []*capture
}

// capture is what we know of a graph that the driver is recording.
type capture struct {
	context   *Context
	id        uint64
	used      map[*resource]bool
	allocated map[*resource]bool // Its temporaries. True until CloseAsync.
	postponed []*resource        // Closed, and not yet freed.
}

// beginCapture needs the context to be current.
func (c *Context) beginCapture(api *cu.API, stream cu.Handle) (*capture, error) {
	captures.freeing.Lock()
	defer captures.freeing.Unlock()
	if err := api.StreamBeginCapture(stream); err != nil {
		return nil, err
	}
	id, _, err := api.StreamGetCaptureInfo(stream)
	if err != nil {
		if graph, err := api.StreamEndCapture(stream); err == nil {
			_ = api.GraphDestroy(graph) // The first error matters more.
		}
		return nil, err
	}
	k := &capture{context: c, id: id, used: map[*resource]bool{}, allocated: map[*resource]bool{}}
	captures.mutex.Lock()
	defer captures.mutex.Unlock()
	captures.active = append(captures.active, k)
	return k, nil
}

// finish follows cuStreamEndCapture. It returns what the graph needs, and whether a temporary was left allocated.
func (k *capture) finish() (needs []*resource, hasLeak bool, err error) {
	captures.mutex.Lock()
	captures.active = slices.DeleteFunc(captures.active, func(other *capture) bool { return other == k })
	for r := range k.used {
		if _, isTemporary := k.allocated[r]; !isTemporary {
			needs = append(needs, r)
		}
	}
	var leaked []*resource
	for r, isLive := range k.allocated {
		if isLive {
			leaked = append(leaked, r)
		}
	}
	captures.mutex.Unlock()
	for _, r := range leaked {
		_ = r.close() // It may be closed already.
	}
	for _, r := range k.postponed {
		err = cmp.Or(err, k.context.dispose(r))
	}
	return needs, len(leaked) > 0, err
}

// captureOn returns the capture that a stream is part of, or nil. It asks the driver, because a stream also
// joins a capture by waiting for one of its events.
func (c *Context) captureOn(stream cu.Handle) *capture {
	if stream == 0 || captures.count.Load() == 0 {
		return nil
	}
	return c.askForCapture(stream)
}

func (c *Context) askForCapture(stream cu.Handle) *capture {
	var id uint64
	var isCapturing bool
	err := c.in(func(api *cu.API) (err error) {
		id, isCapturing, err = api.StreamGetCaptureInfo(stream)
		return err
	})
	captures.mutex.Lock()
	defer captures.mutex.Unlock()
	for _, k := range captures.active {
		if err == nil && isCapturing && k.id == id && k.context.sameAs(c) {
			return k
		}
	}
	return nil
}

// use records that the graph needs resources. It takes a nil receiver.
func (k *capture) use(resources ...*resource) {
	if k == nil {
		return
	}
	captures.mutex.Lock()
	defer captures.mutex.Unlock()
	for _, r := range resources {
		k.used[r] = true
	}
}

func (k *capture) setAllocated(r *resource, isLive bool) {
	captures.mutex.Lock()
	defer captures.mutex.Unlock()
	k.allocated[r] = isLive
}

// dispose frees a closed resource of c's CUcontext. During a capture it does that afterwards: waiting for the
// context would invalidate the capture, and the driver's unfinished graph may refer to the resource.
func (c *Context) dispose(r *resource) error {
	if r.free == nil {
		return nil
	}
	captures.freeing.RLock()
	defer captures.freeing.RUnlock()
	if r.kind != graphicsKind && c.postpone(r) { // OpenGL's objects must be released on the caller's thread.
		return nil
	}
	return c.in(func(api *cu.API) error { return r.free(api, r.handle) })
}

func (c *Context) postpone(r *resource) bool {
	captures.mutex.Lock()
	defer captures.mutex.Unlock()
	for _, k := range captures.active {
		if k.context.sameAs(c) {
			k.postponed = append(k.postponed, r)
			return true
		}
	}
	return false
}
