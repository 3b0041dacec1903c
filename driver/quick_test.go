package driver

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestShutWaitsOnlyForAQuickLaunchThatUsesTheResource(t *testing.T) {
	shared := &sharedContext{}
	context := &Context{shared: shared}
	used, unused := &resource{context: context}, &resource{context: context}
	frame := newFrame(1, 8)
	frame.slots[0].quickMemory.Store(used)
	f := &Function{module: &resource{context: context}}
	f.frame.Store(frame)
	f.register()
	shared.launching.Store(f.id)
	runtime.GC()

	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		time.AfterFunc(time.Second, func() { shared.launching.Store(0) })
		unused.shut()
		assert.Zero(t, time.Since(start))
		used.shut()
		assert.GreaterOrEqual(t, time.Since(start), time.Second)
	})
	runtime.KeepAlive(f)
}

func TestADroppedFunctionIsForgotten(t *testing.T) {
	f := &Function{}
	f.register()
	id := f.id
	assert.Same(t, f, functionWithID(id))
	assert.Nil(t, functionWithID(0))
	assert.Eventually(t, func() bool {
		runtime.GC()
		_, isListed := functionsByID.Load(id)
		return !isListed
	}, time.Minute, time.Millisecond)
	assert.Nil(t, functionWithID(id))
}
