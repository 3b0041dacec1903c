package cu

import "cmp"

// Route makes the calls of a hot path in one context. Where there is assembly for it, one call into C makes the
// context current, calls the driver and restores the context. Elsewhere that takes three calls through purego.
type Route struct {
	context               Handle
	getCurrent, push, pop uintptr // Addresses in the driver, or 0 if the assembly cannot be used.
	mayStayCurrent        bool
	api                   *API
}

// Route returns a Route whose calls run with context current. If mayStayCurrent is set and the calling thread had no
// current context, a call may leave context current afterwards, which saves a cuCtxPopCurrent.
func (a *API) Route(context Handle, mayStayCurrent bool) Route {
	r := Route{api: a, context: context, mayStayCurrent: mayStayCurrent}
	getCurrent, getErr := a.bind("cuCtxGetCurrent").Address()
	push, pushErr := a.push.Address()
	pop, popErr := a.pop.Address()
	if hasAssembly && cmp.Or(getErr, pushErr, popErr) == nil {
		r.getCurrent, r.push, r.pop = getCurrent, push, pop
	}
	return r
}

// call is the argument of the assembly in route_linux_amd64.s. That always passes four arguments, which is harmless
// in C's calling convention if the function takes fewer.
type call struct {
	target    uintptr // The driver's function. If it is 0, the assembly calls nothing and reports failure.
	arguments [4]uintptr
	route     Route

	// The assembly writes these.
	current                Handle // The context that the thread had before.
	pushed, called, popped Result // The results of cuCtxPushCurrent, of target and of cuCtxPopCurrent.
}

func (c *call) failure(f function) error {
	return cmp.Or(f.api.push.check(uintptr(c.pushed), nil), f.check(uintptr(c.called), nil), f.api.pop.check(uintptr(c.popped), nil))
}

//go:uintptrescapes
func (r *Route) invoke(f function, a1, a2, a3, a4 uintptr) error {
	target, err := f.Address()
	if err != nil || r.getCurrent == 0 {
		return r.api.In(r.context, func() error { return f.check(f.Call4(a1, a2, a3, a4)) })
	}
	c := call{target: target, arguments: [4]uintptr{a1, a2, a3, a4}, route: *r}
	if c.run() {
		return nil
	}
	return c.failure(f)
}
