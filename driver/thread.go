package driver

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"github.com/cudaenv/cudaenv/internal/native/cu"
)

// Thread is the stack of current contexts of the thread that runs [Context.Do]. It works only on that
// goroutine, and only until Do returns.
type Thread struct {
	id    atomic.Int64 // The system's number for the thread; 0 once Do has returned.
	api   *cu.API
	stack []*Context
}

// Do runs work on a locked thread on which c is current, for calls into other CUDA libraries. Afterwards,
// also after a panic, the thread has the context that it had before. It returns work's error.
// This package's own calls need no Do, and work inside it.
func (c *Context) Do(work func(*Thread) error) (err error) {
	if work == nil {
		return refuse(ErrArgument, "Do needs a function")
	}
	if err := c.pin(); err != nil {
		return err
	}
	defer c.unpin()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	t := &Thread{api: c.device.driver.api}
	before, err := t.api.CtxGetCurrent()
	if err != nil {
		return err
	}
	if err := t.push(c); err != nil {
		return err
	}
	t.id.Store(threadID())
	defer func() { err = cmp.Or(err, t.unwind(before)) }()
	return work(t)
}

// unwind pops the contexts that Do and Push pushed, and makes before current again. Popping alone may not do that,
// because another library can have changed the thread's stack, as cudaSetDevice does.
func (t *Thread) unwind(before cu.Handle) error {
	t.id.Store(0)
	for len(t.stack) > 0 {
		_, _ = t.pop() // It fails only if another library has popped our context already.
	}
	now, err := t.api.CtxGetCurrent()
	for err == nil && before == 0 && now != 0 {
		if err = t.api.CtxPopCurrent(); err == nil {
			now, err = t.api.CtxGetCurrent()
		}
	}
	if err != nil || now == before {
		return err
	}
	return t.api.CtxSetCurrent(before)
}

func (t *Thread) check() error {
	switch id := orZero(t).id.Load(); id {
	case 0:
		return refuse(ErrClosed, "a Thread works only until Do returns")
	case threadID():
		return nil
	default:
		return refuse(ErrArgument, "a Thread works only on the goroutine that called Do")
	}
}

// Current asks the driver which context is current. That may be one that another library has just made
// current, which [Driver.AdoptContext] can then wrap.
func (t *Thread) Current() (Handle, error) {
	if err := t.check(); err != nil {
		return 0, err
	}
	handle, err := t.api.CtxGetCurrent()
	return Handle(handle), err
}

// Push makes c current until [Thread.Pop], or until Do returns.
func (t *Thread) Push(c *Context) error {
	if err := t.check(); err != nil {
		return err
	}
	return t.push(c)
}

func (t *Thread) push(c *Context) error {
	if err := c.pin(); err != nil {
		return err
	}
	var err error
	if len(t.stack) > 0 && !c.sharesLibraryWith(t.stack[0]) {
		err = refuse(ErrArgument, "the context belongs to another driver library")
	} else {
		err = t.api.CtxPushCurrent(c.own.handle)
	}
	if err != nil {
		c.unpin()
		return err
	}
	t.stack = append(t.stack, c)
	return nil
}

// Pop undoes the last [Thread.Push], and returns the context that was pushed.
func (t *Thread) Pop() (*Context, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	if len(t.stack) == 1 {
		return nil, refuse(ErrArgument, "Pop has no Push to undo")
	}
	return t.pop()
}

func (t *Thread) pop() (*Context, error) {
	c := t.stack[len(t.stack)-1]
	t.stack = t.stack[:len(t.stack)-1]
	defer c.unpin()
	return c, t.api.CtxPopCurrent()
}
