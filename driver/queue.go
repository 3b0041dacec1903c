package driver

import "github.com/cudaenv/cudaenv/internal/native/cu"

// queue is the state of one call, such as a launch or a copy, that puts work on a stream. Every such call except a quick
// launch gets one from queueOn, and calls leave when it is done. In between, the stream cannot be closed. For the
// default stream, no capture that forbids its use can begin either (see turns.go).
type queue struct {
	handle  cu.Handle
	capture *capture  // The capture that records the work, or nil if the work will run.
	stream  *resource // Held until leave. Nil if the caller passed a nil *Stream.
	turns   *turns    // Set only for the default stream, so that leave ends the defaultStreamTurn.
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

// use calls capture.use for each resource that the work reads or writes. A nil resource stands for a Go slice.
func (q *queue) use(resources ...*resource) error {
	for _, r := range resources {
		if err := q.capture.use(r); err != nil {
			return err
		}
	}
	return nil
}

// doOn runs work as resource.do does, and also gives it a queue for stream.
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
