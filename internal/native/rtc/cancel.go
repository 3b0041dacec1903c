package rtc

import (
	"context"
	"sync"

	"github.com/cudaenv/cudaenv/internal/native/ccall"
)

// watched maps a Program to the context that cancels its compilation.
var watched sync.Map

// flowCallback serves every program, because callbacks are never freed. NVRTC stops when it returns 1.
var flowCallback = sync.OnceValue(func() uintptr {
	return ccall.NewCallback(func(program, _ uintptr) uintptr {
		value, _ := watched.Load(Program(program))
		if ctx, ok := value.(context.Context); ok && ctx.Err() != nil {
			return 1
		}
		return 0
	})
})

// CancelWith calls nvrtcSetFlowCallback, so that compiling program fails once ctx is done. Call stop before
// destroying the program. An NVRTC that lacks the function runs to the end.
func (a *API) CancelWith(ctx context.Context, program Program) (stop func()) {
	if ctx.Done() != nil {
		watched.Store(program, ctx)
		_, _ = a.bind("nvrtcSetFlowCallback").Call3(uintptr(program), flowCallback(), uintptr(program))
	}
	return func() { watched.Delete(program) }
}
