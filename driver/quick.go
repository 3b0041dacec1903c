package driver

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cudaenv/cudaenv/internal/native/plain"
)

// A quick launch is one that repeats the kernel's previous launch with other values. It does not hold its module,
// stream and buffers, because two atomic writes for each would make it a few percent slower than C. Instead it
// names them in its Function's frame, and Close looks there:
//
//	Launch                                  Close
//	1. sets sharedContext.launching         1. marks the resource as closed
//	2. stores the resource in the frame     2. reads sharedContext.launching, and that Function's frame
//	3. checks that the resource is open     3. waits for as long as the frame names the resource
//
// All these steps are atomic, so either the launch finds the resource closed, or Close finds the launch.

// prepareQuickLaunch writes a launch into f's frame, if it can be a quick one: its arguments have the same types as
// those of f's previous launch, each is a buffer or has 4 or 8 bytes, and no capture is under way. If it returns
// false, the caller takes the full path, which also explains any mistake.
func (f *Function) prepareQuickLaunch(config *LaunchConfig, args []any) bool {
	frame := f.frame.Load()
	if frame == nil || !frame.isChecked || frame.count != len(args) || !f.module.isOpen() {
		return false
	}
	if !config.fits() || config.hasAttributes() {
		return false
	}
	raw := &frame.call.Config
	config.writeTo(raw)

	stream := &anyDefaultStream
	raw.HStream = 0
	if config.Stream != nil {
		stream = config.Stream.resource
		raw.HStream = config.Stream.handle
	}
	announce(&frame.quickStream, stream)
	if config.Stream != nil && !f.canUse(stream) || f.shared.turns.captureCalls.Load() != 0 {
		return false
	}

	for i := range args {
		arg := plain.Unbox(&args[i])
		slot := &frame.slots[i]
		switch {
		case arg.Type != slot.goType || arg.Data == nil:
			return false
		case slot.isMemory:
			r := (*region)(arg.Data)
			announce(&slot.quickMemory, r.resource)
			if r.address == 0 || !f.canUse(r.resource) {
				return false
			}
			slot.word = uint64(r.address)
		case slot.size == 4:
			slot.word = uint64(*(*uint32)(arg.Data))
		case slot.size == 8:
			slot.word = *(*uint64)(arg.Data)
		default:
			return false
		}
	}
	return true
}

// anyDefaultStream is stored in frame.quickStream for a launch whose LaunchConfig.Stream is nil.
var anyDefaultStream resource

// announce stores r in a field of a frame, where Close can see that a quick launch uses r. That is step 2 above.
func announce(place *atomic.Pointer[resource], r *resource) {
	if place.Load() != r { // A load costs much less than a store.
		place.Store(r)
	}
}

func (f *Function) canUse(r *resource) bool { return r != nil && r.context == f.context && r.isOpen() }

// forgetQuickLaunch removes the resources of earlier quick launches from the frame. Otherwise closing one of them would
// wait for a later launch that does not use it.
func (f *frame) forgetQuickLaunch() {
	if f.quickStream.Load() == nil {
		return // A quick launch sets quickStream before any slot, so no slot is set either.
	}
	f.quickStream.Store(nil)
	for i := range f.count {
		f.slots[i].quickMemory.Store(nil)
	}
}

// awaitQuickLaunch returns when no quick launch is using a resource that matches. It does not wait for any other
// launch, which may be blocked for seconds on a stream that is full.
func (s *sharedContext) awaitQuickLaunch(matches func(*resource) bool) {
	// This polls, because waking a waiter would cost every launch some time.
	for tries := 0; functionWithID(s.launching.Load()).mayBeUsing(matches); tries++ {
		if tries < 100 {
			runtime.Gosched()
		} else {
			time.Sleep(time.Millisecond)
		}
	}
}

// mayBeUsing reports whether f's quick launch has announced a resource that matches. f may be nil.
func (f *Function) mayBeUsing(matches func(*resource) bool) bool {
	if f == nil {
		return false
	}
	if matches(f.module) {
		return true
	}
	frame := f.frame.Load()
	if frame == nil {
		return false
	}
	if stream := frame.quickStream.Load(); stream != nil && matches(stream) {
		return true
	}
	for i := range frame.slots {
		if memory := frame.slots[i].quickMemory.Load(); memory != nil && matches(memory) {
			return true
		}
	}
	return false
}
