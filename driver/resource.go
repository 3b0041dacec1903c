package driver

import (
	"cmp"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Handle is a C pointer that is shared with another library: a CUcontext, a CUstream, an ID3D11Resource*.
// A method that returns one keeps the ownership, and gives 0 once its object is closed.
type Handle uintptr

// resource is one handle in a context, or the context's own. Its methods take a nil receiver, which is
// what the zero value of every exported type holds.
type resource struct {
	guard
	context *Context
	kind    string // Its name in messages.
	handle  cu.Handle
	free    func(*cu.API, cu.Handle) error // Nil if there is nothing to free.

	owner        *resource // What closes it at the latest: its context or its pool.
	older, newer *resource // Its neighbors in the owner's list.
	owned        resourceList
}

// resourceList holds open resources. It is linked through them, so that adding one allocates nothing.
type resourceList struct {
	mutex  sync.Mutex
	newest *resource
}

func (l *resourceList) add(r *resource) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if r.older = l.newest; r.older != nil {
		r.older.newer = r
	}
	l.newest = r
}

func (l *resourceList) remove(r *resource) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if r.older != nil {
		r.older.newer = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		l.newest = r.older
	}
	r.older, r.newer = nil, nil
}

// orZero lets a method treat a nil receiver as a zero one.
func orZero[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}

// hold keeps r from being freed until leave.
func (r *resource) hold() error {
	if r == nil || !r.enter() {
		return r.closedError()
	}
	return nil
}

func (r *resource) closedError() error {
	switch {
	case r == nil:
		return refuse(ErrClosed, "the object is nil, or was not made by this package")
	case !r.context.own.isOpen():
		return refuse(ErrClosed, "cannot use the %s: %s", r.kind, *r.context.closeReason.Load())
	default:
		return refuse(ErrClosed, "cannot use the %s any more", r.kind)
	}
}

// holdBeside holds r for a call that is made in the context of other.
func (r *resource) holdBeside(other *resource) error {
	if err := r.hold(); err != nil {
		return err
	}
	if !r.context.sameAs(other.context) {
		r.leave()
		return refuse(ErrArgument, "the %s and the %s belong to different contexts", r.kind, other.kind)
	}
	return nil
}

// shut also waits for the launch that has the context's lock, which may have found r open and does not hold it.
func (r *resource) shut() bool {
	first := r.guard.shut()
	r.context.launching.Lock()
	defer r.context.launching.Unlock()
	return first
}

// do runs work with r held and its context current.
func (r *resource) do(work func(*cu.API, cu.Handle) error) error {
	if err := r.hold(); err != nil {
		return err
	}
	defer r.leave()
	return r.context.in(func(api *cu.API) error { return work(api, r.handle) })
}

// doOn is do for work that is queued on a stream. Nil is the default stream.
func (r *resource) doOn(stream *Stream, work func(api *cu.API, handle, stream cu.Handle) error) error {
	return r.do(func(api *cu.API, handle cu.Handle) error {
		queue, err := stream.holdBeside(r)
		if err != nil {
			return err
		}
		defer stream.leave()
		return work(api, handle, queue)
	})
}

// ask is do for a call that returns a value.
func ask[T any](r *resource, question func(*cu.API, cu.Handle) (T, error)) (answer T, err error) {
	err = r.do(func(api *cu.API, handle cu.Handle) error {
		answer, err = question(api, handle)
		return err
	})
	return answer, err
}

func (r *resource) exposed() Handle {
	if r == nil || !r.isOpen() {
		return 0
	}
	return Handle(r.handle)
}

// create makes a resource that the context frees when it closes, unless it has been closed before.
func (c *Context) create(kind string, allocate func(*cu.API) (cu.Handle, error), free func(*cu.API, cu.Handle) error) (*resource, error) {
	return ask(orZero(c).own, func(api *cu.API, _ cu.Handle) (*resource, error) {
		handle, err := allocate(api)
		if err != nil {
			return nil, err
		}
		r := &resource{context: c, kind: kind, handle: handle, free: free, owner: c.own}
		c.own.owned.add(r)
		return r, nil
	})
}

// close frees a resource that create made.
func (r *resource) close() error {
	if r == nil || !r.owner.enter() { // An owner that is closing frees r itself.
		return r.closedError()
	}
	defer r.owner.leave()
	return r.release()
}

func (r *resource) release() error {
	if !r.shut() {
		return r.closedError()
	}
	r.owner.owned.remove(r)
	return cmp.Or(r.releaseOwned(), r.context.dispose(r))
}

// releaseOwned follows shut. Whoever changes the list holds r, so it needs no lock.
func (r *resource) releaseOwned() (err error) {
	for r.owned.newest != nil {
		err = cmp.Or(err, r.owned.newest.release())
	}
	return err
}

// afterQueuedWork makes a free wait for the context's work, which cuda.h allows the driver not to do.
func afterQueuedWork(free func(*cu.API, cu.Handle) error) func(*cu.API, cu.Handle) error {
	return func(api *cu.API, handle cu.Handle) error { return cmp.Or(api.CtxSynchronize(), free(api, handle)) }
}
