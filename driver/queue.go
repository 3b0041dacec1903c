package driver

import "github.com/cudaenv/cudaenv/internal/native/cu"

// queue is a stream on which one call is about to queue work. All such calls go through it, except a quick launch.
// It keeps the stream open, takes the turn that the default stream needs, and tells a capture what the work uses.
type queue struct {
	handle  cu.Handle
	capture *capture  // The capture that records the work, or nil if the work will run.
	stream  *resource // Held until leave. Nil if the caller passed a nil *Stream.
	turns   *turns    // Set for the default stream, whose turn lasts until leave.
}

// queueOn prepares stream for work on r, which the caller holds. A nil stream is the default stream of r's context.
func (r *resource) queueOn(stream *Stream) (queue, error) {
	c := r.context
	isUsual := stream != nil && stream.handle != 0 && stream.resource.context == c && c.shared.turns.captureCalls.Load() == 0
	if isUsual && stream.resource.enter() {
		return queue{handle: stream.handle, stream: stream.resource}, nil
	}

	var q queue
	if stream != nil {
		if err := stream.resource.holdBeside(r); err != nil {
			return queue{}, err
		}
		q.stream, q.handle = stream.resource, stream.handle
	}
	if q.handle != 0 {
		q.capture = r.context.captureOn(q.handle)
		return q, nil
	}
	turns := &r.context.shared.turns
	if err := turns.begin(defaultStreamTurn); err != nil {
		q.leave()
		return queue{}, err
	}
	q.turns = turns
	return q, nil
}

func (q *queue) leave() {
	if q.turns != nil {
		q.turns.end(defaultStreamTurn)
	}
	if q.stream != nil {
		q.stream.leave()
	}
}

// use declares that the work reads or writes resources. Nil stands for Go's memory.
func (q *queue) use(resources ...*resource) error {
	for _, r := range resources {
		if err := q.capture.use(r); err != nil {
			return err
		}
	}
	return nil
}

// doOn is do for work that is queued on a stream.
func (r *resource) doOn(stream *Stream, work func(*cu.API, queue) error) error {
	return r.do(func(api *cu.API, _ cu.Handle) error {
		q, err := r.queueOn(stream)
		if err != nil {
			return err
		}
		defer q.leave()
		return work(api, q)
	})
}
