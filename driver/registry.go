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
	contexts.open = append(contexts.open, c)
	return c, nil
}

// matching returns the contexts that pass test, and those that adopted a handle that one of them created.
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

// checkIdle does not wait for Do or Capture, which may be the caller.
func checkIdle(list []*Context) error {
	if slices.ContainsFunc(list, func(c *Context) bool { return c.running > 0 }) {
		return refuse(ErrBusy, "a context cannot be closed or reset until Do or Capture returns")
	}
	return nil
}

// closeAll closes the newest first, so that an adopter goes before the owner.
func closeAll(list []*Context, reason string) (err error) {
	for _, c := range slices.Backward(list) {
		err = cmp.Or(err, c.shutDown(reason))
	}
	contexts.open = slices.DeleteFunc(contexts.open, func(c *Context) bool { return !c.own.isOpen() })
	return err
}

// pin keeps c open until unpin. Close then fails, where a held resource would make it wait.
func (c *Context) pin() error {
	contexts.Lock()
	defer contexts.Unlock()
	if own := orZero(c).own; own == nil || !own.isOpen() {
		return own.closedError()
	}
	c.running++
	return nil
}

func (c *Context) unpin() {
	contexts.Lock()
	defer contexts.Unlock()
	c.running--
}
