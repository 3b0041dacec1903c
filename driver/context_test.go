package driver_test

import (
	"errors"
	"runtime"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/cudaenv/cudaenv/driver"
	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

func describesDevices(r *rig) {
	count := must(r.driver.DeviceCount())
	for ordinal := range count {
		device := must(r.driver.Device(ordinal))
		p := must(device.Properties())
		cores, known := p.Cores()
		r.Logf("%s, CUDA %v: %+v, %s, %d cores", r.driver.File(), must(r.driver.Version()), p, p.Capability.Architecture(), cores)
		r.equal(ordinal, device.Ordinal())
		require.NotEmpty(r, p.Name)
		require.Regexp(r, `^GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, p.UUID.String())
		require.Regexp(r, `^[0-9A-Fa-f]{4,8}(:[0-9A-Fa-f]{2}){2}\.\d$`, p.PCIBusID)
		require.True(r, known)
		require.GreaterOrEqual(r, cores, 64*p.Multiprocessors)
		require.Positive(r, p.Multiprocessors)
		r.equal(32, must(device.Attribute(driver.AttrWarpSize)))
		free := must(device.FreeMemory())
		require.True(r, 0 < free && free <= p.TotalMemory)
	}
	for _, ordinal := range []int{-1, count, 1 << 32} {
		r.fails(driver.ErrInvalidDevice, errorOf(r.driver.Device(ordinal)))
	}
	r.fails(driver.ErrInvalidValue, errorOf(r.device.Attribute(9999)))
}

func (r *rig) primaryIsActive() bool {
	_, active, err := r.device.PrimaryContextState()
	r.ok(err)
	return active
}

func retainsThePrimaryContext(r *rig) {
	second := must(r.device.PrimaryContext())
	r.equal(r.context.Handle(), second.Handle())
	mine, theirs := must(driver.Upload(r.context, ramp(1, 8))), must(driver.Alloc[uint32](second, 8))
	r.ok(driver.CopyAsync(theirs, 0, mine, 0, 8, second.DefaultStream()))
	r.ok(r.context.Close())
	r.fails(driver.ErrClosed, mine.Fill(0))
	r.equal(ramp(1, 8), must(theirs.Download()))
	require.True(r, r.primaryIsActive())
	r.ok(second.Close())
	require.False(r, r.primaryIsActive())

	r.ok(r.device.SetPrimaryContextFlags(driver.ContextSchedBlockingSync))
	flags, _, err := r.device.PrimaryContextState()
	r.ok(err)
	r.equal(driver.ContextSchedBlockingSync, flags&^driver.ContextMapHost)
	r.equal(driver.ContextSchedBlockingSync, must(must(r.device.PrimaryContext()).Flags())&^driver.ContextMapHost)
	r.ok(r.device.SetPrimaryContextFlags(0))
}

func resetsThePrimaryContext(r *rig) {
	otherDriver := must(driver.OpenFile(r.driver.File()))
	defer func() { r.ok(otherDriver.Close()) }()
	own := must(r.device.NewContext(0))
	survivor := must(driver.Upload(own, ramp(1, 4)))
	var doomed []*driver.Buffer[uint32]
	for _, c := range []*driver.Context{r.context, must(must(otherDriver.Device(0)).PrimaryContext()), must(r.driver.AdoptContext(r.context.Handle()))} {
		doomed = append(doomed, must(driver.Alloc[uint32](c, 4)))
	}
	r.ok(r.device.ResetPrimaryContext())
	fresh := must(driver.Upload(must(r.device.PrimaryContext()), ramp(5, 4))) // It may well get a stale address.
	for _, buffer := range doomed {
		require.ErrorContains(r, buffer.Fill(0), "the context was reset")
		r.fails(driver.ErrClosed, buffer.Close())
	}
	r.fails(driver.ErrClosed, r.context.Synchronize())
	r.equal(ramp(5, 4), must(fresh.Download()))
	r.equal(ramp(1, 4), must(survivor.Download()))
}

func createsContexts(r *rig) {
	own := must(r.device.NewContext(driver.ContextSchedYield))
	require.NotEqual(r, r.context.Handle(), own.Handle())
	r.equal(r.device, own.Device())
	r.equal(driver.ContextSchedYield, must(own.Flags())&^driver.ContextMapHost)
	buffer := must(driver.Upload(own, ramp(1, 4)))
	r.equal(ramp(1, 4), must(buffer.Download()))
	r.fails(driver.ErrArgument, r.kernel("cudaenv_proof").Launch(driver.ForElements(4), buffer, uint32(4)))
	r.fails(driver.ErrArgument, must(own.NewEvent(0)).Record(r.context.DefaultStream()))
	r.ok(own.Synchronize())
	r.ok(own.Close())
	r.fails(driver.ErrClosed, errorOf(buffer.Download()))
	r.fails(driver.ErrInvalidValue, errorOf(r.device.NewContext(1<<20)))
}

func stacksContexts(r *rig) {
	own := must(r.device.NewContext(0))
	var escaped *driver.Thread
	failure := errors.New("the function's own error")
	r.fails(failure, r.context.Do(func(t *driver.Thread) error {
		escaped = t
		r.equal(r.context.Handle(), must(t.Current()))
		r.ok(t.Push(own))
		r.equal(ramp(1, 4), must(must(driver.Upload(r.context, ramp(1, 4))).Download()))
		r.equal(own.Handle(), must(t.Current()))
		for _, end := range []func() error{own.Close, r.context.Close, r.driver.Close, r.device.ResetPrimaryContext} {
			r.fails(driver.ErrBusy, end())
		}
		require.Same(r, own, must(t.Pop()))
		r.equal(r.context.Handle(), must(t.Current()))
		r.fails(driver.ErrArgument, errorOf(t.Pop()))
		r.fails(driver.ErrClosed, t.Push(nil))

		elsewhere := make(chan error)
		go func() { elsewhere <- t.Push(own) }()
		r.fails(driver.ErrArgument, <-elsewhere)
		r.ok(t.Push(own)) // Do must pop this.
		return failure
	}))
	r.fails(driver.ErrClosed, errorOf(escaped.Current()))
	r.ok(own.Close())
}

func (r *rig) succeeds(result uintptr, err error) {
	r.Helper()
	r.ok(err)
	require.Zero(r, int32(result))
}

func (r *rig) currentContext(c *ccall.Table) (current driver.Handle) {
	r.succeeds(c.Func("cuCtxGetCurrent").Call1(uintptr(unsafe.Pointer(&current))))
	return current
}

func (r *rig) foreignContext(c *ccall.Table) (handle driver.Handle) {
	r.succeeds(c.Func("cuCtxCreate_v2").Call3(uintptr(unsafe.Pointer(&handle)), 0, 0))
	return handle
}

func leavesForeignContextsAlone(r *rig) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c := foreign(r, r.driver.File())
	own, inPrimary := must(r.device.NewContext(0)), r.kernel("empty")
	empty := must(must(own.LoadModule(kernelsPTX)).Function("empty"))
	check := func(want driver.Handle) {
		for _, step := range []func() error{
			func() error { return must(driver.Alloc[byte](own, 1)).Close() },
			func() error { return must(r.device.NewContext(0)).Close() },
			func() error { return empty.Launch(driver.ForElements(1)) },
			func() error {
				require.Panics(r, func() { _ = own.Do(func(*driver.Thread) error { panic("in Do") }) })
				return nil
			},
			func() error { // As cudaSetDevice does.
				return own.Do(func(*driver.Thread) error {
					return errorOf(c.Func("cuCtxSetCurrent").Call1(uintptr(r.context.Handle())))
				})
			},
			func() error { // A library that clears the current context.
				return own.Do(func(*driver.Thread) error { return errorOf(c.Func("cuCtxSetCurrent").Call1(0)) })
			},
		} {
			r.ok(step())
			r.equal(want, r.currentContext(c))
		}
	}
	r.succeeds(c.Func("cuCtxSetCurrent").Call1(0))
	r.ok(inPrimary.Launch(driver.ForElements(1)))
	require.Contains(r, []driver.Handle{0, r.context.Handle()}, r.currentContext(c))
	r.succeeds(c.Func("cuCtxSetCurrent").Call1(0))
	check(0)
	theirs := r.foreignContext(c)
	check(theirs)
	r.ok(inPrimary.Launch(driver.ForElements(1)))
	r.equal(theirs, r.currentContext(c))
	r.succeeds(c.Func("cuCtxDestroy_v2").Call1(uintptr(theirs)))
	r.equal(driver.Handle(0), r.currentContext(c))
}

func adoptsContexts(r *rig) {
	c := foreign(r, r.driver.File())
	var theirs driver.Handle
	r.ok(r.context.Do(func(t *driver.Thread) error {
		theirs = r.foreignContext(c)
		r.equal(theirs, must(t.Current()))
		return nil
	}))
	adopted := must(r.driver.AdoptContext(theirs))
	r.equal(0, adopted.Device().Ordinal())
	r.equal(ramp(1, 4), must(must(driver.Upload(adopted, ramp(1, 4))).Download()))
	r.ok(adopted.Close())
	r.succeeds(c.Func("cuCtxDestroy_v2").Call1(uintptr(theirs))) // So Close did not destroy it.

	own := must(r.device.NewContext(0))
	buffer := must(driver.Alloc[byte](must(r.driver.AdoptContext(own.Handle())), 1))
	r.ok(own.Close())
	r.fails(driver.ErrClosed, buffer.Fill(0))

	buffer = must(driver.Alloc[byte](must(r.driver.AdoptContext(r.context.Handle())), 1))
	r.ok(r.context.Close())
	r.ok(buffer.Fill(0))
	r.fails(driver.ErrArgument, errorOf(r.driver.AdoptContext(0)))
}
