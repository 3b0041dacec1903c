package driver

import (
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Handle is a C pointer that is shared with another library: a CUcontext, a CUstream, an ID3D11Resource*.
// A method that returns one keeps the ownership, and gives 0 once its object is closed.
type Handle uintptr

// resource is what all exported objects have in common: a handle of the driver, and the state that makes it safe to
// close. A nil *resource counts as closed, so the zero value of every exported type gives ErrClosed.
type resource struct {
	guard
	context *Context
	handle  cu.Handle
	disposal

	// temporaryOf is set for a buffer that AllocAsync made inside Capture. Its memory exists only while that graph runs.
	temporaryOf *capture

	owner        *resource // The context or the pool that closes this resource when it is closed itself.
	older, newer *resource // The neighbors in owner.owned.
	owned        resourceList
}

// disposal says what a resource is, and how to free it.
type disposal struct {
	kind             string                         // The name in messages, such as "buffer".
	free             func(*cu.API, cu.Handle) error // Nil if there is nothing to free.
	size             int                            // The bytes of memory that free gives back.
	needsIdleContext bool                           // Queued work may use it, so free must wait until the context is idle.
}

// memoryDisposal is the disposal of an allocation of size bytes.
func memoryDisposal(kind string, size int, free func(*cu.API, cu.Handle) error) disposal {
	return disposal{kind: kind, free: free, size: size, needsIdleContext: true}
}

// resourceList holds open resources. It is linked through them, so that adding one allocates nothing.
type resourceList struct {
	mutex  sync.Mutex
	newest *resource
}

func (l *resourceList) add(r *resource) {
	l.mutex.Lock()
	r.older = l.newest
	if r.older != nil {
		r.older.newer = r
	}
	l.newest = r
	l.mutex.Unlock()
}

func (l *resourceList) remove(r *resource) {
	l.mutex.Lock()
	if r.older != nil {
		r.older.newer = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		l.newest = r.older
	}
	r.older, r.newer = nil, nil
	l.mutex.Unlock()
}

// orZero lets a method treat a nil receiver as a zero one.
func orZero[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}

// hold keeps r from being freed until the caller calls r.leave. It fails if r is closed.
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

// holdBeside calls r.hold for a call that uses both r and other. It also fails if they belong to different CUcontexts.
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

// shut marks r as closed, and waits for the calls that are using it. Only its first call returns true.
func (r *resource) shut() bool {
	isFirst := r.guard.shut()
	if shared := r.context.shared; shared.launching.Load() != 0 {
		shared.awaitQuickLaunch(func(used *resource) bool { return used == r })
	}
	return isFirst
}

// do runs work with r held and its context current.
func (r *resource) do(work func(*cu.API, cu.Handle) error) error {
	if err := r.hold(); err != nil {
		return err
	}
	defer r.leave()
	return r.context.in(func(api *cu.API) error { return work(api, r.handle) })
}

// ask runs question as resource.do runs its work, and returns the answer.
func ask[T any](r *resource, question func(*cu.API, cu.Handle) (T, error)) (answer T, err error) {
	err = r.do(func(api *cu.API, handle cu.Handle) error {
		answer, err = question(api, handle)
		return err
	})
	return answer, err
}

// doWhenIdle runs work as resource.do does, but first waits for all the GPU work that is queued in r's context.
func (r *resource) doWhenIdle(work func(*cu.API, cu.Handle) error) error {
	return r.do(func(api *cu.API, handle cu.Handle) error {
		turns := &r.context.shared.turns
		if err := turns.begin(contextTurn); err != nil {
			return err
		}
		defer turns.end(contextTurn)
		if err := api.CtxSynchronize(); err != nil {
			return err
		}
		return work(api, handle)
	})
}

// exposed returns r's handle for the user, or 0 if r is closed.
func (r *resource) exposed() Handle {
	if r == nil || !r.isOpen() {
		return 0
	}
	return Handle(r.handle)
}

// create calls allocate with c current, and makes a resource of the handle. The context owns the resource.
func (c *Context) create(d disposal, allocate func(*cu.API) (cu.Handle, error)) (*resource, error) {
	return ask(orZero(c).own, func(api *cu.API, _ cu.Handle) (*resource, error) {
		handle, err := allocate(api)
		if err != nil {
			return nil, err
		}
		r := &resource{context: c, handle: handle, disposal: d, owner: c.own}
		c.own.owned.add(r)
		return r, nil
	})
}

// close frees r and all that it owns.
func (r *resource) close() error {
	if r == nil || !r.owner.enter() { // If enter fails, the owner is being closed, and that frees r too.
		return r.closedError()
	}
	if !r.shut() {
		r.owner.leave()
		return r.closedError()
	}
	r.owner.owned.remove(r)
	closed := append(r.shutOwned(), r)
	err := r.context.dispose(closed)
	r.owner.leave()

	if totalSize(closed) > 0 {
		r.context.shared.turns.awaitLargeBacklog()
	}
	return err
}

// shutOwned shuts all that r owns, and returns it in the order in which it must be freed. r must be shut already.
// Every goroutine that changes r.owned holds r, so reading the list now needs no lock.
func (r *resource) shutOwned() (closed []*resource) {
	for r.owned.newest != nil {
		child := r.owned.newest
		child.shut()
		r.owned.remove(child)
		closed = append(closed, child.shutOwned()...)
		closed = append(closed, child)
	}
	return closed
}
