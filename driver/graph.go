package driver

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Graph is recorded work that is launched as a whole, for much less than its launches would cost one by one.
type Graph struct {
	resource *resource
	needs    []*resource // The buffers and modules that its work uses.
	mutex    sync.Mutex  // The driver does not synchronize the users of a graph.
}

// Capture calls work, and records what that queues on the stream instead of running it: launches, asynchronous
// copies, [Buffer.FillAsync], [AllocAsync] and [Buffer.CloseAsync], and what other libraries queue there.
// Another stream joins in by waiting for an event of this one, and must be waited for in turn.
//
// Arguments are recorded by value, so later launches differ only in what the buffers hold. Each AllocAsync
// inside work needs its CloseAsync there too. Until Capture returns, nothing may synchronize with the stream or its
// context, which [Copy] does unless the stream is [StreamNonBlocking]. If work fails or panics, the capture is discarded.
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
	captures.count.Add(1)
	defer captures.count.Add(-1)
	if err := r.context.freeAllSpares(); err != nil {
		return nil, err
	}
	k, err := ask(r, r.context.beginCapture)
	if err != nil {
		return nil, err
	}
	succeeded := false
	defer func() {
		var endErr error
		graph, endErr = k.end(s.handle, succeeded)
		err = cmp.Or(err, endErr)
	}()
	err = work()
	succeeded = err == nil
	return nil, err
}

// end ends the capture, and makes a graph of it if that is wanted.
func (k *capture) end(stream cu.Handle, isWanted bool) (*Graph, error) {
	var recorded cu.Handle
	endErr := k.context.in(func(api *cu.API) (err error) {
		recorded, err = api.StreamEndCapture(stream)
		return err
	})
	needs, hasLeak, freeErr := k.finish()
	if endErr != nil {
		return nil, endErr
	}
	defer func() { _ = k.context.in(func(api *cu.API) error { return api.GraphDestroy(recorded) }) }() // It fails only for a bad handle.
	switch {
	case !isWanted || freeErr != nil:
		return nil, freeErr
	case hasLeak:
		return nil, refuse(ErrArgument, "a buffer from AllocAsync inside Capture needs its CloseAsync there too: allocate results beforehand")
	}
	if err := holdAll(needs); err != nil {
		return nil, err
	}
	defer leaveAll(needs)
	r, err := k.context.create("graph", func(api *cu.API) (cu.Handle, error) { return api.GraphInstantiate(recorded) }, (*cu.API).GraphExecDestroy)
	if err != nil {
		return nil, err
	}
	return &Graph{resource: r, needs: needs}, nil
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
// is closed, the error matches [ErrClosed]. That does not cover memory that it reaches by a [DevicePointer].
func (g *Graph) Launch(stream *Stream) error {
	r := orZero(g).resource
	if err := r.hold(); err != nil {
		return err
	}
	defer r.leave()
	queue, err := stream.holdBeside(r)
	if err != nil {
		return err
	}
	defer stream.leave()
	if err := holdAll(g.needs); err != nil {
		return err
	}
	defer leaveAll(g.needs)
	r.context.captureOn(queue).use(g.needs...)
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return r.context.route.GraphLaunch(r.handle, queue)
}

// Handle returns the CUgraphExec.
func (g *Graph) Handle() Handle { return orZero(g).resource.exposed() }

// Close destroys the graph. Launches that are queued still run.
func (g *Graph) Close() error { return orZero(g).resource.close() }
