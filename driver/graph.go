package driver

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Graph is recorded work that is launched as a whole, for much less than its launches would cost one by one.
// [Stream.Capture] makes one.
type Graph struct {
	resource       *resource
	needs          []*resource // The buffers and modules that its work uses.
	temporaryBytes int         // The peak size of its temporaries, which are the buffers from AllocAsync inside Capture.

	mutex sync.Mutex // Held during Launch, because the driver's graph objects are not thread-safe.
	// hasMemory is true once a launch has given the temporaries their memory. The driver keeps that memory for later
	// launches until the next trim, so it is known to be there only while graphMemoryTrims equals trimsAtLaunch.
	hasMemory     bool
	trimsAtLaunch int64
}

// graphMemoryTrims counts our calls of cuDeviceGraphMemTrim.
var graphMemoryTrims atomic.Int64

// instantiate makes a Graph of the CUgraph that a capture recorded.
func (c *Context) instantiate(recorded cu.Handle, needs []*resource, temporaryBytes int) (*Graph, error) {
	if err := holdAll(needs); err != nil {
		return nil, err
	}
	defer leaveAll(needs)

	// Ask the driver, because other libraries allocate inside a capture too, as cuBLAS does for its workspace.
	allocates, err := ask(c.own, func(api *cu.API, _ cu.Handle) (bool, error) {
		return api.GraphHasNode(recorded, cu.GraphNodeTypeMemAlloc)
	})
	if err != nil {
		return nil, err
	}
	d := disposal{kind: "graph", free: (*cu.API).GraphExecDestroy}
	if allocates {
		d = memoryDisposal("graph", unknownSize, func(api *cu.API, exec cu.Handle) error {
			// The device keeps the memory of a destroyed graph's temporaries until it is trimmed.
			defer graphMemoryTrims.Add(1)
			return cmp.Or(api.GraphExecDestroy(exec), api.DeviceGraphMemTrim(c.device.id))
		})
	}
	r, err := c.create(d, func(api *cu.API) (cu.Handle, error) { return api.GraphInstantiate(recorded) })
	if err != nil {
		return nil, err
	}
	return &Graph{resource: r, needs: needs, temporaryBytes: temporaryBytes}, nil
}

func holdAll(needs []*resource) error {
	for i, r := range needs {
		if err := r.hold(); err != nil {
			leaveAll(needs[:i])
			return fmt.Errorf("the graph needs a %s that was closed: %w", r.kind, err)
		}
	}
	return nil
}

func leaveAll(resources []*resource) {
	for _, r := range resources {
		r.leave()
	}
}

// Launch queues the graph's work on stream, and does not allocate. Once a buffer or a module that the graph uses
// is closed, the error matches [ErrClosed]. That check does not cover memory that the work reaches only through a
// [DevicePointer], unless the memory was passed to [Stream.Uses] during the capture.
func (g *Graph) Launch(stream *Stream) error {
	r := orZero(g).resource
	if err := r.hold(); err != nil {
		return err
	}
	defer r.leave()
	q, err := r.queueOn(stream)
	if err != nil {
		return err
	}
	defer q.leave()
	if err := holdAll(g.needs); err != nil {
		return err
	}
	defer leaveAll(g.needs)
	if q.capture != nil {
		if err := q.use(g.needs...); err != nil {
			return err
		}
	}

	g.mutex.Lock()
	defer g.mutex.Unlock()
	trims := graphMemoryTrims.Load()
	if g.temporaryBytes > 0 && (!g.hasMemory || g.trimsAtLaunch != trims) {
		if err := g.checkMemory(); err != nil {
			return err
		}
	}
	err = r.context.route.GraphLaunch(r.handle, q.handle)
	g.hasMemory, g.trimsAtLaunch = err == nil, trims
	return err
}

// checkMemory refuses a launch whose temporaries cannot fit. Driver 580 would take all the free memory for it, fail,
// and not give that memory back.
func (g *Graph) checkMemory() error {
	c := g.resource.context
	return c.in(func(api *cu.API) error {
		free, _, err := api.MemGetInfo()
		if err != nil {
			return err
		}
		reserved, err := api.DeviceGetGraphMemAttribute(c.device.id, cu.GraphMemAttrReservedMemCurrent)
		if err != nil {
			return err
		}
		if available := free + reserved; uint64(g.temporaryBytes) > available {
			return refuse(ErrOutOfMemory, "the graph's temporaries need %d MiB, and the device has %d MiB for them: close buffers, or call Pool.Trim",
				g.temporaryBytes>>20, available>>20)
		}
		return nil
	})
}

// Handle returns the CUgraphExec.
func (g *Graph) Handle() Handle { return orZero(g).resource.exposed() }

// Close destroys the graph. Launches that are queued still run. If the graph has temporaries, Close waits for the
// context's queued work, and gives their memory back to the device.
func (g *Graph) Close() error { return orZero(g).resource.close() }
