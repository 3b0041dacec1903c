package driver

import (
	"cmp"
	"slices"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// contexts lists the open contexts of the whole process, because a reset through one Driver also destroys
// what was made through another. Launches and copies never take its lock.
var contexts registry

type registry struct {
	sync.Mutex
	open []*Context // The oldest first.
}

func openContext(d *Driver, open func(*cu.API) (*Context, error)) (*Context, error) {
	contexts.Lock()
	defer contexts.Unlock()
	c, err := askDriver(d, open)
	if err != nil {
		return nil, err
	}
	c.shared = contexts.sharedStateFor(c)
	contexts.open = append(contexts.open, c)
	return c, nil
}

// sharedStateFor returns the state of c's CUcontext: that of an open Context with the same handle, or a new one.
func (r *registry) sharedStateFor(c *Context) *sharedContext {
	for _, other := range r.open {
		if other.own.handle == c.own.handle && other.sharesLibraryWith(c) {
			return other.shared
		}
	}
	return &sharedContext{}
}

// matching returns the contexts that pass test. If one of them came from NewContext, closing it destroys its
// CUcontext, so the result also has the Contexts that AdoptContext made of that handle.
func (r *registry) matching(test func(*Context) bool) []*Context {
	var found []*Context
	for _, c := range r.open {
		isOwner := func(owner *Context) bool { return owner.origin == created && owner.sameAs(c) }
		if test(c) || slices.ContainsFunc(found, isOwner) {
			found = append(found, c)
		}
	}
	return found
}

// checkIdle fails if Do or Capture is using one of the contexts. Waiting instead would deadlock when Close is called
// from inside that very Do or Capture.
func checkIdle(list []*Context) error {
	if slices.ContainsFunc(list, func(c *Context) bool { return c.pins > 0 }) {
		return refuse(ErrBusy, "a context cannot be closed or reset until Do or Capture returns")
	}
	return nil
}

// closeAll closes the newest first, so that a Context from AdoptContext is closed before its CUcontext is destroyed.
func closeAll(list []*Context, reason string) (err error) {
	for _, c := range slices.Backward(list) {
		err = cmp.Or(err, c.shutDown(reason))
	}
	contexts.open = slices.DeleteFunc(contexts.open, func(c *Context) bool { return !c.own.isOpen() })
	return err
}

// pin keeps c open until unpin, while a user's function runs. Unlike hold, it makes Close fail with ErrBusy, not wait.
func (c *Context) pin() error {
	contexts.Lock()
	defer contexts.Unlock()
	if own := orZero(c).own; own == nil || !own.isOpen() {
		return own.closedError()
	}
	c.pins++
	return nil
}

func (c *Context) unpin() {
	contexts.Lock()
	defer contexts.Unlock()
	c.pins--
}
